"""From recordings of one person to voiceprints."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from streamclust.arrays import Samples
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import InputError, SpeakerError
from streamclust.model.model import Model
from streamclust.stream.events import MAX_ENROLMENT_FILES
from streamclust.stream.frontend import embed_segments
from streamclust.stream.segment import Segment

Recording = bytes | Samples | Segment
PLAINLY_ANOTHER = -2.0  # the verifier's score; one person's recordings hardly ever lie under it
_JUDGED_SECONDS = 1.0  # less speech than this can sound like anyone


def embed_enrolment(model: Model, audio: Sequence[Recording]) -> dict[str, Voiceprint]:
    """By each recording's digest, so that one given twice counts once. Raises SpeakerError."""
    if isinstance(audio, bytes | bytearray | memoryview | Segment) or getattr(audio, "ndim", None) == 1:
        raise SpeakerError("an enrolment takes a list of recordings: put a single one in a list")
    if not 1 <= len(audio) <= MAX_ENROLMENT_FILES:
        raise SpeakerError(f"an enrolment takes 1 to {MAX_ENROLMENT_FILES} recordings, not {len(audio)}")
    voiceprints, voices = {}, []
    for number, recording in enumerate(audio, 1):
        try:
            (embedded,) = embed_segments(
                model.extractor, [recording if isinstance(recording, Segment) else Segment(recording)]
            )
        except InputError as error:
            raise SpeakerError(f"recording {number} cannot be enrolled: {error}") from error
        if embedded.voiceprint is None:
            raise SpeakerError(f"recording {number} cannot be enrolled: {embedded.reason}")
        voiceprints[embedded.segment.digest] = embedded.voiceprint
        parts = [each.voiceprint for each in embedded.stretches] or [embedded.voiceprint]
        voices += [(number, part) for part in parts if part.speech_seconds >= _JUDGED_SECONDS]
    if len(voices) > 1:
        _require_one_voice(model, *zip(*voices, strict=True))
    return voiceprints


def _require_one_voice(model: Model, numbers: Sequence[int], voiceprints: Sequence[Voiceprint]) -> None:
    """The two that are least alike each gather those nearer to them, since a single turn can be odd."""
    scores = model.backend.scores(model.backend.plda.unadapted)
    pairs = scores(voiceprints, voiceprints)
    pairs = pairs + pairs.T + np.diag(np.full(len(pairs), np.inf))
    first, second = sorted(divmod(int(pairs.argmin()), len(pairs)))
    sides = pairs[first] > pairs[second]
    one, other = ([Voiceprint.pool([*compress(voiceprints, side)])] for side in (sides, ~sides))
    if (scores(one, other) + scores(other, one)).item() / 2 < PLAINLY_ANOTHER:
        if numbers[first] == numbers[second]:
            raise SpeakerError(f"recording {numbers[first]} plainly holds two voices: cut it to one")
        raise SpeakerError(
            f"recording {numbers[first]} and recording {numbers[second]} are plainly different voices: "
            "enrol one person at a time"
        )
