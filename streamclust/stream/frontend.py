"""The front end: from a segment to its voiceprints. It keeps no state, and asks nothing of any stream."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.signature import sign
from streamclust.embedding.embedder import SegmentStats
from streamclust.embedding.extractor import Extracted, Extractor
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import AudioError, NoSpeechError
from streamclust.speakers.parts import Stretch
from streamclust.stream.segment import Segment

_MOST_CUTS = 2  # deep, so that a segment has at most four parts


class EmbeddedSegment(NamedTuple):
    segment: Segment
    duration: float | None  # seconds; None if the audio cannot be decoded
    voiceprint: Voiceprint | None
    signature: bytes = b""
    reason: str | None = None  # why there is no voiceprint
    stretches: Sequence[Stretch] = ()  # they make up the segment, if its voice may change


def embed_segments(extractor: Extractor, segments: Sequence[Segment]) -> list[EmbeddedSegment]:
    """The same in any batch. Each step is taken for all segments before the next, which is quicker.

    A segment's own voiceprint stands in for its audio's. Raises InputError if it does not fit.
    """
    samples: dict[int, Samples] = {}
    stats: dict[int, SegmentStats] = {}
    reasons: dict[int, str] = {}
    for place, segment in enumerate(segments):
        try:
            samples[place] = segment.samples()
        except AudioError as error:
            reasons[place] = str(error)
    voiceprints = {place: given for place in samples if (given := segments[place].voiceprint)}
    for given in voiceprints.values():
        given.check(extractor.layout)
    for place in samples.keys() - voiceprints.keys():
        try:
            stats[place] = extractor.analyse(samples[place])
        except NoSpeechError as error:
            reasons[place] = str(error)
    extracted = dict(zip(stats, extractor.extract([*stats.values()]), strict=True)) if stats else {}
    voiceprints |= {place: each.voiceprint for place, each in extracted.items()}
    stretches = {
        place: _stretches(extractor, samples[place], 0, each)
        for place, each in extracted.items()
        if each.change
    }
    return [
        EmbeddedSegment(
            segments[place],
            len(samples[place]) / SAMPLE_RATE if place in samples else None,
            voiceprints.get(place),
            sign(samples[place]) if place in voiceprints else b"",
            reasons.get(place),
            stretches.get(place, ()),
        )
        for place in range(len(segments))
    ]


def _stretches(
    extractor: Extractor, samples: Samples, start: int, whole: Extracted, cuts: int = _MOST_CUTS
) -> list[Stretch]:
    """`samples` begin `start` samples into their segment."""
    if whole.change and cuts:
        sides = np.split(samples, [whole.change])
        with suppress(NoSpeechError):
            first, second = extractor.extract([extractor.analyse(side) for side in sides])
            return [
                *_stretches(extractor, sides[0], start, first, cuts - 1),
                *_stretches(extractor, sides[1], start + whole.change, second, cuts - 1),
            ]
    return [Stretch(start / SAMPLE_RATE, (start + len(samples)) / SAMPLE_RATE, whole.voiceprint)]
