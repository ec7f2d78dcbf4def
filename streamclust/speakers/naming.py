"""A name is a claim, and needs evidence: for the speaker as a whole, and for each turn under it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from streamclust.arrays import Floats
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.speakers.gallery import SpeakerRecord, Verification
from streamclust.speakers.tracking import Match, Names, SameVoice, Turn

_PRIOR_ODDS = 0.25  # of one person to a stranger, before the voice is heard
# More people than this share their odds, or a long list would have a name for every stranger.
_MOST_PEOPLE = 10
NAME_CONFIDENCE = 0.75  # that a turn has the voice of its speaker, for it to carry that speaker's name
_DECIMALS = 4


def log_prior(people: int) -> float:
    return math.log(_PRIOR_ODDS * _MOST_PEOPLE / max(people, _MOST_PEOPLE))


def needed_score(min_match: float, people: int) -> float:
    """The score that verifies one of so many people, if no other comes near."""
    return float(special.logit(min_match)) - log_prior(people)


def names_among(speakers: Mapping[str, SpeakerRecord], scores: SameVoice, min_match: float) -> Names:
    ids = {id for id, speaker in speakers.items() if speakers[speaker.merged_into or id].called}
    return Names(ids, scores, needed_score(min_match, len(ids)))


@dataclass(frozen=True)
class Watchlist:
    """The people that a stream looks for, as they were at one moment."""

    voiceprints: Mapping[str, Voiceprint]  # by name
    digest: str = ""  # it changes whenever they do

    def verify(
        self,
        scores: SameVoice,
        heard: Mapping[str, Voiceprint],
        segments: Mapping[str, int],
        min_match: float,
    ) -> dict[str, Verification]:
        """Those speakers, of the ids that were `heard`, who are one of the people."""
        if not (heard and self.voiceprints):
            return {}
        names, ratios = list(self.voiceprints), scores([*heard.values()], [*self.voiceprints.values()])
        with_stranger = np.pad(ratios.astype(float) + log_prior(len(names)), ((0, 0), (0, 1)))
        chances = special.softmax(with_stranger, axis=1)
        return {
            id: Verification(
                person=names[best],
                score=round(float(ratios[row, best]), _DECIMALS),
                probability=round(float(chances[row, best]), _DECIMALS),
                segments=segments[id],
            )
            for row, (id, best) in enumerate(zip(heard, ratios.argmax(axis=1).tolist(), strict=True))
            if chances[row, best] >= min_match
        }


def doubtful_turns(turns: Sequence[Turn], belonging: Floats, names: Names, known: Voiceprint) -> list[Turn]:
    """Of one named speaker's turns, those for which neither the others nor the `known` voice vouch.

    The likeliest always stays, to hold the id.
    """
    pairs, least = zip(turns, belonging, strict=True), min(NAME_CONFIDENCE, belonging.max())
    unsure = [turn for turn, chance in pairs if chance < least and not turn.pinned]
    if not unsure:
        return []
    margins = names.margins([turn.voiceprint for turn in unsure], [known])[:, 0]
    return [turn for turn, margin in zip(unsure, margins, strict=True) if margin < 0]


def set_aside(match: Match, doubtful: Sequence[Turn], turns: Sequence[Turn], kept: Collection[str]) -> None:
    """Give turns of one speaker an id of their own: the one that they had, unless that is to be `kept`."""
    owner, sizes = match.labels[doubtful[0].id], Counter(turn.speaker for turn in turns)
    earlier = [
        id
        for id, count in Counter(turn.speaker for turn in doubtful).most_common()
        if match.moved.get(id) == owner and id not in kept and 2 * count >= sizes[id]
    ]
    id = earlier[0] if earlier else f"beside {owner}"
    match.moved.pop(id, None)
    match.merged.pop(id, None)
    match.labels |= {turn.id: id for turn in doubtful}
