"""Samples to frames: mel cepstra as python_speech_features defines them, and pitch."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import python_speech_features
from numpy.typing import NDArray
from scipy import fft, ndimage

from streamclust.arrays import Floats, Samples, row_sums
from streamclust.audio.limits import SAMPLE_RATE

HOP = 80  # samples: 10 ms
FRAMES_PER_SECOND = SAMPLE_RATE // HOP
_SILENCE = 1e-12  # power of about a tenth of a 16-bit step; it keeps the logarithm of zeros finite
_PITCH_WINDOW = 400  # samples: three periods of a low voice
_PITCH_FFT = 512
_NARROWBAND_HZ = fft.rfftfreq(_PITCH_FFT, 1 / SAMPLE_RATE)
FINE_BANDS = 64
_FINE_RANGE_HZ = (150.0, 3650.0)
_PITCH_BINS = slice(4, 116)  # 60 to 1,800 Hz, where harmonics stand clear of noise
_PITCHES = np.geomspace(60, 420, 96)  # Hz
_LOG_PITCHES = np.log(_PITCHES).astype(np.float32)


@dataclass(frozen=True)
class FrontEnd:
    """Stored with a model, whose other parts mean nothing under other settings."""

    window_samples: int = 200  # 25 ms, Hamming
    fft_size: int = 256
    filters: int = 32
    low_hz: float = 100.0
    high_hz: float = 3800.0
    cepstra: int = 20  # log energy in place of c0, then 19 MFCC
    preemphasis: float = 0.97
    delta_frames: int = 2


@dataclass(frozen=True)
class Frames:
    """One row for each 10 ms."""

    cepstra: Floats
    log_mel: Floats
    tonality: Floats  # log share of the power that lies in the strongest bin
    log_pitch: Floats  # natural logarithm of Hz; arbitrary where there is no periodicity
    periodicity: Floats
    narrowband: Floats  # magnitude spectrum, over a window long enough to resolve harmonics


def analyse(samples: Samples, front_end: FrontEnd) -> Frames:
    """Frame i starts at sample i * HOP; there is one for each whole HOP, and there must be one."""
    samples = samples.astype(np.float32, copy=False)
    window, filter_bank, cosines = _mel_transform(front_end)
    power = np.abs(spectra(emphasised(samples, front_end), window, front_end.fft_size)) ** 2
    power /= front_end.fft_size
    log_mel = np.log(power @ filter_bank + _SILENCE)
    cepstra = log_mel @ cosines
    cepstra[:, 0] = np.log(row_sums(power) + _SILENCE)
    tonality = np.log(power.max(axis=1) + _SILENCE) - cepstra[:, 0]
    early = (_PITCH_WINDOW - len(window)) // 2
    narrowband = np.abs(spectra(samples, _pitch_transform()[0], _PITCH_FFT, early=early))
    return Frames(cepstra, log_mel, tonality, *_pitch(narrowband), narrowband)


def without_offset(samples: Samples) -> Samples:
    """Remove DC and rumble by a moving average, which needs no more than 50 ms of context."""
    return samples - ndimage.uniform_filter1d(samples, 801)


def deltas(rows: Floats, reach: int) -> Floats:
    """The slope of each column over `reach` frames either side."""
    steps = np.arange(-reach, reach + 1)
    return ndimage.correlate1d(rows, steps / (steps @ steps), axis=0, mode="nearest")


def change(rows: Floats, reach: int) -> Floats:
    """From `reach` frames before each to as many after it. The end frames stand for those beyond."""
    padded = np.concatenate([*[rows[:1]] * reach, rows, *[rows[-1:]] * reach])
    return padded[2 * reach :] - padded[: -2 * reach]


def emphasised(samples: Samples, front_end: FrontEnd) -> Samples:
    return np.concatenate([samples[:1], samples[1:] - np.float32(front_end.preemphasis) * samples[:-1]])


def spectra(
    samples: Samples, window: Floats, fft_size: int, hop: int = HOP, early: int = 0
) -> NDArray[np.complexfloating[Any, Any]]:
    """One for each whole `hop`, of a frame that starts `early` samples before it."""
    padded, taper = np.zeros(early + len(samples) + fft_size, np.float32), np.zeros(fft_size, window.dtype)
    padded[early:-fft_size], taper[: len(window)] = samples, window
    frames = np.ndarray((len(samples) // hop, fft_size), np.float32, padded, strides=(4 * hop, 4))
    return fft.rfft(frames * taper)


def _pitch(narrowband: Floats) -> tuple[Floats, Floats]:
    """Match the spectrum's ripple to harmonic combs, which works when a radio has cut the fundamental."""
    loudness = np.sqrt(narrowband[:, _PITCH_BINS])
    match = loudness @ _pitch_transform()[1] / (row_sums(loudness)[:, None] + 1e-6)
    match = np.concatenate([match[:1], match, match[-1:]])
    match = match[:-2] + match[1:-1] + match[2:]
    best = match.argmax(axis=1)
    return _LOG_PITCHES[best], match[np.arange(len(best)), best] / 3


def fine_band_edges() -> Floats:
    """In hertz, evenly spaced in mel. Each but the first and last is also the middle of a band."""
    low, high = _FINE_RANGE_HZ
    return np.geomspace(low + 700, high + 700, FINE_BANDS + 2) - 700


@cache
def fine_filter_bank(warp: float = 1.0) -> Floats:
    """Mel triangles over narrowband power, tilted up 3 dB an octave. A warp hears another vocal tract."""
    edges = warp * fine_band_edges()
    triangles = [np.interp(_NARROWBAND_HZ, edges[band : band + 3], [0, 1, 0]) for band in range(FINE_BANDS)]
    return np.array((triangles * _NARROWBAND_HZ / 1000).T, np.float32, order="C")


@cache
def _mel_transform(front_end: FrontEnd) -> tuple[Floats, Floats, Floats]:
    filter_bank = python_speech_features.get_filterbanks(
        front_end.filters, front_end.fft_size, SAMPLE_RATE, front_end.low_hz, front_end.high_hz
    )
    cosines = fft.dct(np.eye(front_end.filters), norm="ortho")[:, : front_end.cepstra]
    window = np.hamming(front_end.window_samples)
    return window.astype(np.float32), filter_bank.T.astype(np.float32), cosines.astype(np.float32)


@cache
def _pitch_transform() -> tuple[Floats, Floats]:
    hertz = _NARROWBAND_HZ[_PITCH_BINS]
    identity = np.eye(len(hertz))
    ripple = identity - ndimage.gaussian_filter1d(identity, 9, axis=0).T
    # Twice the period fits the harmonics as well as the period does, so the comb leans to higher pitches.
    combs = np.cos(2 * np.pi * hertz[:, None] / _PITCHES) * (_PITCHES / 150) ** 0.15
    combs *= np.minimum(1, np.sqrt(700 / hertz))[:, None]
    return np.hanning(_PITCH_WINDOW).astype(np.float32), (ripple @ combs).astype(np.float32)
