"""The options that say which broker to use, and how to be let in."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.cli.secrets import read_secret

_Command: TypeAlias = Callable[..., Any]
_PASSWORD_VARIABLE = "STREAMCLUST_PASSWORD"


def _broker_settings(
    broker: Annotated[
        str, typer.Option(metavar="URL", help="mqtt://[USER@]HOST[:PORT], mqtts:// for TLS, or off.")
    ] = BrokerSettings.url,
    prefix: Annotated[str, typer.Option(metavar="TOPIC", help="What every topic begins with.")] = (
        BrokerSettings.prefix
    ),
    username: Annotated[str | None, typer.Option(metavar="USER", help="The broker's user.")] = None,
    password_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Holds the password. Or set {_PASSWORD_VARIABLE}.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Authorities to trust in place of the system's.")
    ] = None,
    cert_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's key.")] = None,
) -> BrokerSettings:
    password = read_secret(password_file, _PASSWORD_VARIABLE)
    return BrokerSettings(broker, prefix, username, password or None, ca_file, cert_file, key_file)


def with_options(parameter: str, fill: Callable[..., Any]) -> Callable[[_Command], _Command]:
    """Replace a command's parameter with the options of the function that fills it."""
    options = inspect.signature(fill).parameters

    def decorate(command: _Command) -> _Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]

        @functools.wraps(command)
        def run(**values: Any) -> Any:
            filled = fill(**{name: values.pop(name) for name in options})
            return command(**{parameter: filled}, **values)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *options.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


with_broker_options = with_options("broker", _broker_settings)
