"""The one configuration file. docs/configure.md describes each key."""

import os
import socket
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from edge.errors import EdgeError, naming
from edge.names import CAMERA_NAME
from edge.pictures import MAX_PIXELS
from edge.pipeline.aim import Aim
from edge.pipeline.settings import Settings
from edge.service.bridge import Job
from edge.store import live
from edge.store.state import default_folder
from edge.wire import endpoints, imagezmq
from edge.wire.sockets import reachable

_POLYGONS = "[[[0, 0], [1, 0], [1, 0.5]]]"
_LIST_EXAMPLES = {
    "regions": '["de", "nl"]',
    "formats": '["@@-###"]',
    "cameras": '["gate"]',
    "clients": "tables that each start with [[clients]]",
}


class _Table(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser())


_File = Annotated[Path, AfterValidator(_beside_the_file)]
_Name = Annotated[str, Field(pattern=f"^{CAMERA_NAME.pattern}$")]


class Sockets(_Table, frozen=True):
    frames: str = endpoints.FRAMES
    readings: str = endpoints.READINGS
    history: str | None = None
    imagezmq: str | None = None
    metrics: str = Field(default=endpoints.METRICS, pattern=r"^(http://.+:[0-5]?\d{1,4})?$")
    key: _File | None = None
    insecure: bool = False

    @property
    def history_endpoint(self) -> str:
        """Unless it is given, it is beside `readings`, and each `status` says where."""
        host, _, port = self.readings.rpartition(":")
        if self.readings.startswith("ipc://"):
            return self.history or f"{self.readings}-history"
        return self.history or f"{host}:{5557 if port == '5556' else '*'}"


class Client(_Table, frozen=True):
    key: _File
    cameras: tuple[_Name, ...] = ()
    subscribe: bool = False

    @model_validator(mode="after")
    def _one_role(self) -> Self:
        if bool(self.cameras) == self.subscribe:
            raise ValueError("give either cameras, or subscribe = true")
        return self


class Camera(Aim, frozen=True):
    url: Annotated[str, AfterValidator(live.checked)] | None = Field(default=None, repr=False)
    bridge: bool = True


class Retention(_Table, frozen=True):
    days: float = Field(default=30.0, gt=0)
    journal_mb: float = Field(default=2000.0, ge=0.1)
    recordings_mb: float = Field(default=4000.0, ge=0.1)

    @property
    def keep_s(self) -> float:
        return self.days * 86_400


class Limits(_Table, frozen=True):
    max_pixels: int = Field(default=MAX_PIXELS, gt=0, le=170_000_000)
    max_frame_mb: float = Field(default=32.0, gt=0, le=1024)
    queue_mb: float = Field(default=64.0, gt=0)
    max_cameras: int = Field(default=64, gt=0)
    max_fps: float = Field(default=240.0, gt=0)


class Config(_Table, frozen=True):
    node: str = Field(default_factory=socket.gethostname, min_length=1)
    threads: int = Field(default=min(os.cpu_count() or 1, 4), gt=0, le=256)
    status_s: float = Field(default=5.0, ge=0.1)
    state: _File = Field(default_factory=default_folder)
    record: Literal["off", "ring", "doubtful"] = "off"
    sockets: Sockets = Sockets()
    reading: Settings = Settings()
    retention: Retention = Retention()
    limits: Limits = Limits()
    cameras: dict[_Name, Camera] = {}
    clients: tuple[Client, ...] = ()

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.clients and not self.sockets.key:
            raise ValueError("[[clients]] need the daemon's own key, as sockets.key")
        return self

    def bridge_job(self, name: str, endpoint: str) -> Job | None:
        """None for a camera that needs no bridge."""
        url, key = name in self.cameras and self.cameras[name].url, self.sockets.key
        if not url or url.startswith(imagezmq.SCHEME):
            return None
        keys, limit = (key, key) if key else None, self.limits.max_pixels
        return Job(camera=name, url=url, endpoint=reachable(endpoint), keys=keys, max_pixels=limit)

    def bridge_jobs(self, endpoint: str) -> list[Job]:
        """Those that the daemon runs itself."""
        names = (name for name, camera in self.cameras.items() if camera.bridge)
        return [job for name in names if (job := self.bridge_job(name, endpoint))]

    def to_toml(self) -> str:
        """Without the cameras' passwords."""
        tables = self.model_dump(mode="json", exclude_none=True)
        for camera in tables["cameras"].values():
            camera |= {"url": live.masked(camera["url"])} if "url" in camera else {}
        return tomli_w.dumps(tables)


def load_config(path: Path | None, flags: Mapping[str, object] | None = None) -> Config:
    """Reads a file, if any, then applies the flags that were given, named as `table.key`."""
    config = Config()
    if path:
        with naming(path):
            try:
                config = _validated(tomllib.loads(path.read_text("utf-8-sig")), path.parent)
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
    return _validated(tables, None)


def _validated(tables: Mapping[str, Any], folder: Path | None) -> Config:
    try:
        return Config.model_validate(tables, context=folder)
    except ValidationError as error:
        raise EdgeError("; ".join(map(_explained, error.errors()[:3]))) from None


def _explained(fault: ErrorDetails) -> str:
    name = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "tuple_type":
        example = _LIST_EXAMPLES.get(name.rpartition(".")[2], _POLYGONS)
        return f"{name}: must be a list, such as {example}"
    if fault["type"] == "model_type":
        return f"{name}: must be a table, written [{name}]"
    if fault["type"] == "string_pattern_mismatch":
        wanted = "like http://127.0.0.1:9555" if "metrics" in name else "letters, digits, _ and -"
        return f"{name.removesuffix('.[key]')}: must be {wanted}"
    if fault["type"] != "extra_forbidden":
        return f"{name}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    full_names = {key: key for key in Config.model_fields}
    for table, contents in Config():
        if isinstance(contents, BaseModel):
            full_names |= {key: f"{table}.{key}" for key in type(contents).model_fields}
    full_names |= {
        key: f"cameras.NAME.{key}" for key in Camera.model_fields if key not in full_names
    }
    close = get_close_matches(str(fault["loc"][-1]).lower(), full_names, n=1)
    return f"unknown key {name!r}" + (f" (did you mean {full_names[close[0]]}?)" if close else "")
