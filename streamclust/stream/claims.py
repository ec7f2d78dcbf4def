"""Which of a clustering's speakers are people, and which turns may carry a name."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from streamclust.backend.scorer import Scorer
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.labels import numbered
from streamclust.quality.result import ClusteringResult
from streamclust.speakers.assigner import tempered_belonging
from streamclust.speakers.gallery import SpeakerRecord, Verification, pooled
from streamclust.speakers.naming import Watchlist, doubtful_turns, names_among, set_aside
from streamclust.speakers.tracking import Match, Names, SameVoice
from streamclust.stream.rows import Turn

# With fewer turns left in the window, a speaker who was usable stays so: the gate has judged the others.
_FADING_TURNS = 10


class Standing(NamedTuple):
    usable: bool
    verified: Verification | None


@dataclass(frozen=True)
class Claims:
    turns: Sequence[Turn]
    speakers: Mapping[str, SpeakerRecord]
    people: Watchlist
    people_changed: bool
    scores: SameVoice  # the verifier's
    min_match: float

    @cached_property
    def names(self) -> Names:
        return names_among(self.speakers, self.scores, self.min_match)

    def standings(
        self, match: Match, clustering: ClusteringResult | None, only: Collection[str] | None = None
    ) -> dict[str, Standing]:
        """By shown id. Speakers who are absent are looked at again only when the people have changed."""
        spoken: dict[str, list[Voiceprint]] = defaultdict(list)
        usable: dict[str, bool] = {}
        for turn, label in zip(self.turns, clustering.labels.tolist() if clustering else (), strict=True):
            spoken[id := self._shown(match.labels[turn.id]).id].append(turn.voiceprint)
            usable[id] = bool(clustering and clustering.speaker_reasons[label] is None)
        for id, speaker in self.speakers.items():
            if not speaker.merged_into and id not in match.merged and (id in spoken or self.people_changed):
                fading = speaker.usable and speaker.segments > 0 and len(spoken[id]) < _FADING_TURNS
                usable[id] = usable.get(id, False) or fading
        heard, segments = {}, {}
        for id in usable if self.people.voiceprints else ():
            past = self._shown(id)
            if usable[id] and (voiceprints := spoken[id] + ([past.voiceprint] if past.voiceprint else [])):
                heard[id], segments[id] = (
                    pooled(None, Voiceprint.pool(voiceprints)),
                    past.segments + len(spoken[id]),
                )
        verified = self.people.verify(self.scores, heard, segments, self.min_match)
        return {
            id: Standing(usable[id], verified.get(id) if only is None or id in only else None)
            for id in usable
        }

    def set_doubtful_aside(
        self, match: Match, scorer: Scorer, standings: Mapping[str, Standing], settled: Collection[str]
    ) -> bool:
        """Take from each speaker with a name the turns that have not earned it. False if there are none."""
        places: dict[str, list[int]] = defaultdict(list)
        for place, turn in enumerate(self.turns):
            places[match.labels[turn.id]].append(place)
        known = {
            id: voiceprint
            for id in places
            if self._shown(id).id not in settled and (voiceprint := self._known_as(id, standings))
        }
        if not known:
            return False
        belonging = tempered_belonging(scorer, numbered(match.labels[turn.id] for turn in self.turns))
        kept = self.names.ids | {id for id, each in self.speakers.items() if each.merged_into}
        changed = False
        for id, voiceprint in known.items():
            own = [self.turns[place] for place in places[id]]
            if doubtful := doubtful_turns(own, belonging[places[id]], self.names, voiceprint):
                set_aside(match, doubtful, self.turns, kept)
                changed = True
        return changed

    def _known_as(self, id: str, standings: Mapping[str, Standing]) -> Voiceprint | None:
        """The voice that this speaker's name is for, if it has a name."""
        shown = self._shown(id)
        if shown.name:
            return self.speakers[id].voiceprint or shown.voiceprint
        verified = standings[shown.id].verified
        return self.people.voiceprints[verified.person] if verified else None

    def _shown(self, id: str) -> SpeakerRecord:
        speaker = self.speakers.get(id) or SpeakerRecord(id=id)  # a stand-in has no record yet
        return self.speakers[speaker.merged_into] if speaker.merged_into else speaker
