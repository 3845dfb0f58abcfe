"""CURVE keys, in ZeroMQ's own certificate files."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import zmq
from zmq.auth import certs
from zmq.utils import z85

from edge.errors import EdgeError, naming


@dataclass(frozen=True)
class Keys:
    """What a client needs."""

    secret: str | Path
    """Its own NAME.key_secret."""
    server: str | Path
    """The daemon's NAME.key."""

    @classmethod
    def own(cls, secret: Path | None) -> Self | None:
        """Those of a client that has the daemon's own key, if there is one."""
        return cls(secret, secret) if secret else None

    @property
    def options(self) -> dict[zmq.SocketOption, int | bytes]:
        return {
            **pair_options(Path(self.secret)),
            zmq.CURVE_SERVERKEY: public_key(Path(self.server)),
        }


def make_keys(name: Path) -> tuple[Path, Path]:
    """Writes NAME.key and NAME.key_secret, which only its owner may read. Replaces neither."""
    paths = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in paths:
        if path.exists():
            raise EdgeError(f"{path}: is there already; remove it to make a new key")
    with naming(name), tempfile.TemporaryDirectory(dir=name.parent) as folder:
        drafts = certs.create_certificates(folder, "new")
        for draft, path, mode in zip(map(Path, drafts), paths, (0o644, 0o600), strict=True):
            draft.chmod(mode)
            draft.rename(path)
    return paths


def public_key(path: Path) -> bytes:
    return _loaded(path)[0]


def pair_options(path: Path) -> dict[zmq.SocketOption, int | bytes]:
    public, secret = _loaded(path)
    if secret is None:
        raise EdgeError(f"{path}: holds no secret key; give the .key_secret file")
    return {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret}


def _loaded(path: Path) -> tuple[bytes, bytes | None]:
    with naming(path):
        path.stat()
        try:
            keys = certs.load_certificate(path)
            sound = all(len(z85.decode(key)) == 32 for key in keys if key is not None)
        except Exception:  # Its parser raises whatever it happens to meet.
            sound = False
        if not sound:
            raise EdgeError("not a key file; make one with `edge-lpr keys`")
    return keys
