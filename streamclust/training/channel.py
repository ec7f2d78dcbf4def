"""What a radio does to a voice, from the speaker's surroundings to the receiver's squelch."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage, signal

from streamclust.arrays import Flags, Floats, Samples
from streamclust.audio.features import HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.training.noise import NOISES, broadband, tones, wander

BABBLE = "babble"
_SUPPRESSOR_FRAME = 256  # samples
_NOISE_SHARES = {"broadband": 8, "engine": 3, "siren": 1, "wind": 1, "crackle": 1, "hum": 1, BABBLE: 2}


class Transmission(NamedTuple):
    samples: Samples
    speech: Flags  # for each HOP of samples: whether the speaker can be heard in it


@dataclass(frozen=True)
class Radio:
    """One person's radio and surroundings. Each key-up varies a little around them."""

    colour_db: tuple[float, ...] = (0.0, 0.0)  # gains, evenly spaced from 0 Hz to half the rate
    band_hz: tuple[float, float] = (300.0, 3400.0)
    noise: str = "broadband"
    snr_db: float = 22.0
    clip_level: float = 4.0  # times the voice's RMS
    gain_control: float = 0.0  # 0 leaves the level alone, 1 flattens it
    echo_seconds: float = 0.0  # time to fall by 60 dB
    dropouts: float = 0.0  # share of the audio lost
    beeps: float = 0.0  # share of key-ups with signalling tones
    squelch_tails: float = 0.3  # share of key-ups
    echo_level: float = 0.6  # the most, against the direct sound
    suppression_db: float = 0.0  # how far its noise suppressor turns down what it takes for noise
    squelch_tone_hz: float = 0.0  # CTCSS that the recorder leaves in the audio

    @classmethod
    def draw(cls, rng: Generator, band_hz: tuple[float, float] = band_hz, harshness: float = 0.5) -> Self:
        """A random radio. `harshness` runs from 0, a quiet desk, to 1, a fireground."""

        def sometimes(share: float, low: float, high: float) -> float:
            return rng.uniform(low, high) if rng.random() < share * 2 * harshness else 0.0

        shares = np.array(list(_NOISE_SHARES.values()))
        return cls(
            colour_db=tuple(rng.normal(0, rng.uniform(1, 4.5), rng.integers(4, 13))),
            band_hz=band_hz,
            noise=str(rng.choice(list(_NOISE_SHARES), p=shares / shares.sum())),
            snr_db=rng.normal(32 - 20 * harshness, 4),
            clip_level=float(np.exp(rng.normal(1.8 - harshness, 0.4))),
            gain_control=sometimes(0.2, 0.2, 0.7),
            echo_seconds=sometimes(0.2, 0.08, 0.6),
            dropouts=sometimes(0.1, 0.01, 0.08),
            beeps=rng.choice([0, 0.1, 1], p=[0.6, 0.25, 0.15]),
            squelch_tails=rng.choice([0, 0.3, 1], p=[0.5, 0.35, 0.15]),
            suppression_db=rng.uniform(10, 35) if rng.random() < 0.3 else 0.0,
        )

    def transmit(self, speech: Samples, rng: Generator, crowd: Samples | None = None) -> Transmission:
        """One key-up. `crowd` is other people's speech, for a radio whose noise is babble."""
        lead, trail = (HOP * int(rng.exponential(25)) * (rng.random() < 0.3) for _ in range(2))
        dry = np.pad(speech[: len(speech) // HOP * HOP], (lead, trail))
        voice = self._colour(dry, rng)
        voice /= np.sqrt(np.sum(voice**2) / len(speech)) + 1e-9
        noise = self._background(len(voice), rng, crowd)
        heard = self._band_limit(self._limit(self._suppress(voice + noise, noise), rng))
        if self.squelch_tone_hz:
            phase = 2 * np.pi * (self.squelch_tone_hz * np.arange(len(heard)) / SAMPLE_RATE + rng.random())
            heard += np.sin(phase) * heard.std() * 10 ** (-rng.uniform(8, 25) / 20)
        audible = audible_hops(voice) & (hop_power(voice) > 0.5 * hop_power(noise))
        lost = np.repeat(rng.random(len(audible) // 4 + 1) < self.dropouts, 4)[: len(audible)]
        heard[np.repeat(lost, HOP)] = 0
        return self._add_signalling(Transmission(heard, audible & ~lost), rng)

    def _colour(self, speech: Samples, rng: Generator) -> Samples:
        size = fft.next_fast_len(len(speech) + int((self.echo_seconds + 0.02) * SAMPLE_RATE), real=True)
        place = np.linspace(0, 1, size // 2 + 1)
        # The mouth is never at quite the same angle to the microphone.
        jitter_db = rng.normal(0, rng.uniform(0.3, 2.2), rng.integers(3, 11))
        gain_db = sum(np.interp(place, np.linspace(0, 1, len(db)), db) for db in (self.colour_db, jitter_db))
        spectrum = fft.rfft(speech, size) * np.exp(gain_db * np.log(10) / 20)
        if self.echo_seconds:
            decay = np.logspace(0, -3, int(self.echo_seconds * SAMPLE_RATE))
            room = rng.standard_normal(len(decay)) * decay
            spectrum *= 1 + rng.uniform(0.1, self.echo_level) * fft.rfft(room / np.linalg.norm(room), size)
        return fft.irfft(spectrum, size)[: len(speech)]

    def _background(self, count: int, rng: Generator, crowd: Samples | None) -> Samples:
        if self.noise == BABBLE and crowd is not None:
            noise: Samples = sum(
                np.take(crowd, rng.integers(len(crowd)) + np.arange(count), mode="wrap") for _ in range(4)
            ) + np.zeros(count)
        else:
            noise = NOISES.get(self.noise, broadband)(count, rng)
        noise = noise / (noise.std() + 1e-9)
        if self.noise != "broadband":
            noise += rng.uniform(0.05, 0.6) * broadband(count, rng)
        fading = np.exp(rng.uniform(0, 0.25) * wander(count, rng, 3))
        background: Samples = noise * fading * 10 ** (-max(rng.normal(self.snr_db, 5), 2) / 20)
        return background

    def _suppress(self, sound: Samples, noise: Samples) -> Samples:
        """Spectral subtraction. It leaves near silence between words, and eats the weak parts of them."""
        if not self.suppression_db:
            return sound
        spectra = signal.stft(sound, nperseg=_SUPPRESSOR_FRAME)[2]
        usual = np.mean(np.abs(signal.stft(noise, nperseg=_SUPPRESSOR_FRAME)[2]) ** 2, axis=1, keepdims=True)
        power = ndimage.uniform_filter(np.abs(spectra) ** 2, 3)
        gain = np.maximum(1 - 2 * usual / (np.abs(power) + 1e-12), 10 ** (-self.suppression_db / 20))
        quiet: Samples = signal.istft(spectra * gain)[1][: len(sound)]
        return quiet

    def _limit(self, sound: Samples, rng: Generator) -> Samples:
        if self.gain_control:
            power = ndimage.uniform_filter1d(sound**2, SAMPLE_RATE // 5)
            sound = sound * (np.abs(power) + 0.02) ** (-self.gain_control / 2)
        level = self.clip_level * rng.lognormal(0, 0.25)
        limited: Samples = np.tanh(sound / level) * level if rng.random() < 0.6 else sound.clip(-level, level)
        return limited

    def _band_limit(self, sound: Samples) -> Samples:
        size = fft.next_fast_len(len(sound) + HOP, real=True)
        hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE) + 1
        low, high = self.band_hz
        gain = ((1 + (low / hertz) ** 8) * (1 + (hertz / high) ** 32)) ** -0.5
        return fft.irfft(fft.rfft(sound, size) * gain, size)[: len(sound)]

    def _add_signalling(self, heard: Transmission, rng: Generator) -> Transmission:
        def aside(sound: Samples) -> Transmission:
            hops = len(sound) // HOP
            return Transmission(sound[: hops * HOP] * rng.lognormal(0, 0.9), np.zeros(hops, bool))

        parts = [heard]
        if rng.random() < self.beeps:
            beep = tones(rng, np.exp(rng.uniform(np.log(0.06), np.log(1.2))))
            beep += broadband(len(beep), rng) * 10 ** (-rng.uniform(10, 60) / 20)
            parts.insert(rng.integers(2), aside(beep))
        if rng.random() < self.squelch_tails:
            parts.append(aside(broadband(int(rng.uniform(0.04, 0.35) * SAMPLE_RATE), rng)))
        samples = np.concatenate([part.samples for part in parts])
        samples *= rng.uniform(0.1, 0.9) / (np.abs(samples).max() + 1e-9)
        return Transmission(samples.astype(np.float32), np.concatenate([part.speech for part in parts]))


def hop_power(sound: Samples) -> Floats:
    """Mean square over 30 ms around each whole HOP."""
    hops = sound[: len(sound) // HOP * HOP].reshape(-1, HOP)
    return ndimage.uniform_filter1d(np.mean(hops**2, axis=1), 3)


def audible_hops(speech: Samples) -> Flags:
    """Where a recording that holds nothing but speech is within 32 dB of its loud parts."""
    power = hop_power(speech)
    audible: Flags = power > np.quantile(power, 0.97) * 10**-3.2
    return audible


def untouched(speech: Samples) -> Transmission:
    whole = speech[: len(speech) // HOP * HOP]
    return Transmission(whole * 0.5 / (np.abs(whole).max() + 1e-9), audible_hops(whole))
