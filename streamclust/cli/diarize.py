"""streamclust diarize"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.cli.options import MinKOption, ModelOption, WindowOption
from streamclust.cli.terminal import complain, plain_console, speaker_count
from streamclust.clustering.method import Method, MixtureMethod
from streamclust.errors import AudioError, NoSpeechError
from streamclust.stream.settings import StreamSettings

if TYPE_CHECKING:
    from streamclust.audio.gaps import Gap

    AnyMethod = str
else:
    AnyMethod = StrEnum("AnyMethod", {each.name: each.value for each in (*Method, *MixtureMethod)})


def diarize(
    file: Annotated[Path, typer.Argument(help="An audio file of any length.")],
    method: Annotated[
        AnyMethod, typer.Option("--method", help="How the speech is clustered.")
    ] = StreamSettings.method.value,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE.rttm", help="The truth, against which to give DER.")
    ] = None,
    model: ModelOption = None,
    window: WindowOption = StreamSettings.window,
    min_k: MinKOption = StreamSettings.min_k,
) -> None:
    """Print who spoke when in one continuous recording, as RTTM."""
    from rich.progress import Progress

    from streamclust.audio.decode import decode_chunks
    from streamclust.cli.summary import print_estimate
    from streamclust.model.folder import load_model
    from streamclust.offline.rttm import error_rates, read_rttm, rttm_line
    from streamclust.offline.whole import by_blocks, by_turns

    if truth := read_rttm(reference, file.stem) if reference else []:
        error_rates(truth, [])  # it fails before the work if it cannot score
    loaded, notes, clustering = load_model(model), plain_console(stderr=True), None
    gaps: list[tuple[float, Gap]] = []
    with (
        Progress(console=notes, transient=True, disable=not notes.is_terminal) as progress,
        progress.open(file, "rb", description="Listening") as sound,
    ):
        chunks = decode_chunks(sound, lambda at, gap: gaps.append((at, gap)))
        try:
            if method in list(MixtureMethod):
                track = partial(progress.track, description="Learning the speakers")
                spans = by_blocks(chunks, loaded, MixtureMethod(method), track)
            else:
                settings = StreamSettings(method=Method(method), window=window, min_k=min_k)
                spans, clustering = by_turns(chunks, loaded, settings)
        except (AudioError, NoSpeechError) as error:
            raise type(error)(f"{file}: {error}") from error
    for span in spans:
        typer.echo(rttm_line(file.stem, *span).encode())
    if clustering:
        if len(clustering.labels) == window < len(spans):
            notes.print(f"Of the last {window:,} turns (--window), out of {len(spans):,}:")
        doubtful = next((at for at, gap in gaps if gap.estimated), None)
        fault = (
            None if doubtful is None else f"the file is damaged, so times from {doubtful:.0f} s on may be off"
        )
        print_estimate(notes, clustering, fault)
    else:
        notes.print(
            f"{speaker_count(len({span.speaker for span in spans}))} by {method}, which has no estimate of K"
        )
    if truth:
        notes.print(", ".join(f"{name} {rate:.1%}" for name, rate in error_rates(truth, spans).items()))
    if gaps:
        complain(f"{file}: {_damage(gaps)}")


def _damage(gaps: "list[tuple[float, Gap]]") -> str:
    places = "1 place" if len(gaps) == 1 else f"{len(gaps):,} places"
    lost = sum(gap.seconds for _, gap in gaps)
    doubt = "; later times are estimates" if any(gap.estimated for _, gap in gaps) else ""
    return f"sound is missing in {places}, from {gaps[0][0]:.0f} s on: {lost:.1f} s count as silence{doubt}"
