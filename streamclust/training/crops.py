"""The speech that the network's crops are cut from, as spectra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats, Indices
from streamclust.audio.features import FrontEnd, analyse, fine_filter_bank, without_offset
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.speech import SpeechDetector
from streamclust.embedding.tdnn import STRIDE
from streamclust.training.corpus import Corpus, Speech
from streamclust.training.simulation import System, Take, Traffic, Voice
from streamclust.training.workers import Workers

WARPS = (1.0, 0.91, 1.09)  # of the filter bank: each makes another voice of a speaker
_PIECE_SECONDS = 4
_PIECES_PER_SYSTEM = 60
_FEWEST_FRAMES = 15
_AS_IS_WEIGHT = 0.5  # against all the copies of a clean piece together


@dataclass(frozen=True, eq=False)
class Crops:
    """The speech frames of many pieces, end to end."""

    bands: Floats  # (warps, frames, FINE_BANDS): log power, float16
    starts: Indices  # one for each piece, as are the rest
    lengths: Indices
    speakers: Indices
    odds: Floats  # of being drawn, cumulative

    @property
    def voices(self) -> int:
        return len(WARPS) * (int(self.speakers.max()) + 1)

    @classmethod
    def gather(
        cls,
        speech: Speech,
        front_end: FrontEnd,
        detector: SpeechDetector,
        passes: int,
        rng: Generator,
        workers: Workers,
    ) -> Self:
        """All speech as it is, and the clean speech `passes` more times through simulated radios."""
        plan = [(speech.as_is, False), (speech.clean, False), *[(speech.clean, True)] * passes]
        numbers = {name: number for number, name in enumerate(speech.speakers)}
        pieces, speakers, weights = [], [], []
        for corpus, simulated in plan:
            traffic = list(_traffic(corpus, simulated, rng))
            work = partial(_bands, front_end, detector)
            for heard in workers.map("Preparing speech for the network", work, traffic, len(traffic)):
                pieces += [bands for _, bands in heard]
                speakers += [numbers[name] for name, _ in heard]
                weights += [_AS_IS_WEIGHT * (passes + 1) if corpus is speech.as_is else 1.0] * len(heard)
        lengths = np.array([each.shape[1] for each in pieces])
        # Those who say much are drawn more often, but far from in proportion.
        odds = lengths * np.array(weights) / np.bincount(speakers, lengths)[speakers] ** 0.4
        starts = np.cumsum(lengths) - lengths
        return cls(np.hstack(pieces), starts, lengths, np.array(speakers), np.cumsum(odds / odds.sum()))


def _traffic(corpus: Corpus, simulated: bool, rng: Generator) -> Iterator[Traffic]:
    takes = []
    for name, recordings in corpus.items():
        joined = np.concatenate([recordings[index] for index in rng.permutation(len(recordings))])
        count = max(1, round(len(joined) / (_PIECE_SECONDS * SAMPLE_RATE)))
        takes += [Take(Voice(name), [piece]) for piece in np.array_split(joined, count)]
    order = rng.permutation(len(takes))
    for start in range(0, len(takes), _PIECES_PER_SYSTEM):
        system = System.draw(rng, clean_share=0) if simulated else System()
        chosen = [takes[index] for index in order[start : start + _PIECES_PER_SYSTEM]]
        yield Traffic(system, chosen, int(rng.integers(2**32)))


def _bands(front_end: FrontEnd, detector: SpeechDetector, traffic: Traffic) -> Sequence[tuple[str, Floats]]:
    banks, heard = np.array([fine_filter_bank(warp) for warp in WARPS]), []
    for take, (transmission,) in zip(traffic.takes, traffic.transmit(), strict=True):
        frames = analyse(without_offset(transmission.samples.astype(np.float32)), front_end)
        power = frames.narrowband[detector.detect(frames)][::STRIDE] ** 2
        if len(power) >= _FEWEST_FRAMES:
            bands = power @ banks
            heard.append((take.voice.speaker, np.log(bands / bands.mean() + 1e-8).astype(np.float16)))
    return heard
