"""The bytes of any audio file to mono samples at the working rate."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import av
import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.container import sound_frames
from streamclust.audio.limits import MAX_SECONDS, SAMPLE_RATE
from streamclust.errors import AudioError

# Files that are taken for audio, lossless ones first: of a call's copies, the first is read.
AUDIO_SUFFIXES = (
    *("wav", "flac", "w64", "aiff", "aif", "au", "caf", "wv"),
    *("m4a", "mp3", "opus", "ogg", "oga", "aac", "mp4", "webm", "mka", "amr", "3gp", "wma"),
)
_CHUNK_SAMPLES = 4 * SAMPLE_RATE
_STEP = np.float32(2**-15)  # of 16-bit samples
_LEAST_GAP_SECONDS = 0.1  # less is the rounding of timestamps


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


def decode_chunks(file: BinaryIO) -> Iterator[Samples]:
    """At most a few seconds at a time, for audio of any length. Raises AudioError."""
    count = 0
    try:
        for chunk in _resampled(sound_frames(file)):
            if not np.isfinite(chunk).all():
                raise AudioError("the audio holds samples that are not finite numbers")
            count += len(chunk)
            yield chunk
    except (av.FFmpegError, ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        if count:
            raise AudioError(f"the audio is damaged after {count / SAMPLE_RATE:.0f} s ({cause})") from error
        hint = "" if file.seekable() else "; some formats, such as m4a, cannot be read from a pipe"
        raise AudioError(f"not audio that can be decoded ({cause}){hint}") from error


def _resampled(frames: Iterator[av.AudioFrame]) -> Iterator[Samples]:
    """Joined files may change their rate. What a damaged one has lost becomes silence, so that times hold."""
    resampler, setup, expected = None, None, None
    for frame in frames:
        gap = 0.0 if expected is None or frame.time is None else frame.time - expected
        lost = round(gap * SAMPLE_RATE) if _LEAST_GAP_SECONDS < gap <= MAX_SECONDS else 0
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if lost or kind != setup:
            setup = kind
            yield from _through(resampler, None)
            yield from (
                np.zeros(min(left, _CHUNK_SAMPLES), np.float32) for left in range(lost, 0, -_CHUNK_SAMPLES)
            )
            resampler = None if _needs_only_scaling(frame) else _resampler()
        yield from _through(resampler, frame) if resampler else frame.to_ndarray() * _STEP
        expected = None if frame.time is None else frame.time + frame.samples / frame.sample_rate
    yield from _through(resampler, None)


def _needs_only_scaling(frame: av.AudioFrame) -> bool:
    """As radio recorders write it. Setting up a resampler takes longer than decoding a segment does."""
    return (frame.format.name, frame.layout.nb_channels, frame.sample_rate) == ("s16", 1, SAMPLE_RATE)


def _resampler() -> av.AudioResampler:
    """On one thread: starting a pool of them takes longer than a segment does."""
    return av.AudioResampler("flt", "mono", SAMPLE_RATE, frame_size=_CHUNK_SAMPLES, threads=1)


def _through(resampler: av.AudioResampler | None, frame: av.AudioFrame | None) -> list[Samples]:
    """With no frame, what the resampler still holds."""
    return [each.to_ndarray()[0] for each in resampler.resample(frame)] if resampler else []
