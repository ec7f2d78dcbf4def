"""The bytes of any audio file to mono samples at the working rate."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from streamclust.arrays import Samples
from streamclust.audio.limits import MAX_SECONDS, SAMPLE_RATE
from streamclust.errors import AudioError

# Files that are taken for audio, lossless ones first: of a call's copies, the first is read.
AUDIO_SUFFIXES = (
    *("wav", "flac", "w64", "aiff", "aif", "au", "caf", "wv"),
    *("m4a", "mp3", "opus", "ogg", "oga", "aac", "mp4", "webm", "mka", "amr", "3gp", "wma"),
)
_CHUNK_SAMPLES = 4 * SAMPLE_RATE
# Only containers that hold their own audio, and no protocol: a playlist in a payload opens nothing.
_OPEN_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,amr,asf,wv",
    "protocol_whitelist": "none",
    "probesize": "4096",
    "max_probe_packets": "1",
}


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
    """A few seconds at a time, for audio of any length. Raises AudioError."""
    # Starting a pool of threads takes longer than a segment does.
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE, frame_size=_CHUNK_SAMPLES, threads=1)
    try:
        with av.open(file, "r", options=_OPEN_OPTIONS, metadata_errors="replace") as container:
            if not container.streams.audio:
                raise AudioError("the file has no audio track")
            for frame in chain(_sound_frames(container), [None]):
                for resampled in resampler.resample(frame):
                    chunk = resampled.to_ndarray()[0]
                    if not np.isfinite(chunk).all():
                        raise AudioError("the audio holds samples that are not finite numbers")
                    yield chunk
    except (av.FFmpegError, ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise AudioError(f"not audio that can be decoded ({cause})") from error


def _sound_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """A recorder that was cut off leaves a bad packet, which should not cost the good ones."""
    decoded, fault = False, None
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            fault = error
            continue
        decoded = decoded or bool(frames)
        yield from frames
    if fault and not decoded:
        raise fault
