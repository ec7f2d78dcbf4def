"""streamclust assess"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.cli.options import MinKOption, ModelOption
from streamclust.cli.terminal import complain, plain_console
from streamclust.errors import AudioError, InputError, NoSpeechError
from streamclust.stream.settings import StreamSettings

if TYPE_CHECKING:
    from streamclust.stream.segment import Segment


def assess(
    audio: Annotated[Path, typer.Argument(help="One recording, or a session whose table has the labels.")],
    labels: Annotated[Path | None, typer.Argument(help="For a recording: another diarizer's RTTM.")] = None,
    column: Annotated[str, typer.Option(help="For a session: the column of labels.")] = "speaker",
    json: Annotated[bool, typer.Option("--json", help="Print one clustering event.")] = False,
    model: ModelOption = None,
    min_k: MinKOption = StreamSettings.min_k,
) -> None:
    """Estimate K and each speaker's purity for another diarizer's labels."""
    from streamclust.cli.summary import print_estimate, speaker_table
    from streamclust.model.folder import load_model
    from streamclust.offline import assessment

    given: list[str] = []

    def labelled() -> Iterator[tuple["Segment", str]]:
        for segment, label in _of_recording(audio, labels) if labels else _of_session(audio, column):
            given.append(label)
            yield segment, label

    try:
        clustering = assessment.assess(labelled(), load_model(model), min_k)
    except (AudioError, NoSpeechError) as error:
        raise type(error)(f"{audio}: {error}") from error
    if silent := len(given) - len(clustering.labels):
        complain(f"left out for too little speech: {silent:,} of {len(given):,} turns")
    if json:
        typer.echo(clustering.to_json().encode())
    else:
        plain_console().print(speaker_table(clustering, {}))
        print_estimate(plain_console(), clustering)


def _of_recording(audio: Path, labels: Path) -> Iterator[tuple["Segment", str]]:
    from streamclust.audio.decode import decode_chunks
    from streamclust.offline.rttm import read_rttm, segments_of

    spans = read_rttm(labels, audio.stem)
    with audio.open("rb") as sound:
        yield from segments_of(decode_chunks(sound), spans)


def _of_session(session: Path, column: str) -> Iterator[tuple["Segment", str]]:
    from streamclust.sources.arrival import Arrival
    from streamclust.sources.session import labelled_rows

    if (files := labelled_rows(session, column)) is None:
        raise InputError(f"{session} is no session with a table: for a recording, give its RTTM file too")
    if len(streams := {file.stream for file in files}) > 1:
        raise InputError(f"{session} has labels for {len(streams)} streams: assess one at a time")
    for file in files:
        (item,) = file.read()
        if not isinstance(item, Arrival):
            raise InputError(f"{file.path}: {item.reason}")
        yield item.segment, str(file.speaker)
