"""Rendered plates, cameras and roads, for the demo, the tests and training."""
