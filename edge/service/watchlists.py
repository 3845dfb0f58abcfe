"""Marks the events whose plates are on a list, or nearly so."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, get_args

from edge.errors import EdgeError
from edge.events import Event, Match, MatchKind, Reading, Sighting, Unread
from edge.service.faults import Faults
from edge.spelling import LOOK_ALIKES
from edge.store.lists import read_list
from edge.vision.formats import ALPHABET

_log = logging.getLogger(__name__)

E = TypeVar("E", bound=Event)
MAX_MATCHES = 8
_SHORTEST_NEAR = 4
_POLL_S = 0.25
_FOLD = str.maketrans({char: group[0] for group in LOOK_ALIKES for char in group})


class _List:
    def __init__(self, path: Path) -> None:
        self._name, self._labels = path.stem, read_list(path)
        self._by_looks: dict[str, list[str]] = {}
        for plate in self._labels:
            self._by_looks.setdefault(plate.translate(_FOLD), []).append(plate)

    def __len__(self) -> int:
        return len(self._labels)

    def matches(self, text: str, sure: bool, near: Iterable[str]) -> Iterator[Match]:
        for plate in dict.fromkeys([text, *self._by_looks.get(text.translate(_FOLD), ()), *near]):
            kind: MatchKind = "near" if plate != text else "exact" if sure else "unsure"
            for label in self._labels.get(plate, ())[:MAX_MATCHES]:
                yield Match(kind, self._name, plate, label)


class Watchlists:
    """Reads the files at once. docs/watchlists.md describes them."""

    def __init__(self, *paths: str | os.PathLike[str]) -> None:
        self._lists = {Path(path): _List(Path(path)) for path in paths}

    def mark(self, event: E) -> E:
        """The event, with `match` and `matches` if it has any."""
        if not (self._lists and isinstance(event, Sighting | Reading | Unread)):
            return event
        text, sure = (event.guess, False) if isinstance(event, Unread) else (event.text, event.sure)
        near = [*(other.text for other in event.alternatives), *_one_edit_from(text)]
        found = [match for each in self._lists.values() for match in each.matches(text, sure, near)]
        found.sort(key=lambda match: get_args(MatchKind).index(match.kind))
        if not found:
            return event
        return replace(event, match=found[0].kind, matches=tuple(found[:MAX_MATCHES]))


class LiveWatchlists(Watchlists):
    """Reads a file again when it changes. One that is at fault keeps what it last held."""

    def __init__(self, paths: Sequence[Path], faults: Faults, earlier: Watchlists | None) -> None:
        kept = earlier._lists if earlier else {}
        self._lists, self._faults = {path: kept[path] for path in paths if path in kept}, faults
        self._loaded = {path: _stamp(path) for path in paths}
        for path in paths:
            self._load(path)

    def run(self, stopping: threading.Event) -> None:
        before = dict(self._loaded)
        while not stopping.wait(_POLL_S if self._loaded else None):
            for path, loaded in self._loaded.items():
                # A file that is still being written would be taken for a shorter list.
                if (stamp := _stamp(path)) == before[path] != loaded:
                    self._loaded[path] = stamp
                    self._load(path)
                before[path] = stamp

    def _load(self, path: Path) -> None:
        try:
            self._lists = self._lists | {path: _List(path)}
        except EdgeError as error:
            self._faults.report(f"watchlist {path.stem}", str(error))
        else:
            self._faults.clear(f"watchlist {path.stem}")
            _log.info("watchlist %s: %d plates", path.stem, len(self._lists[path]))


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _one_edit_from(text: str) -> Iterator[str]:
    """With a character changed, added or dropped. Short texts are all near each other."""
    for at in range(len(text) + 1 if len(text) >= _SHORTEST_NEAR else 0):
        yield text[:at] + text[at + 1 :]
        for char in ALPHABET:
            yield text[:at] + char + text[at:]
            yield text[:at] + char + text[at + 1 :]
