"""The commands that work on the journal."""

import csv
import re
import sys
from datetime import datetime
from itertools import chain
from typing import Annotated, Any

import typer

from edge.cli.options import ConfigFile, Json, State, configured

_COLUMNS = (
    "time",
    "camera",
    "text",
    "confidence",
    "method",
    "direction",
    "movement",
    "node",
    "seq",
    "id",
)
_MONTH = "(JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
_ALTERED = re.compile(
    rf"[=+\-@\s].*|0\d+|\d+E-?\d+|\d{{12,}}|\d*{_MONTH}\d+|\d+{_MONTH}|TRUE|FALSE", re.I | re.S
)
"""What a spreadsheet would run, or turn into some other number or a date."""


def search(
    plate: Annotated[
        str | None, typer.Argument(help="* is any characters, and ? any one. [default: all]")
    ] = None,
    alike: Annotated[
        bool, typer.Option("--alike", help="Let look-alikes match, as 8 and B.")
    ] = False,
    camera: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="ISO 8601.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Not included.")] = None,
    unread: Annotated[
        bool, typer.Option("--unread", help="Also the guesses at unread plates.")
    ] = False,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    config: ConfigFile = None,
    state: State = None,
) -> None:
    """Find readings in the journal."""
    from edge.cli.output import remark, table
    from edge.store import history
    from edge.wire.messages import to_json

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    query = history.Query(plate, alike, camera, _micros(start), _micros(end), unread)
    found = history.search(configured(config, state=state).state, query)
    if as_json:
        for event in found:
            print(to_json(event))
    elif as_csv:
        rows = ([_as_text(cell) for cell in _row(event)] for event in found)
        first = next(rows, None)
        csv.writer(sys.stdout).writerows(chain([_COLUMNS], [first] if first else [], rows))
    elif rows_shown := [_row(event)[:7] for event in found]:
        print(table([_COLUMNS[:7], *rows_shown]))
    else:
        remark("No reading matches.")


def erase(
    plate: Annotated[str, typer.Argument(help="The whole text, exactly.")],
    config: ConfigFile = None,
    state: State = None,
) -> None:
    """Erase one plate's events and pictures, and the recordings that show it."""
    from edge.store import history

    events, files = history.erase(configured(config, state=state).state, plate)
    print(f"Erased {events} events and {files} files.")


def _micros(text: str | None) -> int | None:
    try:
        return None if text is None else round(datetime.fromisoformat(text).timestamp() * 1e6)
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{text!r} is not like 2030-01-31 or '2030-01-31 08:15'") from None


def _row(event: dict[str, Any]) -> list[str]:
    time = datetime.fromtimestamp(event["received_us"] / 1e6).astimezone().isoformat(" ", "seconds")
    shown = {"text": f"{event.get('guess')}?", **event, "time": time}
    return [str(shown.get(column, "")) for column in _COLUMNS]


def _as_text(cell: str) -> str:
    return f"'{cell}" if _ALTERED.fullmatch(cell) else cell
