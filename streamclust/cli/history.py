"""`streamclust history` and `streamclust streams`: what the daemon has heard."""

import re
import sys
import time
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated

import typer

from streamclust.cli.asking import Daemon, JsonLines, local_time, print_json, print_table, with_daemon_options
from streamclust.cli.terminal import printable
from streamclust.errors import InputError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_TIMES = "A date such as 2027-01-15 08:00, epoch seconds, today, yesterday, or 2h or 3d ago."


@with_daemon_options
def history(
    daemon: Daemon,
    stream: Annotated[
        str | None, typer.Option("--stream", metavar="NAME", help="Of this stream only.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="A speaker's or a person's.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(metavar="ID", help="A speaker's id, such as S3.")] = None,
    radio: Annotated[str | None, typer.Option(metavar="ID", help="A radio's id.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help=_TIMES)] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Likewise; it is not included.")] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="COUNT", min=1, help="Only the latest so many.")
    ] = None,
    json: JsonLines = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Show labelled turns as they now stand, oldest first."""
    from streamclust.agent.messages import DaemonControl, build

    if json and csv:
        raise InputError("give --json or --csv, not both")
    if speaker and not re.fullmatch(r"S\d+", speaker := speaker.strip().upper()):
        raise InputError("--speaker takes an id such as S3: for a name, use --name")
    filters = {
        "stream": stream,
        "name": name,
        "speaker": speaker,
        "radio": radio,
        "newest_first": bool(limit),
    }
    query = build(
        DaemonControl, filters | {"action": "history", "since": _time(since), "until": _time(until)}
    )
    with daemon.connected() as client:
        turns = (turn for turn, _ in client.history(query))
        turns = (turn for turn in reversed([*islice(turns, limit)])) if limit else turns
        if json:
            print_json(turns)
        elif csv:
            from streamclust.cli.turn_table import TurnTable

            table = TurnTable(sys.stdout)
            for turn in turns:
                table.write(turn)
        else:
            found = False
            for turn in turns:  # line by line, as there may be a million
                who, found = f"{turn.speaker} {turn.name}" if turn.name else turn.speaker, True
                when = f"{local_time(turn.time, '%Y-%m-%d %H:%M:%S')} {turn.duration:5.1f} s"
                cells = when, turn.stream, turn.id, f"{who:<6}", turn.radio_id, turn.radio_alias
                print(printable("  ".join(filter(None, cells)).rstrip()))
            if not found:
                print("No turns match.")


@with_daemon_options
def streams(daemon: Daemon, json: JsonLines = False) -> None:
    """Show every stream, and how it is doing."""
    from streamclust.agent.messages import DaemonControl

    with daemon.connected() as client:
        replies = client.request_all(DaemonControl(action="streams"))
    found = sorted((each for reply in replies for each in reply.streams or ()), key=lambda each: each.stream)
    if json:
        print_json(found)
        return
    rows = [
        [
            each.stream,
            each.segments,
            local_time(each.last_time),
            f"{each.usable_speakers} of {each.speakers}",
            None if each.k is None else f"{each.k:.2f}",
            f"the last {each.rejected} rejected: {each.problem}"
            if each.rejected
            else each.reason or "usable",
        ]
        for each in found
    ]
    if rows:
        print_table(
            ("Stream", "Segments", "Last turn", "Usable speakers", "K", "State"), rows, ("Segments", "K")
        )
    else:
        print("No audio has arrived yet.")


def _time(text: str | None) -> float | None:
    from streamclust.sources.cells import parse_time

    if text is None:
        return None
    plain, midnight = text.strip().lower(), datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    if plain in _DAYS_AGO:
        return (midnight - timedelta(_DAYS_AGO[plain])).timestamp()
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhd])(?: ago)?", plain):
        return time.time() - float(ago[1]) * _UNITS[ago[2]]
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", plain):
        return parse_time(f"{midnight:%Y-%m-%d} {plain}")
    return parse_time(text.strip())
