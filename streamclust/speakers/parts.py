"""Whether a segment holds more than one voice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.speakers.assigner import OnlineAssigner

# The log likelihood ratio under which neighbours are two voices. It lies well below zero, since most
# transmissions hold one, and a stretch was cut just where its sides differ most.
TWO_VOICES = -6.0
PLAINLY_TWO = -15.0  # even if both would go to the same known speaker


class Stretch(NamedTuple):
    """A part of a segment that may be another voice than its neighbours. Times are seconds within it."""

    start: float
    end: float
    voiceprint: Voiceprint


def voices_among(stretches: Sequence[Stretch], assigner: OnlineAssigner) -> list[Stretch]:
    """The stretches, with neighbours of one voice joined; none if that leaves only one."""
    voices = list(stretches)
    while len(voices) > 1:
        voiceprints = [each.voiceprint for each in voices]
        ratios = assigner.same_voice(voiceprints[:-1], voiceprints[1:]).diagonal()
        if ratios.max() < TWO_VOICES:
            voices = [each._replace(voiceprint=replace(each.voiceprint, segments=1)) for each in voices]
            return [] if ratios.min() > PLAINLY_TWO and _all_one_speaker(voices, assigner) else voices
        first, second = voices[(place := int(ratios.argmax())) : place + 2]
        joined = Voiceprint.pool([first.voiceprint, second.voiceprint])
        voices[place : place + 2] = [Stretch(first.start, second.end, joined)]
    return []


def _all_one_speaker(voices: Sequence[Stretch], assigner: OnlineAssigner) -> bool:
    first, *others = (assigner.assign(EmbeddedTurn(each.voiceprint)).speaker for each in voices)
    return first is not None and set(others) == {first}
