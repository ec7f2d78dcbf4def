"""The speakers that a stream knows, ready to label a segment the moment it arrives."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from streamclust.arrays import Floats, quiet_products
from streamclust.clustering.labels import numbered
from streamclust.clustering.variational import CONCENTRATION
from streamclust.embedding.plda import Plda
from streamclust.embedding.space import Evidence, squashed
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.quality.judge import Judge

# A voice from the gallery was heard on another day: it counts for this much however long it spoke,
_ABSENT_WEIGHT = 10.0
# and all such voices together are as likely to speak next as a speaker with this many segments.
_ABSENT_SEGMENTS = 3.0


class Lineup:
    """The evidence on each speaker, in a space adapted to the window."""

    def __init__(
        self,
        plda: Plda,
        voiceprints: Sequence[Voiceprint],
        speakers: Sequence[str],
        absent: Mapping[str, Voiceprint] = MappingProxyType({}),
    ) -> None:
        """`absent` holds the pooled voiceprints of speakers who have no segment in the window."""
        self._plda, self._absent = plda, dict(absent)
        self._line_up(voiceprints, speakers)

    @quiet_products
    def _line_up(self, voiceprints: Sequence[Voiceprint], speakers: Sequence[str]) -> None:
        absent, labels, evidence = self._absent, numbered(speakers), self._plda.evidence(voiceprints)
        self._adaptation = self._plda.adapt(evidence, labels)
        present = self._adaptation.apply(evidence.grouped(labels) if len(labels) else evidence)
        away = self._project(list(absent.values()))
        trust = 1 / (1 + away.weights / _ABSENT_WEIGHT)
        self._latest: tuple[Voiceprint, Evidence] | None = None
        self._names = [*dict.fromkeys(speakers), *absent]
        self._sums = np.vstack([present.sums, away.sums * trust[:, None]])
        self._weights = np.concatenate([present.weights, away.weights * trust])
        self._sizes = np.concatenate([np.bincount(labels), np.zeros(len(absent))])

    def add(self, speaker: str, voiceprint: Voiceprint) -> None:
        if not self._adaptation.voices and not self._sizes.any() and speaker not in self._absent:
            self._line_up([voiceprint], [speaker])  # the first segment is the first news of the channel
            return
        segment = self._segment(voiceprint)
        if speaker not in self._names:
            self._names.append(speaker)
            self._sums = np.vstack([self._sums, np.zeros_like(segment.sums)])
            self._weights, self._sizes = np.append(self._weights, np.float32(0)), np.append(self._sizes, 0)
        row = self._names.index(speaker)
        self._sums[row] += segment.sums[0]
        self._weights[row] += segment.weights[0]
        self._sizes[row] += 1

    def drop(self, speaker: str) -> None:
        self._absent.pop(speaker, None)
        kept = np.array([name != speaker for name in self._names], bool)
        self._names = [name for name in self._names if name != speaker]
        self._sums, self._weights, self._sizes = self._sums[kept], self._weights[kept], self._sizes[kept]

    def likeliest(self, voiceprint: Voiceprint) -> tuple[str, Floats]:
        """The best match among at least one speaker, and the cues to whether it is right."""
        segment, sizes = self._segment(voiceprint), self._sizes
        ratios = self._adaptation.space.paired_ratios(segment, Evidence(self._sums, self._weights))
        prior = np.where(sizes > 0, sizes, min(1, _ABSENT_SEGMENTS / max(1, np.sum(sizes == 0))))
        odds = np.append(ratios + np.log(prior / CONCENTRATION), 0)
        best = int(odds[:-1].argmax())
        rivals = np.delete(odds, best)
        lead = [
            odds[best] - np.logaddexp.reduce(rivals),
            odds[best],
            ratios[best],
            rivals[:-1].max(initial=-20),
        ]
        # The fit that the speaker's own segments have, by the model.
        centre = self._sums[best] / (self._weights[best] + 1)
        usual = self._adaptation.space.paired_ratios(
            Evidence(centre * segment.weights[:, None], segment.weights),
            Evidence(self._sums[[best]], self._weights[[best]]),
        )
        present = max(1, int(np.sum(sizes > 0)))
        counts = [sizes[best] + 1, sizes.sum() + 1, present, np.sum(sizes == 1) + 1]
        scales = [segment.weights[0], self._weights[best]]
        cues = np.concatenate(
            [squashed(np.array([*lead, *usual])), np.log([*counts, *scales]), self._adaptation.cues]
        )
        return self._names[best], cues.astype(np.float32)

    def same_voice(self, these: Sequence[Voiceprint], those: Sequence[Voiceprint]) -> Floats:
        """Log likelihood ratios of one voice to two, for all pairs of pooled voiceprints."""
        return self._adaptation.space.voice_ratios(self._project(these), self._project(those))

    def _segment(self, voiceprint: Voiceprint) -> Evidence:
        """A segment is matched and then added, and projected only once."""
        if not self._latest or self._latest[0] is not voiceprint:
            self._latest = voiceprint, self._project([voiceprint])
        return self._latest[1]

    def _project(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        return self._adaptation.apply(self._plda.evidence(voiceprints))


class Roster(Lineup):
    def __init__(
        self,
        judge: Judge,
        voiceprints: Sequence[Voiceprint],
        speakers: Sequence[str],
        absent: Mapping[str, Voiceprint] = MappingProxyType({}),
    ) -> None:
        super().__init__(judge.plda, voiceprints, speakers, absent)
        self._arrival = judge.arrival

    def assign(self, voiceprint: Voiceprint) -> tuple[str | None, float]:
        """The speaker, or None for a new voice, and the probability that this is right."""
        if not self._names:
            return None, 1.0
        speaker, cues = self.likeliest(voiceprint)
        known, new = self._arrival(cues).tolist()
        return (speaker, known) if known >= new else (None, new)
