"""Cameras' names, which are safe in a topic, a path and a log."""

import re

CAMERA_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def as_camera_name(text: str) -> str:
    """A valid name that resembles any text."""
    return re.sub("[^A-Za-z0-9_-]+", "-", text).strip("_-")[:64] or "camera"
