"""What every source yields: a segment on its way to a stream, or the label of input that was refused."""

import hashlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from streamclust.audio.limits import MAX_BYTES, MAX_JSON_BYTES
from streamclust.errors import InputError
from streamclust.stream.events import LabelEvent, Source, rejected
from streamclust.stream.names import MAX_ID_LENGTH, MAX_NAME_LENGTH, sanitised
from streamclust.stream.segment import Segment

_READ_BYTES = 2**16


@dataclass(frozen=True)
class Arrival:
    stream: str
    segment: Segment
    speaker: str | None = None  # the truth, where a session gives it; no stream ever sees it


Item: TypeAlias = Arrival | LabelEvent


@dataclass(frozen=True)
class AudioFile:
    """A file that holds one transmission, and what is known of it before it is read."""

    path: Path
    stream: str
    id: str | None = None  # by default, the file's name without its suffix
    time: float | None = None
    radio_id: str | None = None
    speaker: str | None = None
    radio_alias: str | None = None
    call: str | None = None

    def read(self) -> list[Item]:
        id, source = self.id or fitted(self.path.stem, MAX_ID_LENGTH), Source(path=str(self.path))
        try:
            audio = read_bounded(self.path)
        except InputError as error:
            return [rejected(self.stream, id, str(error), source, self.time)]
        segment = Segment(
            audio, id, self.time, self.radio_id, source=source, radio_alias=self.radio_alias, call=self.call
        )
        return [Arrival(self.stream, segment, self.speaker)]


def read_bounded(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # One read would first reserve the whole limit, which takes longer than a segment does.
            pieces = iter(lambda: file.read(_READ_BYTES), b"")
            data = b"".join(islice(pieces, MAX_BYTES // _READ_BYTES + 1))
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror})") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES // 2**20} MB")
    return data


def check_json_size(message: bytes) -> None:
    if len(message) > MAX_JSON_BYTES:
        raise InputError(f"the message is larger than the limit of {MAX_BYTES // 2**20} MB of audio")


def fitted_alias(text: str | None) -> str | None:
    return fitted((text or "").strip(), MAX_NAME_LENGTH) or None


def fitted(text: str, max_length: int, reserved: str = "") -> str:
    """A name made of text that nobody chose as one. If it must change, a digest keeps it distinct."""
    name = sanitised(text, max_length).translate(dict.fromkeys(map(ord, reserved), "-"))
    if name == text:
        return name
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{name[: max_length - len(digest) - 1]}~{digest}"
