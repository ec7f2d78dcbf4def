"""The `streamclust` command. Each subcommand imports what is heavy only once it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer
from typer.core import TyperGroup

from streamclust.cli.assess import assess
from streamclust.cli.backup import backup, restore
from streamclust.cli.config import add_settings_sources
from streamclust.cli.demo import demo
from streamclust.cli.diarize import diarize
from streamclust.cli.history import history, streams
from streamclust.cli.mic import mic
from streamclust.cli.people import people
from streamclust.cli.replay import replay
from streamclust.cli.send import send
from streamclust.cli.serve import ServeCommand, serve
from streamclust.cli.speakers import speakers
from streamclust.cli.terminal import complain
from streamclust.cli.train import train
from streamclust.errors import StreamclustError

# The matrices are small: more threads only take cores from the recorder next door.
_BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"streamclust {version('streamclust')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Who is speaking on push-to-talk radio, and how far the labels can be trusted."""


def build_command() -> TyperGroup:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    app.callback()(_root)
    for command in demo, serve, replay, send, mic, diarize, assess, streams, history, backup, restore, train:
        app.command(cls=ServeCommand if command is serve else None)(command)
    app.add_typer(speakers, name="speakers")
    app.add_typer(people, name="people")
    root = typer.main.get_group(app)
    add_settings_sources(root)
    return root


def main(arguments: list[str] | None = None) -> None:
    for variable in _BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    atexit.register(gc.freeze)  # a last search for garbage would only delay the end
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale lacks is no reason to stop
    try:
        build_command()(arguments, prog_name="streamclust")
    except (StreamclustError, OSError) as error:
        complain(error)
        sys.exit(1)
