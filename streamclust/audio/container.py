"""An audio file's frames, all of them, even if its recorder was cut off."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import av

from streamclust.errors import AudioError

# Only containers that hold their own audio, and no protocol: a playlist in a payload opens nothing.
_OPEN_OPTIONS = {
    "format_whitelist": "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,amr,asf,wv",
    "protocol_whitelist": "none",
    "probesize": "4096",
    "max_probe_packets": "1",
    "max_size": "4096",  # of a WAV's packets: smaller ones take longer to read, and larger ones to probe
}
_TAG_BYTES = 256  # that a tagger may add behind a finished WAV


def sound_frames(file: BinaryIO) -> Iterator[av.AudioFrame]:
    """A bad packet does not cost the good ones. Raises AudioError, or one of PyAV's."""
    options = _OPEN_OPTIONS | ({"ignore_length": "1"} if outgrew_its_header(file) else {})
    with av.open(file, "r", options=options, metadata_errors="replace") as container:
        if not container.streams.audio:
            raise AudioError("the file has no audio track")
        decoded, fault = False, None
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                fault = error
                continue
            decoded = decoded or bool(frames)
            yield from frames
    if fault and not decoded:
        raise fault


def outgrew_its_header(file: BinaryIO) -> bool:
    """Whether it is a WAV that was written on after its length was. Leaves the file at its start."""
    if not file.seekable():
        return False
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(8)
    file.seek(0)
    return head[:4] == b"RIFF" and size > int.from_bytes(head[4:], "little") + _TAG_BYTES
