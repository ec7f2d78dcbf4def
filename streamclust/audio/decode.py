"""The bytes of any audio file to mono samples at the working rate."""

import io
from collections.abc import Callable, Iterator
from typing import BinaryIO

import av
import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.container import sound_frames
from streamclust.audio.gaps import Gap
from streamclust.audio.limits import HIGHEST_RATE, LOWEST_RATE, MAX_SECONDS, SAMPLE_RATE
from streamclust.errors import AudioError

# Files that are taken for audio, lossless ones first: of a call's copies, the first is read.
AUDIO_SUFFIXES = (
    *("wav", "flac", "w64", "aiff", "aif", "au", "caf", "wv"),
    *("m4a", "mp3", "opus", "ogg", "oga", "aac", "mp4", "webm", "mka", "amr", "3gp", "wma"),
    *("gsm", "spx", "mp2", "m4b", "awb", "ac3", "eac3", "tta", "ape", "voc", "sph", "aifc", "rf64", "weba"),
    *("mkv", "mov", "m4v", "3g2", "avi", "flv", "wmv", "asf", "ogv", "mpg", "mpeg", "ts", "mts", "m2ts"),
)
_CHUNK_SAMPLES = 4 * SAMPLE_RATE
_STEP = np.float32(2**-15)  # of 16-bit samples
_MOST_GAPS_TO_SOUND = 20  # times as long, beyond MAX_SECONDS: a gap costs the file nothing, and us time
_INVERTED = -0.2  # the correlation below which a channel would cancel the others


def decode(data: bytes, max_seconds: float = MAX_SECONDS) -> Samples:
    """Raise AudioError as soon as the audio proves undecodable or longer than `max_seconds`."""
    if not data:
        raise AudioError("the audio is empty (0 bytes)")
    chunks, count = [], 0
    for chunk in decode_chunks(io.BytesIO(data)):
        chunks.append(chunk)
        count += len(chunk)
        if count > max_seconds * SAMPLE_RATE:
            raise AudioError(f"the audio is longer than the limit of {max_seconds:g} s")
    return np.concatenate([np.zeros(0, np.float32), *chunks])


def decode_chunks(file: BinaryIO, on_gap: Callable[[float, Gap], None] | None = None) -> Iterator[Samples]:
    """At most a few seconds at a time, for audio of any length. Raises AudioError.

    What a damaged file has lost becomes silence, so that times hold. `on_gap` is told at which second.
    """
    count = lost = 0
    try:
        for chunk in _converted(sound_frames(file)):
            if isinstance(chunk, Gap):
                if on_gap:
                    on_gap(count / SAMPLE_RATE, chunk)
                length = round(chunk.seconds * SAMPLE_RATE)
                count, lost = count + length, lost + length
                if lost > MAX_SECONDS * SAMPLE_RATE + _MOST_GAPS_TO_SOUND * (count - lost):
                    raise AudioError(
                        f"the audio is damaged: {lost / SAMPLE_RATE:.0f} s of its first "
                        f"{count / SAMPLE_RATE:.0f} s are gaps"
                    )
                for left in range(length, 0, -_CHUNK_SAMPLES):
                    yield np.zeros(min(left, _CHUNK_SAMPLES), np.float32)
                continue
            count += len(chunk)
            yield chunk
    except (av.FFmpegError, ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        if count:
            raise AudioError(f"the audio is damaged after {count / SAMPLE_RATE:.0f} s ({cause})") from error
        hint = "" if file.seekable() else "; some formats, such as m4a, cannot be read from a pipe"
        raise AudioError(f"not audio that can be decoded ({cause}){hint}") from error


def resampled(samples: Samples, rate: int) -> Samples:
    """To the working rate, as a file's are. Raises AudioError."""
    if rate == SAMPLE_RATE or not len(samples):
        return samples
    resampler = _resampler(rate)
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], "flt", "mono")
    frame.sample_rate = rate
    return np.concatenate([samples[:0], *map(_mono, resampler.resample(frame)), *_flushed(resampler)])


def _converted(frames: Iterator[av.AudioFrame | Gap]) -> Iterator[Samples | Gap]:
    """Joined files may change their rate."""
    resampler, setup = None, None
    for frame in frames:
        if isinstance(frame, Gap):
            yield from _flushed(resampler)
            yield frame
            resampler, setup = None, None
            continue
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if kind != setup:
            setup = kind
            yield from _flushed(resampler)
            resampler = None if _needs_only_scaling(frame) else _resampler(frame.sample_rate)
        if resampler:
            for each in resampler.resample(frame):
                yield _mono(each)
        else:
            yield np.frombuffer(memoryview(frame.planes[0]), np.int16, frame.samples) * _STEP
    yield from _flushed(resampler)


def _needs_only_scaling(frame: av.AudioFrame) -> bool:
    """As radio recorders write it. Setting up a resampler takes longer than decoding a segment does."""
    return (frame.format.name, frame.layout.nb_channels, frame.sample_rate) == ("s16", 1, SAMPLE_RATE)


def _resampler(rate: int) -> av.AudioResampler:
    """On one thread: starting a pool of them takes longer than a segment does."""
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(f"the sample rate, {rate} Hz, is not from {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    return av.AudioResampler("flt", None, SAMPLE_RATE, frame_size=_CHUNK_SAMPLES, threads=1)


def _flushed(resampler: av.AudioResampler | None) -> list[Samples]:
    return [_mono(each) for each in resampler.resample(None)] if resampler else []


def _mono(frame: av.AudioFrame) -> Samples:
    """FFmpeg's own mix leaves out some channels, and lets one that was wired in reverse cancel another."""
    mix, *others = frame.to_ndarray().astype(np.float32, copy=False).reshape(frame.samples, -1).T
    with np.errstate(all="ignore"):  # a silent channel has no correlation
        for channel in others:
            inverted = len(mix) > 1 and np.corrcoef(mix, channel)[0, 1] < _INVERTED
            mix = mix - channel if inverted else mix + channel
    if not np.isfinite(mix).all():
        raise AudioError("the audio holds samples that are not finite numbers")
    scaled: Samples = mix * np.float32((1 + len(others)) ** -0.5)
    return scaled
