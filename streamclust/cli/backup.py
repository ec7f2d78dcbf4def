"""`streamclust backup` and `streamclust restore`."""

from pathlib import Path
from typing import Annotated

import typer

from streamclust.agent.settings import default_state
from streamclust.cli.asking import Daemon, with_daemon_options
from streamclust.cli.terminal import printable
from streamclust.errors import BrokerError, StateError

File = Annotated[Path, typer.Argument(metavar="FILE")]


@with_daemon_options
def backup(
    daemon: Daemon,
    file: File,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The state folder. Without it, the daemon is asked.")
    ] = None,
) -> None:
    """Copy the daemon's state into one file, while it runs. Run it on the daemon's machine."""
    from streamclust.agent.state.backup import back_up

    back_up(state := state or _ask_for_state(daemon), file)
    print(printable(f"Copied {state} to {file}. It holds voiceprints: keep it private."))


def restore(
    file: File,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder.", show_default=str(default_state())),
    ] = None,
) -> None:
    """Make a state folder from a backup."""
    from streamclust.agent.state import backup

    backup.restore(file, state := state or default_state())
    print(printable(f"Restored {file} to {state}."))


def _ask_for_state(daemon: Daemon) -> Path:
    from streamclust.agent.messages import DaemonControl

    try:
        with daemon.connected() as client:
            replies = client.request_all(DaemonControl(action="locate"))
    except BrokerError as error:
        raise BrokerError(f"{error}; or give --state, which needs no daemon") from error
    if len(replies) > 1 or not replies[0].state:
        folders = ", ".join(str(each.state) for each in replies)
        raise StateError(f"each instance has its own state ({folders}): back up each with --state")
    return Path(replies[0].state)
