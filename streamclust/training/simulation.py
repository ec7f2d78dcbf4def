"""Simulated radio systems, each carrying short transmissions of many voices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.training.channel import Radio, Transmission, untouched
from streamclust.training.codecs import Codec, available_codecs
from streamclust.training.corpus import Corpus, Speech
from streamclust.training.recipe import Recipe
from streamclust.training.site import Site

# Played faster or slower, a person has another pitch and vocal tract, and counts as another voice.
SPEED_PERCENTS = (100, 90, 110)
_CLEAN_SHARE = 0.14
_CODED_SHARE = 0.6
_LENGTH_SCALE = 1.4  # seconds, of the gamma distribution of a turn's length
_CURT_SCALE = 0.35  # likewise, on a talkgroup where nobody says more than a few words
_CURT_SHARE = 0.1
_DISPATCHER_TURNS = (80, 320)
_SITE_EVERY = 7  # talkgroups
_FLEET_SHARE = 0.5
_TAKE_PIECES = 6
_MOST_TAKES = 16  # of one voice
_VOICES_PER_SYSTEM = 40
_TALKGROUP_SHAPES = ((10, 70), (25, 40), (60, 40), (16, 60), (35, 15))  # people, and the most turns of one


class Voice(NamedTuple):
    speaker: str
    speed_percent: int = 100


class Take(NamedTuple):
    """What one voice says on one radio."""

    voice: Voice
    pieces: list[Samples]


@dataclass(frozen=True)
class System:
    """What all the radios of a talkgroup share. With no band, speech passes untouched."""

    band_hz: tuple[float, float] | None = None
    harshness: float = 0.0
    codec: Codec | None = None
    noise: str | None = None  # when everyone stands in the same noise
    microphone: Radio | None = None  # when everyone speaks into the same one
    fleet: Radio | None = None  # when all radios are of one make, and differ only in colouring
    site: Site | None = None

    @classmethod
    def draw(cls, rng: Generator) -> "System":
        if rng.random() < _CLEAN_SHARE:
            return cls()
        wide = rng.random() < 0.15
        band = (rng.uniform(50, 150), 3900.0) if wide else (rng.uniform(180, 420), rng.uniform(2900, 3750))
        codecs = available_codecs()
        shares = np.array(list(codecs.values()))
        codec = list(codecs)[rng.choice(len(codecs), p=shares / shares.sum())]
        noise = Radio.draw(rng).noise if rng.random() < 0.5 else None
        return cls(band, rng.beta(2, 2), codec if rng.random() < _CODED_SHARE else None, noise)

    @classmethod
    def room(cls, rng: Generator) -> "System":
        """People around one microphone, where nothing but the voice tells them apart."""
        band = rng.uniform(50, 200), 3900.0
        microphone = replace(Radio.draw(rng, band, 0.1), beeps=0, squelch_tails=0, dropouts=0, clip_level=20)
        echo = replace(microphone, echo_seconds=rng.uniform(0.15, 0.7), echo_level=rng.uniform(0.3, 1.4))
        return cls(band, microphone=echo)


@dataclass(frozen=True)
class Traffic:
    system: System
    takes: list[Take]
    seed: int

    def transmit(self) -> list[list[Transmission]]:
        """What is heard of each piece of each take."""
        rng = np.random.default_rng(self.seed)
        crowd = np.concatenate([take.pieces[0] for take in self.takes[:40]], dtype=np.float32)
        heard = [self._transmit(take, rng, crowd) for take in self.takes]
        if not self.system.codec:
            return heard
        coded = iter(self.system.codec.transcode([each.samples for take in heard for each in take]))
        return [[each._replace(samples=next(coded)) for each in take] for take in heard]

    def _transmit(self, take: Take, rng: Generator, crowd: Samples) -> list[Transmission]:
        speed = take.voice.speed_percent
        pieces = [signal.resample_poly(piece.astype(np.float32), 100, speed) for piece in take.pieces]
        if not self.system.band_hz:
            return [untouched(piece) for piece in pieces]
        if self.system.site:
            pieces = [self.system.site.surround(piece, rng) for piece in pieces]
        radio = self.system.microphone or Radio.draw(rng, self.system.band_hz, self.system.harshness)
        if self.system.fleet:
            radio = replace(self.system.fleet, colour_db=radio.colour_db)
        radio = replace(radio, noise=self.system.noise or radio.noise)
        return [radio.transmit(piece, rng, crowd) for piece in pieces]


def cut_pieces(
    recordings: Sequence[Samples], count: int, rng: Generator, scale: float = _LENGTH_SCALE
) -> list[Samples]:
    """Up to `count` pieces that do not overlap, as long as push-to-talk turns are: mostly 1 to 4 s."""
    pieces = []
    for recording in recordings:
        start = 0
        while len(recording) - start >= SAMPLE_RATE // 2:
            end = start + int((0.5 + rng.gamma(1.4, scale)) * SAMPLE_RATE)
            pieces.append(recording[start:end])
            start = end
    return [pieces[index] for index in rng.permutation(len(pieces))[:count]]


def voices_of(corpus: Corpus) -> list[Voice]:
    return [Voice(name, speed) for speed in SPEED_PERCENTS for name in corpus]


def training_traffic(speech: Speech, recipe: Recipe, rng: Generator) -> tuple[Iterator[Traffic], int]:
    """About `recipe.takes` on random systems, and one of each as-is voice; and the count of systems."""
    plan: list[tuple[Corpus, list[Voice]]] = []
    for source in (speech.clean, speech.as_is):
        voices = voices_of(source)
        if not voices:
            continue
        rounds = 1 if source is speech.as_is else np.clip(round(recipe.takes / len(voices)), 1, _MOST_TAKES)
        for _ in range(rounds):
            groups = np.array_split(rng.permutation(len(voices)), len(voices) // _VOICES_PER_SYSTEM + 1)
            plan += [(source, [voices[index] for index in group]) for group in groups]
    # A few speakers give all that they have; of many, a little each is plenty.
    as_is_pieces = max(recipe.as_is_pieces, recipe.takes // max(1, len(speech.as_is) * len(SPEED_PERCENTS)))

    def traffic(source: Corpus, voices: list[Voice]) -> Traffic:
        system, pieces = (
            (System(), as_is_pieces) if source is speech.as_is else (System.draw(rng), _TAKE_PIECES)
        )
        takes = [Take(voice, cut_pieces(source[voice.speaker], pieces, rng)) for voice in voices]
        return Traffic(system, takes, int(rng.integers(2**32)))

    return (traffic(*entry) for entry in plan), len(plan)


def calibration_traffic(speech: Speech, systems: int, rng: Generator) -> Iterator[Traffic]:
    """Talkgroups of all sizes, in which some voices say much and some little. The last few are rooms."""
    for number in range(systems):
        in_room = number >= systems - systems // 11
        recorded = bool(speech.as_is) and (not speech.clean or (number % 8 == 0 and not in_room))
        source = speech.as_is if recorded else speech.clean
        people, most_turns = _TALKGROUP_SHAPES[number % len(_TALKGROUP_SHAPES)]
        takes, scale = [], _CURT_SCALE if rng.random() < _CURT_SHARE else _LENGTH_SCALE
        for place, name in enumerate(rng.permutation(sorted(source))[:people]):
            voice = Voice(str(name), int(rng.choice((100, *SPEED_PERCENTS))))
            recordings = source[name] if rng.random() < 0.6 else [max(source[name], key=len)]
            pieces = cut_pieces(recordings, int(most_turns ** rng.uniform(0.25, 1)), rng, scale)
            if place == 0 and number % 3 == 0:
                pieces = _dispatcher(source[name], rng, scale)
            on_second_radio = len(pieces) // 3 * (rng.random() < 0.08)
            takes += [
                Take(voice, part) for part in (pieces[on_second_radio:], pieces[:on_second_radio]) if part
            ]
        system = System() if recorded else System.room(rng) if in_room else System.draw(rng)
        if system.band_hz and not in_room and rng.random() < _FLEET_SHARE:
            system = replace(system, fleet=Radio.draw(rng, system.band_hz, system.harshness))
        if system.band_hz and number % _SITE_EVERY == 2:
            system = replace(system, harshness=system.harshness / 2, site=Site.draw(rng))
        yield Traffic(system, takes, int(rng.integers(2**32)))


def _dispatcher(recordings: Sequence[Samples], rng: Generator, scale: float) -> list[Samples]:
    """More turns than the speech holds, cut from it several times over: dispatchers repeat themselves too."""
    count = int(rng.integers(*_DISPATCHER_TURNS))
    passes = [
        cut_pieces([each[rng.integers(SAMPLE_RATE) :] for each in recordings], count, rng, scale)
        for _ in range(4)
    ]
    return [piece for pieces in passes for piece in pieces][:count]
