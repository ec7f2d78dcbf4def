"""The `streamclust` command. Each subcommand imports what is heavy only once it runs."""

import importlib
import importlib.util
import io
import os
import sys

import typer
from typer.core import TyperGroup

from streamclust.cli.config import add_settings_sources
from streamclust.cli.terminal import complain
from streamclust.errors import StreamclustError

_COMMANDS = ("demo", "serve", "replay", "send", "mic", "speakers", "train")
# The matrices are small: more threads only take cores from the recorder next door.
_BLAS_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def build_command() -> TyperGroup:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    app.callback(help="Who is speaking on push-to-talk radio, and how far the labels can be trusted.")(
        lambda: None
    )
    for name in _COMMANDS:
        if importlib.util.find_spec(f"streamclust.cli.{name}"):
            command = getattr(importlib.import_module(f"streamclust.cli.{name}"), name)
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command()(command)
    root = typer.main.get_group(app)
    add_settings_sources(root)
    return root


def main(arguments: list[str] | None = None) -> None:
    for variable in _BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale lacks is no reason to stop
    try:
        build_command()(arguments, prog_name="streamclust")
    except (StreamclustError, OSError) as error:
        complain(error)
        sys.exit(1)
