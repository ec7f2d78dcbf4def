"""Lets every option of every command come from a STREAMCLUST_* variable or a TOML file.

The command line wins over a variable, a variable over the file's table for the command, and that
over the file's top level.
"""

import difflib
import os
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from streamclust.errors import InputError


def add_settings_sources(root: TyperGroup) -> None:
    """Give each command under `root` a --config option, and each of its options a variable."""
    for command in _leaves(root):
        command.params.append(_config_option())
        for key, option in _options(command).items():
            option.envvar = option.envvar or f"STREAMCLUST_{key.upper().replace('-', '_')}"
            option.show_envvar = False


def _config_option() -> Any:
    holder = typer.Typer(add_completion=False)

    @holder.command()
    def declare(
        config: Annotated[
            Path | None,
            typer.Option(
                metavar="FILE.toml",
                help="Read options from a file. Any --some-option can also be STREAMCLUST_SOME_OPTION.",
                callback=_load,
                is_eager=True,
                expose_value=False,
            ),
        ] = None,
    ) -> None: ...

    return typer.main.get_command(holder).params[0]


def _load(context: typer.Context, path: Path | None) -> None:
    if path is None:
        return
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    root: Any = context.find_root()
    tables = {name: value for name, value in document.items() if isinstance(value, dict)}
    shared = {name: value for name, value in document.items() if name not in tables}
    shared = _checked(shared, root.command, str(path))
    for name, table in tables.items():
        _require_known(name, root.command.commands, f"{path}: there is no command")
        tables[name] = _checked(table, root.command.commands[name], f"{path}, [{name}]")
    values = shared | tables.get(root.invoked_subcommand, {})
    context.default_map = {
        str(option.name): _as_typed(values[key], option, f"{path}: {key}")
        for key, option in _options(context.command).items()
        if key in values
    }


def _checked(table: dict[str, Any], command: Any, where: str) -> dict[str, Any]:
    """The table under the options' own spelling, if `command` or one under it has each."""
    known = {key for leaf in _leaves(command) for key in _options(leaf)} - {"config"}
    for key in table:
        _require_known(key.replace("_", "-"), known, f"{where}: there is no setting")
    return {key.replace("_", "-"): value for key, value in table.items()}


def _require_known(name: str, known: Collection[str], complaint: str) -> None:
    if name not in known:
        hint = "".join(f" (did you mean {near!r}?)" for near in difflib.get_close_matches(name, known, 1))
        raise InputError(f"{complaint} {name!r}{hint}")


def _as_typed(value: Any, option: TyperOption, where: str) -> str | list[str]:
    """The value as a shell would have passed it, so that the option's own checks apply."""
    values = value if isinstance(value, list) else [value]
    if any(isinstance(one, dict | list) for one in values) or (values is value and not option.multiple):
        raise InputError(
            f"{where} takes {'a list of plain values' if option.multiple else 'one plain value'}"
        )
    words = [os.path.expanduser(str(one)) for one in values]  # noqa: PTH111 - Path would rewrite a URL
    return words if option.multiple else words[0]


def _leaves(command: Any) -> Iterator[Any]:
    if isinstance(command, TyperGroup):
        for child in command.commands.values():
            yield from _leaves(child)
    else:
        yield command


def _options(command: Any) -> dict[str, TyperOption]:
    """A command's options by their long names, without the dashes in front."""
    options = (param for param in command.params if isinstance(param, TyperOption))
    return {max(option.opts, key=len).lstrip("-"): option for option in options}
