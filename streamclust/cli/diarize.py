"""streamclust diarize"""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamclust.cli.options import MinKOption, ModelOption, WindowOption
from streamclust.cli.terminal import plain_console, speaker_count
from streamclust.clustering.method import Method, MixtureMethod
from streamclust.errors import AudioError, NoSpeechError
from streamclust.stream.settings import StreamSettings

if TYPE_CHECKING:
    AnyMethod = str
else:
    AnyMethod = StrEnum("AnyMethod", {each.name: each.value for each in (*Method, *MixtureMethod)})


def diarize(
    file: Annotated[Path, typer.Argument(help="An audio file of any length.")],
    method: Annotated[
        AnyMethod, typer.Option("--method", help="How the speech is clustered.")
    ] = StreamSettings.method.value,
    model: ModelOption = None,
    window: WindowOption = StreamSettings.window,
    min_k: MinKOption = StreamSettings.min_k,
) -> None:
    """Print who spoke when in one continuous recording, as RTTM."""
    from rich.progress import Progress

    from streamclust.audio.decode import decode_chunks
    from streamclust.cli.summary import print_estimate
    from streamclust.model.folder import load_model
    from streamclust.offline.exports import rttm_line
    from streamclust.offline.whole import by_blocks, by_turns

    loaded, notes, clustering = load_model(model), plain_console(stderr=True), None
    with (
        Progress(console=notes, transient=True, disable=not notes.is_terminal) as progress,
        progress.open(file, "rb", description="Listening") as sound,
    ):
        try:
            if method in list(MixtureMethod):
                track = partial(progress.track, description="Learning the speakers")
                spans = by_blocks(decode_chunks(sound), loaded, MixtureMethod(method), track)
            else:
                settings = StreamSettings(method=Method(method), window=window, min_k=min_k)
                spans, clustering = by_turns(decode_chunks(sound), loaded, settings)
        except (AudioError, NoSpeechError) as error:
            raise type(error)(f"{file}: {error}") from error
    for span in spans:
        typer.echo(rttm_line(file.stem, *span).encode())
    if clustering:
        if len(clustering.labels) == window < len(spans):
            notes.print(f"Of the last {window:,} turns (--window), out of {len(spans):,}:")
        print_estimate(notes, clustering)
    else:
        notes.print(
            f"{speaker_count(len({span.speaker for span in spans}))} by {method}, which has no estimate of K"
        )
