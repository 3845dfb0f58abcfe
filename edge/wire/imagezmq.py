"""Takes frames from senders that use imagezmq."""

import zmq
from pydantic import BaseModel, JsonValue, ValidationError

from edge.errors import FrameError
from edge.names import as_camera_name
from edge.wire import sockets
from edge.wire.frames import MAX_HEADER_BYTES

SCHEME = "imagezmq://"
_FORMATS = {(): "gray8", (1,): "gray8", (3,): "bgr8"}


class _Header(BaseModel):
    msg: JsonValue
    dtype: str | None = None
    shape: tuple[int, ...] | None = None


def subscribed(url: str, options: sockets.Options) -> sockets.Socket:
    socket = sockets.connected(zmq.SUB, "tcp://" + url.removeprefix(SCHEME).rstrip("/"), options)
    socket.subscribe(b"")
    return socket


def as_frame(part: bytes, camera: str | None) -> dict[object, object]:
    """Its first part, as our frame's map. With no `camera`, the sender's text names it."""
    try:
        header = _Header.model_validate_json(part[:MAX_HEADER_BYTES])
    except ValidationError as error:
        raise FrameError("malformed", "the first part is not imagezmq's JSON") from error
    name = as_camera_name(str(header.msg))
    fields: dict[object, object] = {"v": 1, "camera": camera or name, "format": "jpeg"}
    if header.shape is None:
        return fields
    if header.dtype != "uint8" or len(header.shape) < 2 or header.shape[2:] not in _FORMATS:
        return fields | {"format": "an odd array"}
    height, width = header.shape[:2]
    return fields | {"format": _FORMATS[header.shape[2:]], "width": width, "height": height}
