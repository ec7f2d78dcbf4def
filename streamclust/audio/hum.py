"""Steady tones taken out of speech: squelch tones and codes (CTCSS, DCS), mains hum and whistles.

A tone is a peak in the noise floor, which is found by minimum statistics. Its amplitude and phase are
tracked through the frames where speech leaves it in the clear, and it is subtracted. A notch filter
would ring at the ends of a turn, and would take the speech at that frequency too. A DCS code
is one word sent over and over, so it is predicted from the words around it. The data that
trunked analog systems send below the voice cannot be predicted, so its band is filtered out.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.linalg import lapack

from streamclust.arrays import Floats, Samples
from streamclust.audio.limits import SAMPLE_RATE

_Phasors: TypeAlias = NDArray[np.complexfloating[Any, Any]]

_WINDOW = 640  # samples: bins of 12.5 Hz part the harmonics of 50 Hz, and 80 ms fits between words
_HOP = _WINDOW // 4
_TAPER = (np.hanning(_WINDOW + 1)[:-1] * 4 / _WINDOW).astype(np.float32)  # a tone reads as its amplitude
_SHORTEST = 2400  # samples: for less than 0.3 s a vowel can be as steady as a tone
_FLOOR_FRAMES = 32  # frames overlap only as far as it takes to have this many
_PROMINENCE = 2.5  # of a peak over the floor beside it, in amplitude
_FAINTEST = (3e-3, 3e-4, 3e-4)  # of the whole amplitude, for each pass: -50 dB, then -70 dB for harmonics
_MAX_MISSES = 4  # peaks in a row that prove not to be tones
_WANDERS = (1e-5, 1e-4, 1e-3, 1e-2)  # RMS second differences of a track: from a crystal's to a generator's
_MIN_EVIDENCE = 35.0  # fall in log power, summed over frames; a frame gives at most 4.6
_DCS_WORD = 1369  # samples: 23 bits at 134.4 a second
_DCS_TAPER = (np.hanning(152) * 2 / 152).astype(np.float32)  # a ninth of a word: it passes no voice
_DCS_FAINTEST = 0.015  # of the whole amplitude; a fainter code does less harm than its removal
_DCS_REACH = 6  # words either side
_DATA_BINS = slice(2, 13)  # 25 to 150 Hz
_DATA_EDGE_HZ = (170, 270)
_DATA_FAINTEST = 0.06  # of the whole power
_TINY = 1e-20


def without_hum(samples: Samples) -> Samples:
    """Take out each tone or code that lasts through nearly all the samples. With none, return that array."""
    if len(samples) < _SHORTEST:
        return samples
    spectra, lowest = _spectra(samples), 0.0
    if _has_data(spectra) and not _has_dcs(samples):
        spectra = _spectra(samples := samples - 0.99 * _low_band(samples, _DATA_EDGE_HZ))
        lowest = _DATA_EDGE_HZ[1] * _WINDOW / SAMPLE_RATE
    for faintest in _FAINTEST:  # a strong tone hides its neighbours until it is gone
        before, misses = samples, 0
        for peak in (peak for peak in _floor_peaks(spectra, faintest) if peak > lowest):
            if (tone := _tone(samples, 2 * np.pi * peak / _WINDOW)) is not None:
                samples, misses = samples - tone, 0
            elif (misses := misses + 1) == _MAX_MISSES:
                break
        if samples is before:
            break
        spectra = _spectra(samples)
    return samples - _dcs(samples) if _has_dcs(samples) else samples


def _spectra(samples: Samples) -> Floats:
    hop = min(max(len(samples) // _FLOOR_FRAMES, _HOP), _WINDOW)
    return np.abs(fft.rfft(_frames(samples, hop) * _TAPER))


def _has_data(spectra: Floats) -> bool:
    """Whether the band below the voice is loud and steady as a whole, though none of its bins is."""
    power = spectra[:, _DATA_BINS] ** 2
    if power.sum() <= _DATA_FAINTEST * np.vdot(spectra, spectra):
        return False
    totals, quarter = np.sort(power.sum(axis=1)), len(power) // 4
    steady = totals[-1 - len(power) // 10] < 2.5 * totals[quarter]
    return bool(steady and np.sort(power, axis=0)[quarter].sum() < 0.75 * totals[quarter])


def _low_band(samples: Samples, edge_hz: tuple[int, int]) -> Samples:
    size = fft.next_fast_len(len(samples) + _WINDOW, real=True)
    band = np.interp(fft.rfftfreq(size, 1 / SAMPLE_RATE), edge_hz, [1, 0]).astype(np.float32)
    return fft.irfft(fft.rfft(samples, size) * band, size)[: len(samples)]


def _floor_peaks(spectra: Floats, faintest: float) -> list[int]:
    """Bins from 50 Hz up that may hold a tone, the strongest first. Most audio costs only this."""
    level = np.sqrt(np.vdot(spectra, spectra) / len(spectra) / 1.5)  # Hann's noise bandwidth is 1.5 bins
    spectra.sort(axis=0)
    floor = spectra[: len(spectra) // 4 + 1].mean(axis=0)
    sides = np.minimum(floor[1:-6], floor[2:-5]) + np.minimum(floor[6:-1], floor[7:])
    least = np.maximum(np.maximum(floor[3:-4], floor[5:-2]), sides * (_PROMINENCE / 2))
    peaks = np.flatnonzero(floor[4:-3] > np.maximum(least, faintest * level)) + 4
    return sorted(peaks.tolist(), key=lambda peak: -floor[peak])


def _tone(samples: Samples, near: float) -> Samples | None:
    """The steady tone within 10 Hz of a frequency, if there is one. Frequencies are in radians a sample."""
    frequency = near + _frequency_offset(_baseband(samples, near))
    heard = _baseband(samples, frequency)
    # A tone hardly changes from frame to frame, so what does change measures the speech over it.
    speech = _power(ndimage.convolve1d(heard, [1, -2, 1], mode="mirror"))
    scale = _clear_amplitude(np.abs(heard), speech) + _TINY
    heard, speech = heard / scale, speech / scale**2

    # Phase cannot be unwrapped through speech, so the first track is smoothed as a phasor.
    noise = speech + _power(np.abs(heard) - 1)
    if noise.min() > 0.5:  # never in the clear
        return None
    phase: Floats = np.unwrap(np.angle(_smoothed(heard, noise)))
    if _evidence(heard, phase) < _MIN_EVIDENCE / 2:
        return None
    for _ in range(2):
        turned = heard * np.exp(-1j * phase)
        noise = (speech + _power(turned - 1)) / 2  # half lies in the phase and half in the amplitude
        phase = _smoothed(phase + turned.imag, noise).real
    if _evidence(heard, phase) < _MIN_EVIDENCE:
        return None
    amplitude = _smoothed((heard * np.exp(-1j * phase)).real, noise).real

    # Where the tone drops out, as in a recorder's padding, to subtract it would be to add it.
    amplitude[ndimage.binary_propagation(_power(heard) < 0.02, mask=np.abs(heard) < 0.5)] = 0
    times = np.arange(len(samples))
    centres = _WINDOW // 2 + _HOP * np.arange(-3, len(heard) + 3)  # three more frames reach either end
    phase = np.interp(times, centres, np.pad(phase, 3, "reflect", reflect_type="odd"))
    amplitude = np.interp(times, centres[3:-3], scale * amplitude)
    for ending in (slice(None), slice(None, None, -1)):  # a codec's padding is too short for frames to show
        if (quiet := np.argmax(np.abs(samples[ending]) > scale / 2)) > _HOP:
            amplitude[ending][:quiet] = 0
    return np.asarray(amplitude * np.cos(frequency * times + phase), np.float32)


def _frequency_offset(heard: _Phasors) -> float:
    """The peak of a periodogram in which quiet frames count for most."""
    offsets = fft.fftfreq(fft.next_fast_len(32 * len(heard)))  # cycles a frame
    periodogram = np.abs(fft.fft(heard / (_power(heard) + _TINY), len(offsets)))
    return float(2 * np.pi * offsets[np.argmax(periodogram * (np.abs(offsets) < 0.2))] / _HOP)


def _clear_amplitude(amplitudes: Floats, speech: Floats) -> float:
    """A median in which frames clear of speech count for most, and those without the tone for little."""
    order = amplitudes.argsort()
    weights = 1 / (speech + 0.02 * amplitudes[order[len(order) // 4]] ** 2 + _TINY)
    totals = weights[order].cumsum()
    return float(amplitudes[order[totals.searchsorted(totals[-1] / 2)]])


def _evidence(heard: _Phasors, phase: Floats) -> float:
    """How much quieter the frames are without a tone of unit amplitude, each by at most 20 dB."""
    return float(np.log((_power(heard) + 0.01) / (_power(heard - np.exp(1j * phase)) + 0.01)).sum())


def _smoothed(track: _Phasors | Floats, noise: Floats) -> _Phasors:
    """Whittaker's smoother, given each frame's noise variance, with the stiffness of greatest likelihood."""
    weights, rows = 1 / (noise + 1e-6), np.ones(len(track) - 2)
    penalty = np.array([np.convolve(rows, band) for band in ([1, 4, 1], [-2, -2, 0], [1, 0, 0])])
    fits: list[tuple[float, _Phasors]] = []
    for wander in _WANDERS:
        bands = penalty / wander**2
        bands[0] += weights
        cholesky, fit, failed = lapack.zpbsv(bands, weights * track, lower=1)
        if failed:  # too stiff for so few clear frames
            continue
        misfit = weights @ np.abs(track - fit) ** 2 + np.sum(np.abs(np.diff(fit, 2) / wander) ** 2)
        fits.append((misfit + 2 * np.log(cholesky[0].real).sum() + 2 * len(rows) * np.log(wander), fit))
    return min(fits, key=lambda each: each[0], default=(0.0, np.zeros(len(track), complex)))[1]


def _baseband(samples: Samples, frequency: float) -> _Phasors:
    """Each frame's amplitude and phase at one frequency."""
    kernel = (_TAPER * np.exp(-1j * frequency * np.arange(_WINDOW))).astype(np.complex64)
    real, imaginary = (_frames(samples, _HOP) @ kernel.view(np.float32).reshape(-1, 2)).T
    heard: _Phasors = (real + 1j * imaginary) * np.exp(-1j * frequency * _HOP * np.arange(len(real)))
    return heard


def _power(track: _Phasors | Floats) -> Floats:
    return ndimage.convolve1d(np.abs(track) ** 2, np.array([1, 2, 3, 2, 1]) / 9)


def _has_dcs(samples: Samples) -> bool:
    """Whether what lies below the voice repeats at the length of a word, three times or more."""
    count = len(samples) // _DCS_WORD
    if count < 3:
        return False
    words = samples[: count * _DCS_WORD].reshape(count, -1)[:, 1:].reshape(count, 9, -1)
    slopes = np.diff(words @ _DCS_TAPER)
    alike, unlike = np.abs(slopes[1:] + slopes[:-1]), np.abs(slopes[1:] - slopes[:-1])
    return bool(unlike.sum() < 0.2 * alike.sum() and alike.mean() / 2 > _DCS_FAINTEST * samples.std())


def _dcs(samples: Samples) -> Samples:
    """The band below 300 Hz, averaged over nearby words, of which those clear of speech count for most."""
    low = _low_band(samples, (300, 400))
    change, slope = low[_DCS_WORD:] - low[:-_DCS_WORD], np.gradient(low[_DCS_WORD:] + low[:-_DCS_WORD]) / 2
    speech = ndimage.uniform_filter1d(change**2, _HOP) + 1e-4 * np.mean(change**2) + _TINY
    period = _DCS_WORD - np.sum(change * slope / speech) / (
        np.sum(slope**2 / speech) + _TINY
    )  # clocks differ
    unknown = np.full(_DCS_WORD, np.inf)
    weights = 1 / np.minimum(np.append(speech, unknown), np.append(unknown, speech))
    times = np.arange(len(samples))
    shifts = period * np.arange(-_DCS_REACH, _DCS_REACH + 1)
    total, weight = (
        sum(np.interp(times + shift, times, each, 0, 0) for shift in shifts)
        for each in (weights * low, weights)
    )
    return np.asarray(total / weight, np.float32)


def _frames(samples: Samples, hop: int) -> Floats:
    shape = (len(samples) - _WINDOW) // hop + 1, _WINDOW
    return np.ndarray(shape, np.float32, np.ascontiguousarray(samples, np.float32), strides=(4 * hop, 4))
