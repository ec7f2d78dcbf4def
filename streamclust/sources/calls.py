"""The calls in a recorder's folder: which files belong together, and which only repeat others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from streamclust.audio.decode import AUDIO_SUFFIXES
from streamclust.errors import InputError
from streamclust.sources.arrival import AudioFile, Item, fitted, read_bounded
from streamclust.sources.file_names import read_file_name
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import CallMetadata, read_call, unreadable_call
from streamclust.stream.events import Source
from streamclust.stream.names import MAX_ID_LENGTH

_TRUNK_RECORDER_STEM = re.compile(
    r"(?P<talkgroup>\d+)-(?P<start_time>\d{10})(\.\d+)?_(?P<freq>\d{7,10})(\.\d+)?(?P<call>-call_\d+)?"
)
_DATED_FOLDER = re.compile(r"(?P<system>[^/]+)/\d{4}/\d\d?/\d\d?$")


@dataclass(frozen=True, slots=True)
class Call:
    """The files of one recording, by name within their folder."""

    folder: Path
    stem: str
    audio: str | None
    json: str | None

    @property
    def from_trunk_recorder(self) -> bool:
        """Whether it has a JSON file, or is named like a call that should."""
        return bool(self.json or _TRUNK_RECORDER_STEM.fullmatch(self.stem))

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in (self.audio, self.json) if name]

    def metadata(self) -> CallMetadata | None:
        """None if the JSON is another program's. Raises InputError or ValidationError if it is damaged."""
        named = _TRUNK_RECORDER_STEM.fullmatch(self.stem)
        if self.json:
            data = read_bounded(self.folder / self.json)
            if named or b'"talkgroup"' in data:
                return CallMetadata.model_validate_json(data)
        if not named:
            return None
        dated = _DATED_FOLDER.search(self.folder.absolute().as_posix())
        system = fitted(dated["system"], MAX_ID_LENGTH) if dated else ""
        return CallMetadata.model_validate({**named.groupdict(), "short_name": system})

    def time(self) -> float | None:
        try:
            metadata = self.metadata()
        except (InputError, ValidationError):
            return None
        heard = read_file_name(self.audio or "")
        return metadata.start_time if metadata else heard.time if heard else None

    def read(self, stream: str, talkgroups: Talkgroups) -> list[Item]:
        """`stream` takes audio whose files name no talkgroup."""
        path = self.paths[0]
        try:
            metadata = self.metadata()
        except (InputError, ValidationError) as error:
            return [unreadable_call(bytes(path), error, Source(path=str(self.paths[-1])))]
        if metadata:
            return read_call(metadata, self._audio_bytes, Source(path=str(path)), talkgroups)
        if not self.audio:
            return []
        heard = read_file_name(self.audio)
        if not heard:
            return AudioFile(path, stream).read()
        named = talkgroups.stream(heard.system, heard.talkgroup)
        radio_id = heard.radio_id and fitted(heard.radio_id, MAX_ID_LENGTH)
        return AudioFile(path, named, time=heard.time, radio_id=radio_id).read() if named else []

    def _audio_bytes(self) -> bytes:
        if not self.audio:
            raise InputError("the call has no audio file beside it")
        return read_bounded(self.folder / self.audio)


def calls_among(folder: Path, names: Iterable[str]) -> Iterator[Call]:
    """The calls that the files of these names make up, each once."""
    by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        stem, _, suffix = name.rpartition(".")
        if stem and not name.startswith("."):
            by_stem[stem][suffix.lower()] = name
    described = {stem: files["json"] for stem, files in by_stem.items() if "json" in files}
    whole_calls = bool(described) or any("-call_" in stem for stem in by_stem)
    for stem, files in by_stem.items():
        audio = [files[suffix] for suffix in AUDIO_SUFFIXES if suffix in files]
        if stem in described:
            yield Call(folder, stem, audio[0] if audio else None, described[stem])
        elif named := _TRUNK_RECORDER_STEM.fullmatch(stem):
            # Without a call's number, beside whole calls, it is one of their transmissions.
            if audio and (named["call"] or not whole_calls):
                yield Call(folder, stem, audio[0], None)
        elif audio and not _repeats_a_call(folder, stem, described):
            yield from (Call(folder, stem, name, None) for name in audio)


def _repeats_a_call(folder: Path, stem: str, described: dict[str, str]) -> bool:
    """Whether the name is that of a call with something added, as in <call>.raw.wav."""
    if stem.endswith(".raw") and _TRUNK_RECORDER_STEM.fullmatch(stem.removesuffix(".raw")):
        return True
    starts = (stem[: separator.start()] for separator in re.finditer(r"[-_.]", stem)) if described else ()
    return any(Call(folder, start, None, described[start]).time() for start in starts if start in described)
