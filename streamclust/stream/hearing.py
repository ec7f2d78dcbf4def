"""What can be told of a segment before any stream is asked."""

from collections.abc import Sequence
from typing import NamedTuple

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.signature import sign
from streamclust.embedding.extractor import Extractor, Heard
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import AudioError, NoSpeechError
from streamclust.stream.segment import Segment


class Hearing(NamedTuple):
    duration: float | None  # seconds; None if the audio cannot be decoded
    voiceprint: Voiceprint | None
    signature: bytes
    reason: str | None  # why there is no voiceprint


def hear(extractor: Extractor, segments: Sequence[Segment]) -> list[Hearing]:
    """The same in any batch. Each step is taken for all segments before the next, which is quicker."""
    samples: dict[int, Samples] = {}
    heard: dict[int, Heard] = {}
    reasons: dict[int, str] = {}
    for place, segment in enumerate(segments):
        try:
            samples[place] = segment.samples()
        except AudioError as error:
            reasons[place] = str(error)
    voiceprints = {place: given for place in samples if (given := segments[place].voiceprint)}
    for place in samples.keys() - voiceprints.keys():
        try:
            heard[place] = extractor.hear(samples[place])
        except NoSpeechError as error:
            reasons[place] = str(error)
    if heard:
        voiceprints.update(zip(heard, extractor.voiceprints([*heard.values()]), strict=True))
    return [
        Hearing(
            len(samples[place]) / SAMPLE_RATE if place in samples else None,
            voiceprints.get(place),
            sign(samples[place]) if place in voiceprints else b"",
            reasons.get(place),
        )
        for place in range(len(segments))
    ]
