"""The trained networks and their manifest, installed as `edge.models`."""
