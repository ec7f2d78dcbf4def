"""streamclust send"""

from pathlib import Path
from typing import Annotated

import typer

from streamclust.agent.settings import BrokerSettings
from streamclust.cli.broker_options import with_broker_options
from streamclust.cli.options import (
    GroupOption,
    IgnoreOption,
    JsonOption,
    SpeedOption,
    StreamOption,
    SystemOption,
    TimeZoneOption,
)
from streamclust.cli.terminal import complain, printable
from streamclust.errors import BrokerError
from streamclust.stream.settings import DEFAULT_STREAM


@with_broker_options
def send(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_SESSION...", help="Audio files or sessions.")
    ],
    broker: BrokerSettings,
    stream: StreamOption = DEFAULT_STREAM,
    speed: SpeedOption = 0,
    wait: Annotated[
        bool, typer.Option("--wait/--no-wait", help="Require a daemon, and print each segment's label.")
    ] = True,
    json: JsonOption = False,
    group: GroupOption = None,
    ignore: IgnoreOption = None,
    system: SystemOption = None,
    time_zone: TimeZoneOption = None,
) -> None:
    """Publish audio to a running daemon, and print its labels."""
    from streamclust.agent.client import Client
    from streamclust.cli.sending import await_label, paced
    from streamclust.sources.arrival import Arrival
    from streamclust.sources.session import read_session
    from streamclust.sources.talkgroups import Talkgroups

    talkgroups = Talkgroups.parse(group, ignore, system)
    sessions = [read_session(path, stream, talkgroups, time_zone) for path in paths]
    for session in sessions:
        if session.note:
            complain(session.note)
    # Silence is ordinary within a session, but a fault in a file that was named by itself.
    named, failed = {str(path) for path in paths}, False
    with Client(broker) as client:
        if wait:
            client.require_daemon()
        for item in paced((item for session in sessions for item in session), speed):
            if isinstance(item, Arrival):
                path = item.segment.source.path
                try:
                    client.send(item.stream, item.segment)
                except BrokerError as error:
                    raise BrokerError(f"{path}: {error}; nothing after it was sent") from error
                if not wait:
                    continue
                label = await_label(client, item)
            else:
                label, path = item, item.source.path
            if json:
                typer.echo(label.to_json().encode())
            if label.status == "rejected" or (label.status == "no_speech" and path in named):
                complain(f"{path}: {label.reason}")
                failed = True
            elif not json:
                voice = f"{label.name or label.speaker} {label.confidence or 0:.2f}"
                outcome = {"labelled": voice, "duplicate": f"{voice} (a copy of {label.duplicate_of})"}
                typer.echo(
                    printable(f"{label.stream}  {label.id}  {outcome.get(label.status, label.reason)}")
                )
    if failed:
        raise typer.Exit(1)
