"""`streamclust speakers`: manages a stream's speakers through the daemon."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamclust.cli.asking import (
    AudioFiles,
    Daemon,
    enrolling,
    local_time,
    print_json,
    print_table,
    with_daemon_options,
)
from streamclust.cli.terminal import complain, printable
from streamclust.stream.settings import DEFAULT_STREAM

if TYPE_CHECKING:
    from streamclust.agent.messages import Reply

speakers = typer.Typer(
    help="List, name, correct, export and forget a stream's speakers.", no_args_is_help=True
)

Speaker = Annotated[str, typer.Argument(metavar="SPEAKER", help="An id such as S3, or a name.")]
InStream = Annotated[str, typer.Option("--stream", metavar="NAME", help="The speakers' stream.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the daemon's reply as JSON.")]


@speakers.command("list")
@with_daemon_options
def list_speakers(daemon: Daemon, stream: InStream = DEFAULT_STREAM, as_json: AsJson = False) -> None:
    """Show every speaker that the stream remembers."""
    _show(_ask(daemon, stream, action="list"), as_json)


@speakers.command()
@with_daemon_options
def name(
    daemon: Daemon,
    speaker: Speaker,
    name: Annotated[str, typer.Argument(metavar="NAME", help='"" takes the name away.')],
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Name a speaker. A named voice never expires."""
    _show(_ask(daemon, stream, action="name", speaker=speaker, name=name or None), as_json)


@speakers.command()
@with_daemon_options
def enrol(
    daemon: Daemon,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    files: AudioFiles,
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Teach one stream a named voice, best from audio of the same radios."""
    with enrolling(files) as audio:
        reply = _ask(daemon, stream, action="enrol", name=name, audio_base64=audio)
    if reply.new_stream:
        complain(f"stream {stream!r} is new: it has had no audio yet. streamclust streams lists the others")
    _show(reply, as_json)


@speakers.command()
@with_daemon_options
def merge(
    daemon: Daemon,
    speaker: Speaker,
    into: Annotated[str, typer.Argument(metavar="INTO", help="The speaker that remains.")],
    stream: InStream = DEFAULT_STREAM,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask, even if they seem to be two people.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say that two speakers are one person."""
    request = {"action": "merge", "speaker": speaker, "into": into}
    reply = _ask(daemon, stream, ask=sys.stdin.isatty() and not yes, **request)
    if reply.question:
        typer.confirm(f"{printable(reply.question)}. Merge them all the same?", abort=True, err=True)
        reply = _ask(daemon, stream, **request)
    _show(reply, as_json)


@speakers.command()
@with_daemon_options
def assign(
    daemon: Daemon,
    segments: Annotated[list[str], typer.Argument(metavar="SEGMENT...", help="Their ids, as in history.")],
    to: Annotated[str, typer.Option("--to", metavar="SPEAKER|new", help="Whose they really are.")],
    stream: InStream = DEFAULT_STREAM,
    as_json: AsJson = False,
) -> None:
    """Move segments to another speaker, for good. Those like them follow."""
    _show(_ask(daemon, stream, action="assign", segments=segments, to=to), as_json)


@speakers.command()
@with_daemon_options
def undo(daemon: Daemon, stream: InStream = DEFAULT_STREAM, as_json: AsJson = False) -> None:
    """Take back the stream's last merge, assignment or naming."""
    _show(_ask(daemon, stream, action="undo"), as_json)


@speakers.command()
@with_daemon_options
def export(
    daemon: Daemon,
    speaker: Speaker,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder.")],
    stream: InStream = DEFAULT_STREAM,
) -> None:
    """Write a speaker's voiceprint, turns and kept audio, for a verifier of your own."""
    from streamclust.cli.export import export_speaker

    with daemon.connected() as client:
        print(printable(export_speaker(client, stream, speaker, out)))


@speakers.command()
@with_daemon_options
def forget(
    daemon: Daemon, speaker: Speaker, stream: InStream = DEFAULT_STREAM, as_json: AsJson = False
) -> None:
    """Remove a voice for good: its voiceprints, name, history and recorded audio."""
    _show(_ask(daemon, stream, action="forget", speaker=speaker), as_json)


def _ask(daemon: Daemon, stream: str, /, **fields: Any) -> "Reply":
    from streamclust.agent.messages import Control, build

    control = build(Control, fields)
    with daemon.connected() as client:
        return client.request(stream, control)


def _show(reply: "Reply", as_json: bool) -> None:
    if as_json:
        print_json([reply])
        return
    if reply.note:
        print(printable(f"{reply.note[0].upper()}{reply.note[1:]}."))
    if not reply.speakers:
        fact = "is new, and has" if reply.new_stream else "has"
        print(f"Stream '{printable(reply.stream)}' {fact} no speakers. --stream chooses another.")
        return
    rows = [
        [
            each.speaker,
            each.name or (each.suggested_name and f"(perhaps {each.suggested_name})"),
            each.segments,
            f"{each.seconds:.0f}",
            "yes" if each.present else "no",
            local_time(each.last_time),
            ", ".join(each.radios),
        ]
        for each in reply.speakers
    ]
    columns = "Speaker", "Name", "Segments", "Seconds", "In window", "Last heard", "Radios"
    print_table(columns, rows, numbers=("Segments", "Seconds"))
