"""Tells from a call's files themselves that a recorder has not finished writing them."""

import json
import os
from pathlib import Path
from typing import BinaryIO

from streamclust.audio.container import ends_within_a_frame, outgrew_its_header
from streamclust.errors import InputError
from streamclust.sources.arrival import read_bounded
from streamclust.sources.calls import Call
from streamclust.sources.unescaped_json import escaped

_MAX_CHUNKS = 64  # more than any recorder writes


def looks_unfinished(call: Call) -> bool:
    """False proves nothing for formats, such as MP3, that do not state their own length."""
    if not call.audio or (call.named_by_trunk_recorder and not call.json):
        return True
    try:
        if call.json:
            json.loads(escaped(read_bounded(call.folder / call.json)))
        return _is_cut_short(call.folder / call.audio)
    except (InputError, OSError, ValueError, RecursionError):
        return True


def looks_paused(call: Call) -> bool:
    """Whether it is an MP3 that ends within a frame. That is a weaker sign: some finished ones do."""
    try:
        return call.paths[0].suffix.lower() == ".mp3" and ends_within_a_frame(read_bounded(call.paths[0]))
    except InputError:
        return False


def _is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(12)
        if head.startswith(b"RIFF"):
            return not _wav_is_whole(file, size) or outgrew_its_header(file)
        if head[4:8] == b"ftyp":
            return not _mp4_is_whole(file, size)
    return len(head) < 12


def _wav_is_whole(file: BinaryIO, size: int) -> bool:
    for _ in range(_MAX_CHUNKS):
        kind, length = file.read(4), int.from_bytes(file.read(4), "little")
        if kind == b"data":
            return 0 < length <= size - file.tell()
        file.seek(length + length % 2, os.SEEK_CUR)
    return False


def _mp4_is_whole(file: BinaryIO, size: int) -> bool:
    kinds, end = set(), 0
    for _ in range(_MAX_CHUNKS):
        file.seek(end)
        end += int.from_bytes(file.read(4), "big")
        kinds.add(file.read(4))
    return end == size and {b"moov", b"mdat"} <= kinds
