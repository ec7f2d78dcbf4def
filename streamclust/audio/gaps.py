"""How much sound a damaged file has lost, and where, so that what follows keeps its time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import av

from streamclust.audio.limits import MAX_SECONDS

_LEAST_GAP_SECONDS = 0.1  # less is the rounding of timestamps
_TAGS = (b"ID3", b"TAG", b"APETAGEX")  # they lie between files that were joined
_SYNC = 0xFF  # the first byte of every MP3 or AAC frame


class Gap(NamedTuple):
    seconds: float
    estimated: bool = False  # from a count of bytes, which misses those that were cut out


Decoded: TypeAlias = Iterable[tuple["av.Packet[av.AudioStream]", list[av.AudioFrame]]]


def by_timestamps(packets: Decoded) -> Iterator[av.AudioFrame | Gap]:
    expected = None
    for _, frames in packets:
        for frame in frames:
            time = frame.time
            gap = 0.0 if expected is None or time is None else time - expected
            if _LEAST_GAP_SECONDS < gap <= MAX_SECONDS:
                yield Gap(gap)
            yield frame
            expected = None if time is None else time + frame.samples / frame.sample_rate


def by_bytes(packets: Decoded) -> Iterator[av.AudioFrame | Gap]:
    """MP3 and raw AAC have no timestamps: bytes that hold no frames count at the mean bit rate so far."""
    sound_bytes, sound_seconds = 0, 0.0
    head, end = b"", 0  # of the packet before
    doubtful_from, doubtful_seconds, damaged, tagged = 0, 0.0, False, False  # since the last sound packet
    for packet, frames in packets:
        data, start = bytes(packet), packet.pos or end
        seconds = sum(frame.samples / frame.sample_rate for frame in frames)
        # Noise can pass for a frame, but hardly for two of one kind in a row.
        if frames and data[:2] == head and start == end:
            if damaged and not tagged and sound_bytes:
                lost = (start - doubtful_from) * sound_seconds / sound_bytes - doubtful_seconds
                yield Gap(max(lost, 0.0), estimated=True)
            sound_bytes, sound_seconds = sound_bytes + len(data), sound_seconds + seconds
            doubtful_from, doubtful_seconds, damaged, tagged = start + len(data), 0.0, False, False
        elif data:
            doubtful_seconds += seconds
            damaged |= not frames or data[0] != _SYNC or start != end
            tagged |= data.startswith(_TAGS)
        head, end = data[:2], start + len(data)
        yield from frames
