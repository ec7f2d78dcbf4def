"""An audio file's tags and frames, all of them, even if its recorder was cut off."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from streamclust.audio.gaps import Decoded, Gap, by_bytes, by_timestamps
from streamclust.errors import AudioError

# Only containers that hold their own audio, and no protocol: a playlist in a payload opens nothing.
_OPEN_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,amr,asf,wv,"
    "gsm,ac3,eac3,tta,ape,voc,nistsphere,avi,flv,mpeg,mpegts",
    "protocol_whitelist": "none",
    "probesize": "4096",
    "max_probe_packets": "1",
    "max_size": "4096",  # of a WAV's packets: smaller ones take longer to read, and larger ones to probe
    "max_pixels": "1",  # probing would decode a picture, of any size that the file claims
}
_UNTIMED = ("mp3", "aac")
_MOST_RESTARTS = 1000  # of the search for raw AAC's next frame, which gives up after `probesize` bytes
_TAG_BYTES = 256  # that a tagger may add behind a finished WAV


def sound_frames(file: BinaryIO) -> Iterator[av.AudioFrame | Gap]:
    """Those of the default track, and the gaps between them. Raises AudioError, or one of PyAV's."""
    with _open(file) as container:
        with_gaps = by_bytes if container.format.name in _UNTIMED else by_timestamps
        yield from with_gaps(_decoded(container))


def read_tags(path: Path) -> dict[str, str]:
    """By FFmpeg's names for them. A file that cannot be opened has none: decoding will say why."""
    try:
        with path.open("rb") as file, _open(file) as container:
            # PyAV gives the bytes that are not UTF-8 as surrogates, which nothing else can write.
            return {
                name: text.encode(errors="surrogateescape").decode(errors="replace")
                for name, text in container.metadata.items()
            }
    except (av.FFmpegError, ValueError, OSError):
        return {}


def ends_within_a_frame(mp3: bytes) -> bool:
    """Whether it does is seen by adding a frame, which then is not found again."""
    try:
        with _open(io.BytesIO(mp3)) as container:
            first = bytes(next(container.demux()))
        with _open(io.BytesIO(mp3 + first)) as container:
            last = [packet for packet in container.demux() if packet.size][-1]
    except (av.FFmpegError, ValueError, LookupError, StopIteration):
        return True
    return bytes(last) != first and not bytes(last).startswith((b"TAG", b"APETAGEX"))


def _open(file: BinaryIO) -> InputContainer:
    options = _OPEN_OPTIONS | ({"ignore_length": "1"} if outgrew_its_header(file) else {})
    return av.open(file, "r", options=options)


def _decoded(container: InputContainer) -> Decoded:
    """A bad packet has no frames, and does not cost the good ones."""
    tracks = container.streams.audio
    if not tracks:
        raise AudioError("the file has no audio track")
    track = next((each for each in tracks if each.disposition & Disposition.default), tracks[0])
    decoded, fault = False, None
    packets = _persistent(container, track) if container.format.name in _UNTIMED else container.demux(track)
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            frames, fault = [], error
        decoded = decoded or bool(frames)
        yield packet, frames
    if fault and not decoded:
        raise fault


def _persistent(container: InputContainer, track: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
    for _ in range(_MOST_RESTARTS):
        with suppress(av.InvalidDataError):
            yield from container.demux(track)
            return
    yield from container.demux(track)


def outgrew_its_header(file: BinaryIO) -> bool:
    """Whether it is a WAV that was written on after its length was. Leaves the file at its start."""
    if not file.seekable():
        return False
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    file.seek(0)
    return head[:4] == b"RIFF" and size > int.from_bytes(head[4:], "little") + _TAG_BYTES
