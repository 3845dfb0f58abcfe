"""The one configuration file. docs/configure.md describes each key."""

import os
import socket
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from edge.errors import EdgeError, naming
from edge.pictures import MAX_PIXELS
from edge.pipeline.settings import Settings
from edge.wire import endpoints


class _Table(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class Sockets(_Table, frozen=True):
    frames: str = endpoints.FRAMES
    readings: str = endpoints.READINGS
    insecure: bool = False


class Limits(_Table, frozen=True):
    max_pixels: int = Field(default=MAX_PIXELS, gt=0, le=170_000_000)
    max_frame_mb: float = Field(default=32.0, gt=0, le=1024)
    queue_mb: float = Field(default=64.0, gt=0)
    max_cameras: int = Field(default=64, gt=0)


class Config(_Table, frozen=True):
    node: str = Field(default_factory=socket.gethostname, min_length=1)
    threads: int = Field(default=min(os.cpu_count() or 1, 4), gt=0, le=256)
    status_s: float = Field(default=5.0, ge=0.1)
    sockets: Sockets = Sockets()
    reading: Settings = Settings()
    limits: Limits = Limits()

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


_LIST_EXAMPLES = {"reading.regions": '["de", "nl"]', "reading.formats": '["@@-###"]'}


def load_config(path: Path | None, flags: Mapping[str, object] | None = None) -> Config:
    """Reads a file, if any, then applies the flags that were given, named as `table.key`."""
    config = Config()
    if path:
        with naming(path):
            try:
                config = _validated(tomllib.loads(path.read_text("utf-8-sig")))
            except tomllib.TOMLDecodeError as error:
                raise EdgeError(f"not valid TOML: {error}") from error
    tables = config.model_dump()
    for key in ("models", "patches"):
        if path and tables["reading"][key]:
            tables["reading"][key] = path.parent / tables["reading"][key]
    for name, value in (flags or {}).items():
        table, _, key = name.rpartition(".")
        if value is not None:
            (tables[table] if table else tables)[key] = value
    return _validated(tables)


def _validated(tables: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        raise EdgeError("; ".join(map(_explained, error.errors()))) from error


def _explained(fault: ErrorDetails) -> str:
    name = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "tuple_type":
        return f"{name}: must be a list, such as {_LIST_EXAMPLES[name]}"
    if fault["type"] == "model_type":
        return f"{name}: must be a table, written [{name}]"
    if fault["type"] != "extra_forbidden":
        return f"{name}: {fault['msg'].removeprefix('Value error, ')}"
    full_names = {key: key for key in Config.model_fields}
    for table, contents in Config():
        if isinstance(contents, BaseModel):
            full_names |= {key: f"{table}.{key}" for key in type(contents).model_fields}
    close = get_close_matches(str(fault["loc"][-1]).lower(), full_names, n=1)
    return f"unknown key {name!r}" + (f" (did you mean {full_names[close[0]]}?)" if close else "")
