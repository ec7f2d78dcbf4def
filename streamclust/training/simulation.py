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
# The median length of a turn in seconds, and the spread of its logarithm.
_READING, _TALK, _DISPATCH, _CURT = (5.0, 0.7), (2.1, 0.6), (1.35, 0.8), (0.8, 0.4)
_LENGTH_SHARES = {_TALK: 0.33, _DISPATCH: 0.62, _CURT: 0.05}
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.35, 12.0
_DISPATCHERS = 2  # in a talkgroup
_DISPATCHER_TURNS = (40, 200)
_OTHER_ROUTE_SHARE = 0.08  # of voices, that have a minority of their turns on another radio
_SQUELCH_TONE_SHARE = 0.06  # of talkgroups
_SITE_EVERY = 9  # talkgroups
_FLEET_SHARE = 0.5
_TAKE_PIECES = 6
_MOST_TAKES = 16  # of one voice
_VOICES_PER_SYSTEM = 40
_TALKGROUP_SHAPES = ((12, 60), (25, 35), (60, 25), (40, 30), (40, 12))  # people, and the most turns of one


class Voice(NamedTuple):
    speaker: str
    speed_percent: int = 100


class Take(NamedTuple):
    """What one voice says on one radio."""

    voice: Voice
    pieces: list[Samples]
    own_radio: bool = False  # not of the fleet's make: a console, a phone patch or a borrowed handset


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
    squelch_tone_hz: float = 0.0  # on about half the radios

    @classmethod
    def draw(cls, rng: Generator, clean_share: float = _CLEAN_SHARE) -> "System":
        if rng.random() < clean_share:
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
        if self.system.fleet and not take.own_radio:
            radio = replace(
                self.system.fleet, colour_db=tuple(rng.uniform(0.2, 1) * np.array(radio.colour_db))
            )
        tone_hz = self.system.squelch_tone_hz * (rng.random() < 0.5)
        radio = replace(radio, noise=self.system.noise or radio.noise, squelch_tone_hz=tone_hz)
        return [radio.transmit(piece, rng, crowd) for piece in pieces]


def cut_pieces(
    recordings: Sequence[Samples], count: int, rng: Generator, lengths: tuple[float, float] = _TALK
) -> list[Samples]:
    """Up to `count` pieces that do not overlap, as long as push-to-talk turns are."""
    pieces = []
    for recording in recordings:
        start = 0
        while len(recording) - start >= SAMPLE_RATE // 2:
            seconds = np.clip(lengths[0] * rng.lognormal(0, lengths[1]), _SHORTEST_SECONDS, _LONGEST_SECONDS)
            end = start + int(seconds * SAMPLE_RATE)
            pieces.append(recording[start:end])
            start = end
    return [pieces[index] for index in rng.permutation(len(pieces))[:count]]


def training_traffic(speech: Speech, recipe: Recipe, rng: Generator) -> tuple[Iterator[Traffic], int]:
    """About `recipe.takes` on random systems, and one of each as-is voice; and the count of systems."""
    plan: list[tuple[Corpus, list[Voice]]] = []
    for source in (speech.clean, speech.as_is):
        # A voice must come on two radios or more to show what a radio does, so the talkative are chosen.
        names = sorted(source, key=lambda name: -sum(map(len, source[name])))
        most = max(_VOICES_PER_SYSTEM, recipe.takes // (2 * len(SPEED_PERCENTS)))
        voices = [Voice(name, speed) for speed in SPEED_PERCENTS for name in names[:most]]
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
        takes = [Take(voice, cut_pieces(source[voice.speaker], pieces, rng, _DISPATCH)) for voice in voices]
        return Traffic(system, takes, int(rng.integers(2**32)))

    return (traffic(*entry) for entry in plan), len(plan)


def calibration_traffic(speech: Speech, systems: int, rng: Generator) -> Iterator[Traffic]:
    """Talkgroups of all sizes, in which some voices say much and some little. The last few are rooms."""
    for number in range(systems):
        in_room = number >= systems - systems // 16
        recorded = bool(speech.as_is) and (not speech.clean or (number % 5 == 0 and not in_room))
        source = speech.as_is if recorded else speech.clean
        people, most_turns = _TALKGROUP_SHAPES[rng.integers(len(_TALKGROUP_SHAPES))]
        takes, lengths = (
            [],
            list(_LENGTH_SHARES)[rng.choice(len(_LENGTH_SHARES), p=[*_LENGTH_SHARES.values()])],
        )
        # One speed for all, or alike voices would be rarer than they are among real people.
        speed, other_days = int(rng.choice((100, *SPEED_PERCENTS))), rng.choice([0, 0, 0.3, 1])
        for place, name in enumerate(rng.permutation(sorted(source))[:people]):
            voice = Voice(str(name), speed)
            recordings = source[name] if rng.random() < other_days else [max(source[name], key=len)]
            pieces = cut_pieces(recordings, int(most_turns ** rng.uniform(0.4, 1)), rng, lengths)
            if dispatches := place < _DISPATCHERS:
                pieces = _dispatcher(recordings, rng, lengths)
            elsewhere = int(len(pieces) * rng.uniform(0.1, 0.4)) * (rng.random() < _OTHER_ROUTE_SHARE)
            takes.append(Take(voice, pieces[elsewhere:], own_radio=dispatches and rng.random() < 0.6))
            takes += [Take(voice, pieces[:elsewhere], own_radio=True)] * (elsewhere > 0)
        system = System() if recorded else System.room(rng) if in_room else System.draw(rng)
        if system.band_hz and not in_room and rng.random() < _FLEET_SHARE:
            system = replace(system, fleet=Radio.draw(rng, system.band_hz, system.harshness))
        if system.band_hz and number % _SITE_EVERY == 2:
            system = replace(system, harshness=system.harshness / 2, site=Site.draw(rng))
        if rng.random() < _SQUELCH_TONE_SHARE:
            system = replace(system, squelch_tone_hz=rng.uniform(67, 254))
        yield Traffic(system, [take for take in takes if take.pieces], int(rng.integers(2**32)))


def enrolment_traffic(speech: Speech, systems: int, rng: Generator) -> Iterator[Traffic]:
    """The same people on another day, as users enrol them: from clean recordings, or from other radios."""
    for number in range(systems):
        recorded = bool(speech.as_is) and (not speech.clean or number % 7 == 6)
        source, speed = speech.as_is if recorded else speech.clean, (100, *SPEED_PERCENTS)[number % 4]
        # Talkgroups mostly carry each speaker's longest recording.
        others = {name: sorted(each, key=len)[:-1] for name, each in source.items() if len(each) > 1}
        others = others if 2 * len(others) > len(source) else source
        system = System() if recorded else System.draw(rng, clean_share=0.5)
        lengths = _TALK if recorded or system.band_hz else _READING
        takes = [
            Take(Voice(name, speed), cut_pieces([each[rng.integers(len(each))]], _TAKE_PIECES, rng, lengths))
            for name, each in others.items()
        ]
        yield Traffic(system, [take for take in takes if take.pieces], int(rng.integers(2**32)))


def _dispatcher(recordings: Sequence[Samples], rng: Generator, lengths: tuple[float, float]) -> list[Samples]:
    """More turns than the speech holds, cut from it several times over: dispatchers repeat themselves too."""
    count = int(rng.integers(*_DISPATCHER_TURNS))
    passes = [
        cut_pieces([each[rng.integers(SAMPLE_RATE) :] for each in recordings], count, rng, lengths)
        for _ in range(2)
    ]
    return [piece for pieces in passes for piece in pieces][:count]
