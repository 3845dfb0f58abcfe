"""The `edge-lpr` command."""
