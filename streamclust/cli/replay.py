"""streamclust replay"""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.cli.options import (
    GroupOption,
    IgnoreOption,
    JsonOption,
    MethodOption,
    MinKOption,
    MinMatchOption,
    ModelOption,
    StreamOption,
    SystemOption,
    TimeZoneOption,
    WindowOption,
)
from streamclust.cli.people import read_people
from streamclust.cli.terminal import complain, plain_console, printable
from streamclust.errors import InputError, NoSpeechError
from streamclust.stream.settings import DEFAULT_STREAM, StreamSettings

if TYPE_CHECKING:
    from streamclust.sources.arrival import Item
    from streamclust.stream.engine import Stream
    from streamclust.stream.events import LabelEvent
    from streamclust.stream.transcript import Transcript

# Objects between searches for garbage. Imports and windows make many that stay, and hardly any cycles.
_GARBAGE_THRESHOLD = 50_000
# Once glibc has freed a block of this size, it keeps smaller ones for the next segment's arrays.
_HEAP_BYTES = 2**23


def replay(
    session: Annotated[
        Path, typer.Argument(help="A folder of audio files, with or without a session.csv, or a recorder's.")
    ],
    json: JsonOption = False,
    rttm: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the final labels as RTTM.")] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each segment.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of pictures.")
    ] = None,
    method: MethodOption = StreamSettings.method,
    model: ModelOption = None,
    window: WindowOption = StreamSettings.window,
    min_k: MinKOption = StreamSettings.min_k,
    people: Annotated[
        Path | None, typer.Option(metavar="DIR", help="People to look for, as <name>/<audio files>.")
    ] = None,
    min_match: MinMatchOption = StreamSettings.min_match,
    turns: Annotated[
        bool, typer.Option("--turns", help="With --json, also print turn events, as --people does.")
    ] = False,
    stream: StreamOption = DEFAULT_STREAM,
    group: GroupOption = None,
    ignore: IgnoreOption = None,
    system: SystemOption = None,
    time_zone: TimeZoneOption = None,
) -> None:
    """Label a recorded session, with no broker."""
    gc.set_threshold(_GARBAGE_THRESHOLD)
    bytes(_HEAP_BYTES)
    from streamclust.model.folder import load_model
    from streamclust.offline.exports import write_csv, write_rttm
    from streamclust.offline.playback import play
    from streamclust.sources.session import read_session
    from streamclust.sources.talkgroups import Talkgroups
    from streamclust.stream.people import People
    from streamclust.stream.transcript import Transcript

    settings = StreamSettings(method=method, window=window, min_k=min_k, min_match=min_match)
    found = read_session(session, stream, Talkgroups.parse(group, ignore, system), time_zone)
    recordings: Iterable[Callable[[], list[Item]]] = found.recordings
    if found.note:
        complain(found.note)
    exports = [(path, write) for path, write in ((rttm, write_rttm), (csv, write_csv)) if path]
    _check_outputs([path for path in (rttm, csv, report) if path], session)

    if not json and (notes := plain_console(stderr=True)).is_terminal:
        from rich.progress import track

        recordings = track(recordings, "Labelling", console=notes, transient=True)
    items = (item for read in recordings for item in read())
    transcripts: dict[str, Transcript] = defaultdict(Transcript)
    streams: dict[str, Stream] = {}
    looked_for = read_people(people, load_model(model)) if people else People(load_model(model))
    for event, truth in play(items, looked_for, settings, streams, notices=json and bool(turns or people)):
        if event.type == "label" or event.type == "clustering":
            transcripts[event.stream].take(event, truth)
        if json:
            typer.echo(event.to_json().encode())
        if event.type == "label" and event.status == "rejected":
            complain(f"{event.source.path}: {event.reason}")

    labels = [turn.label for each in transcripts.values() for turn in each.turns]
    _require_speech(labels, session)
    for path, write in exports:
        write(path, transcripts)
    if report:
        from streamclust.cli.report import write_report

        write_report(report, transcripts, streams)
    for name, transcript in transcripts.items():
        if not json or transcript.true_voices():
            _sum_up(name, transcript, min_k, json)
    if any(label.status == "rejected" for label in labels):
        raise typer.Exit(1)


def _sum_up(stream: str, transcript: "Transcript", min_k: float, json: bool) -> None:
    from streamclust.cli.summary import against_truth, print_summary

    if json:
        plain_console(stderr=True).print(
            f"Stream {printable(stream)}", *against_truth(transcript, min_k), sep="\n"
        )
    else:
        print_summary(plain_console(), stream, transcript, min_k)


def _check_outputs(outputs: list[Path], session: Path) -> None:
    """Before the work, not after it."""
    from streamclust.sources.table import TABLE_FILE

    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(f"{outputs[0]} is named for two outputs")
    for path in outputs:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: name a file in a folder that exists")
        if path.name.lower() == TABLE_FILE or (path.exists() and path.samefile(session)):
            raise InputError(f"{path} would take the place of a session: choose another name")


def _require_speech(labels: "list[LabelEvent]", session: Path) -> None:
    if not labels:
        raise InputError(f"{session}: every call is of an ignored talkgroup")
    if all(label.status == "rejected" for label in labels):
        raise typer.Exit(1)  # each has had its line
    if not any(label.speaker for label in labels):
        first = next(label for label in labels if label.status != "rejected")
        others = "; nor could any other segment be labelled" if len(labels) > 1 else ""
        raise NoSpeechError(f"{first.source.path}: {first.reason}{others}")
