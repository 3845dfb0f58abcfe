"""The entry point. Commands import what they need as they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from edge.cli import box, files, index, journal, live, replay
from edge.errors import EdgeError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    live.demo,
    live.run,
    live.send,
    live.watch,
    files.read,
    replay.replay,
    files.evaluate,
    box.record,
    journal.search,
    journal.erase,
    box.doctor,
    box.keys,
    index.index,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"edge-lpr {version('edge-lpr')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A licence-plate reader for roadside camera boxes."""


def main() -> None:
    # Our own threads use the cores; pools inside the libraries would only fight over them.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # A last search for garbage would take a tenth of a short run.
    try:
        app()
    except EdgeError as error:
        from edge.cli.output import complain

        complain(error)
        sys.exit(1)
