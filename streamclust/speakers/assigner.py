"""The speakers that a stream knows, ready to label a turn the moment it arrives."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices, quiet_products
from streamclust.backend.context import REACH, EmbeddedTurn, Moment, find_links, radio_numbers
from streamclust.backend.linkage import Comparison, Contacts, Groups, Linkage, compare
from streamclust.backend.plda import Adaptation, Plda
from streamclust.backend.scorer import Scorer
from streamclust.backend.two_covariance import TwoCovariancePlda
from streamclust.backend.window import FOREIGN_MAHALANOBIS, Column, Window, tally
from streamclust.embedding.geometry import sum_by_cluster
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.labels import numbered
from streamclust.mlp import Mlp
from streamclust.speakers.snapshot import AssignerSnapshot, Radio

_UNLISTED = 0.01  # the chance given to the speakers who are not among the candidates
TEMPERING = 1.0  # fitted to real radio, by tools/tempering.py
_YOUNG_TURNS = 32  # up to which the space is adapted anew whenever the turns have doubled
_Spoken = TypeVar("_Spoken")


class Assignment(NamedTuple):
    speaker: str | None  # None for a new voice
    confidence: float  # that this is right


@dataclass(frozen=True, eq=False)
class ArrivalClassifier:
    mlp: Mlp

    def weigh(self, comparison: Comparison, chances: Floats, speakers: Sequence[str], away: bool) -> Floats:
        """The probabilities that the likeliest of `speakers` is right, and that the voice is new."""
        return self.mlp(arrival_features(comparison, chances, away))


def arrival_features(comparison: Comparison, chances: Floats, away: bool) -> Floats:
    ranked = special.logit(np.sort(np.append(chances, [0, 0]))[:-4:-1].clip(1e-3, 1 - 1e-3))
    return np.concatenate([ranked, [away], comparison.features[0, chances.argmax()]], dtype=np.float32)


def _temperature(window: Window) -> float:
    """What the log odds of a label are divided by. Far from training, the voice alone makes the classifier
    too sure; radio ids check it."""
    foreign = np.log(max(1, window.adaptation.mahalanobis / FOREIGN_MAHALANOBIS))
    return float(1 + TEMPERING * foreign * np.mean(window.radios == 0))


def tempered_belonging(scorer: Scorer, labels: Indices) -> Floats:
    """The chance that each turn has its speaker's voice, tempered as a label's confidence is."""
    tempered: Floats = special.expit(special.logit(scorer.belonging(labels)) / _temperature(scorer.window))
    return tempered


class OnlineAssigner:
    """Each speaker's tally in a space adapted to the window, and the latest turns for their links."""

    def __init__(
        self,
        plda: Plda,
        linkage: Linkage,
        arrival: ArrivalClassifier,
        turns: Sequence[EmbeddedTurn],
        speakers: Sequence[str],
        absent: Mapping[str, Voiceprint] = MappingProxyType({}),
        window: Window | None = None,
    ) -> None:
        """`absent` holds the pooled voiceprints of speakers who have no turn. `window` is that of the turns,
        if a clustering has made it already."""
        self._plda, self._linkage, self._arrival, self._absent = plda, linkage, arrival, dict(absent)
        self._adapt(turns, speakers, window)

    @quiet_products
    def _adapt(
        self, turns: Sequence[EmbeddedTurn], speakers: Sequence[str], window: Window | None = None
    ) -> None:
        labels, away = numbered(speakers), [*self._absent.values()]
        self._adapted_to = self._count = len(turns)
        self._young = list(zip(turns, speakers, strict=True)) if len(turns) < _YOUNG_TURNS else None
        self._speakers = [*dict.fromkeys(speakers), *self._absent]
        self._recent: deque[tuple[Moment, str]] = deque(maxlen=REACH)
        self._radios: dict[str, Radio] = defaultdict(Radio)
        self._heeds_ids = True
        self._latest: tuple[EmbeddedTurn, Floats] | None = None
        self.adaptation = self._plda.unadapted
        if not self._speakers:
            return
        # With nobody in the window, the absent are all the news of the channel that there is.
        heard = turns or [EmbeddedTurn(each) for each in away]
        window = window or Window.of(self._plda, heard, labels if turns else np.arange(len(away)))
        self._features, self._heeds_ids = window.features, window.heeds_ids
        self._temperature = _temperature(window)
        self.adaptation = window.adaptation if turns else self.adaptation
        self._recent += zip(
            (self._telling(turn).moment for turn in turns[-REACH:]), speakers[-REACH:], strict=True
        )
        self._tallies = sum_by_cluster(window.tallies[: len(turns)], labels, len(self._speakers))
        if away:
            self._tallies[-len(away) :] = self._tally(away)
            self._tallies[-len(away) :, Column.POSITION] = -len(turns)
        self._radio_pairs = np.zeros(len(self._speakers), np.float32)
        trust = window.tallies[:, Column.RADIO_LIKENESS : Column.RADIO_USES + 1]
        for place in np.flatnonzero(window.radios[: len(turns)]).tolist():
            self._note_radio(turns[place], speakers[place], labels[place], place).trust = tuple(
                trust[place].tolist()
            )

    def snapshot(self) -> AssignerSnapshot | None:
        """Store it before the next turn. None while the window is young, and quick to work through."""
        if self._young is not None:
            return None
        adapted = self.adaptation
        return AssignerSnapshot(
            speakers=self._speakers,
            absent=list(self._absent),
            tallies=self._tallies,
            radio_pairs=self._radio_pairs,
            radios=self._radios,
            recent=list(self._recent),
            count=self._count,
            features=self._features,
            heeds_ids=self._heeds_ids,
            temperature=self._temperature,
            shift=adapted.shift,
            between=adapted.space.between,
            figures=(adapted.level, adapted.mahalanobis, adapted.one_voice_mahalanobis, adapted.voices),
        )

    def resume(self, stored: AssignerSnapshot, voiceprints: Mapping[str, Voiceprint]) -> None:
        """In place of all that it knew. `voiceprints` has those of the speakers who were absent."""
        self._speakers, self._tallies, self._radio_pairs = stored.speakers, stored.tallies, stored.radio_pairs
        self._absent = {id: voiceprints[id] for id in stored.absent if id in voiceprints}
        self._radios, self._recent = defaultdict(Radio, stored.radios), deque(stored.recent, REACH)
        self._count, self._young, self._latest = stored.count, None, None
        self._features, self._heeds_ids = stored.features, stored.heeds_ids
        self._temperature = stored.temperature
        self.adaptation = Adaptation(stored.shift, TwoCovariancePlda(stored.between), *stored.figures)

    def assign(self, turn: EmbeddedTurn) -> Assignment:
        if not self._speakers:
            return Assignment(None, 1.0)
        turn = self._telling(turn)
        piece = Groups(self._tally_of(turn), np.array([turn.radio_id is not None], np.float32))
        comparison = compare(
            piece, Groups(self._tallies, self._radio_pairs), self._contacts(turn), self._features
        )
        chances = self._linkage.probabilities(comparison)[0]
        speakers = [self._speakers[each] for each in comparison.candidates[0]]
        likeliest = speakers[int(chances.argmax())]
        weighed = self._arrival.weigh(comparison, chances, speakers, likeliest in self._absent)
        # A borrowed radio can put its owner first. The voice is then neither that one's nor new.
        rivals = chances * (np.arange(len(chances)) != chances.argmax())
        another = max(0, 1 - weighed.sum()) * rivals.max() / (rivals.sum() + _UNLISTED)
        options = special.expit(special.logit(np.append(weighed, another)) / self._temperature)
        choices = likeliest, None, speakers[int(rivals.argmax())]
        return Assignment(choices[int(options.argmax())], float(options.max()))

    def add(self, speaker: str, turn: EmbeddedTurn) -> None:
        self._absent.pop(speaker, None)
        if self._young is not None:
            self._young.append((turn, speaker))
            if len(self._young) >= 2 * self._adapted_to or not self._speakers:
                self._adapt([each for each, _ in self._young], [id for _, id in self._young])
                return
        turn = self._telling(turn)
        row = self._tally_of(turn)
        if speaker not in self._speakers:
            self._append(speaker, np.zeros_like(row))
        place = self._speakers.index(speaker)
        self._tallies[place] += row[0]
        if turn.radio_id is not None:
            self._note_radio(turn, speaker, place, self._count)
        self._recent.append((turn.moment, speaker))
        self._count += 1

    def add_absent(self, speaker: str, voiceprint: Voiceprint) -> None:
        self._absent[speaker] = voiceprint
        self._append(speaker, self._tally([voiceprint]))

    def _append(self, speaker: str, tally: Floats) -> None:
        self._speakers.append(speaker)
        self._tallies = np.vstack([self._tallies, tally])
        self._radio_pairs = np.append(self._radio_pairs, np.float32(0))

    def rename(self, names: Mapping[str, str | None]) -> None:
        """Give speakers other ids or, with None, drop them."""
        if not names or not self._speakers:
            return

        def renamed(spoken: Sequence[tuple[_Spoken, str]]) -> list[tuple[_Spoken, str]]:
            return [(turn, name) for turn, old in spoken if (name := names.get(old, old))]

        kept = np.array([names.get(old, old) is not None for old in self._speakers])
        self._tallies, self._radio_pairs = self._tallies[kept], self._radio_pairs[kept]
        self._speakers = [name for old in self._speakers if (name := names.get(old, old))]
        self._absent = {name: each for old, each in self._absent.items() if (name := names.get(old, old))}
        self._recent = deque(renamed(self._recent), REACH)
        self._young = None if self._young is None else renamed(self._young)
        for id, radio in list(self._radios.items()):
            radio.users = Counter(
                {name: n for old, n in radio.users.items() if (name := names.get(old, old))}
            )
            radio.last = renamed(radio.last)
            if not radio.users:
                del self._radios[id]

    def same_voice(self, these: Sequence[Voiceprint], those: Sequence[Voiceprint]) -> Floats:
        """Log likelihood ratios of one voice to two, for all pairs of pooled voiceprints."""
        return self._plda.same_voice(self.adaptation, these, those)

    def _telling(self, turn: EmbeddedTurn) -> EmbeddedTurn:
        return turn if self._heeds_ids or turn.radio_id is None else turn._replace(radio_id=None)

    def _contacts(self, turn: EmbeddedTurn) -> Contacts:
        before, pairs = list(self._recent), np.zeros((1, len(self._speakers)), np.float32)
        if radio := self._radios.get(turn.radio_id or ""):
            before = radio.last * (radio.position < self._count - REACH) + before
            for speaker, uses in radio.users.items():
                pairs[0, self._speakers.index(speaker)] = uses
        turns = [*(each for each, _ in before), turn.moment]
        earlier, later, kinds = find_links(turns, radio_numbers(turns))
        own = later == len(before)
        clusters = np.array([self._speakers.index(before[place][1]) for place in earlier[own]], int)
        return Contacts(np.zeros_like(clusters), clusters, kinds[own], pairs)

    def _note_radio(self, turn: EmbeddedTurn, speaker: str, row: int, position: int) -> Radio:
        radio = self._radios[turn.radio_id or ""]
        self._radio_pairs[row] += 2 * radio.users[speaker] + 1
        radio.users[speaker] += 1
        radio.last, radio.position = [(turn.moment, speaker)], position
        return radio

    def _tally_of(self, turn: EmbeddedTurn) -> Floats:
        """A turn is matched and then added, and projected only once."""
        if not self._latest or self._latest[0] is not turn:
            row = self._tally([turn.voiceprint])
            row[0, Column.POSITION], row[0, Column.HAS_RADIO] = self._count, turn.radio_id is not None
            if radio := self._radios.get(turn.radio_id or ""):
                row[0, Column.RADIO_LIKENESS : Column.RADIO_USES + 1] = radio.trust
            self._latest = turn, row
        return self._latest[1]

    def _tally(self, voiceprints: Sequence[Voiceprint]) -> Floats:
        return tally(self._plda, self.adaptation, voiceprints, self._plda.stats(voiceprints))
