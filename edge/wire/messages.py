"""The event message: a topic, then a msgpack map."""

import base64
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, get_args

import msgpack
from pydantic import Field, TypeAdapter

from edge.events import Event, Gap, Status

_EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
TYPES = frozenset(kind.type for kind in get_args(Event))


def to_map(event: Event) -> dict[str, Any]:
    return {"v": event.v, "type": event.type, **_EVENTS.dump_python(event, exclude_none=True)}


def from_map(fields: Mapping[str, Any]) -> Event | None:
    """None for a type that this version does not know."""
    return _EVENTS.validate_python(fields) if fields.get("type") in TYPES else None


def jsonable(fields: Mapping[str, Any], *, images: bool = False) -> dict[str, Any]:
    """With its images in base64, or left out."""
    return {
        key: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for key, value in fields.items()
        if images or not isinstance(value, bytes)
    }


def to_json(fields: Mapping[str, Any], *, images: bool = False) -> str:
    return json.dumps(jsonable(fields, images=images))


def local_time(time_us: int) -> str:
    """ISO 8601, with this machine's offset."""
    return datetime.fromtimestamp(time_us / 1e6).astimezone().isoformat(" ", "seconds")


def pack(event: Event) -> list[bytes]:
    topic = f"{event.type}/" + ("" if isinstance(event, Status | Gap) else f"{event.camera}/")
    return [topic.encode(), msgpack.packb(to_map(event))]
