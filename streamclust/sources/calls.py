"""The calls in a recorder's folder: which files belong together, and which only repeat others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from pydantic import ValidationError

from streamclust.audio.decode import AUDIO_SUFFIXES
from streamclust.errors import InputError
from streamclust.sources.arrival import AudioFile, Item, fitted, fitted_alias, read_bounded
from streamclust.sources.recorders import describe
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import UNREADABLE_STREAM, CallMetadata, read_call, unreadable_call
from streamclust.sources.unescaped_json import escaped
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
    def named_by_trunk_recorder(self) -> bool:
        return bool(_TRUNK_RECORDER_STEM.fullmatch(self.stem))

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in (self.audio, self.json) if name]

    def metadata(self) -> CallMetadata | None:
        """None if the JSON is another program's. Raises InputError or ValidationError if it is damaged."""
        named = _TRUNK_RECORDER_STEM.fullmatch(self.stem)
        if self.json:
            data = read_bounded(self.folder / self.json)
            if named or b'"talkgroup"' in data:
                return CallMetadata.model_validate_json(escaped(data))
        if not named:
            return None
        dated = _DATED_FOLDER.search(self.folder.absolute().as_posix())
        system = fitted(dated["system"], MAX_ID_LENGTH) if dated else ""
        return CallMetadata.model_validate({**named.groupdict(), "short_name": system})

    def has_metadata(self) -> bool:
        """Whether it is trunk-recorder's, as far as can be told."""
        with suppress(InputError, ValidationError):
            return self.named_by_trunk_recorder or self.metadata() is not None
        return False

    def time(self, zone: tzinfo | None = None) -> float | None:
        try:
            metadata = self.metadata()
        except (InputError, ValidationError):
            return None
        if metadata:
            return metadata.start_time
        named = describe(self.paths[0], zone) if self.audio else None
        return named.time if named else None

    def stream(self, stream: str, talkgroups: Talkgroups, zone: tzinfo | None = None) -> str | None:
        """The one that `read` will give, found without decoding. None if it is ignored."""
        try:
            metadata = self.metadata()
        except (InputError, ValidationError):
            return UNREADABLE_STREAM
        if metadata:
            return metadata.stream(talkgroups)
        file = self._audio_file(stream, talkgroups, zone)
        return file.stream if file else None

    def read(self, stream: str, talkgroups: Talkgroups, zone: tzinfo | None = None) -> list[Item]:
        """`stream` takes audio whose files name no talkgroup. `zone` is that of the recorder's clock."""
        path = self.paths[0]
        try:
            metadata = self.metadata()
        except (InputError, ValidationError) as error:
            return [unreadable_call(bytes(path), error, Source(path=str(self.paths[-1])))]
        if metadata:
            return read_call(metadata, self._audio_bytes, Source(path=str(path)), talkgroups)
        file = self._audio_file(stream, talkgroups, zone)
        return file.read() if file else []

    def _audio_file(self, stream: str, talkgroups: Talkgroups, zone: tzinfo | None) -> AudioFile | None:
        if not self.audio:
            return None
        path = self.folder / self.audio
        named = describe(path, zone)
        if not named:
            return AudioFile(path, stream)
        chosen = talkgroups.stream(named.system, named.talkgroup, named.also)
        if not chosen:
            return None
        radio = fitted(named.radio_id, MAX_ID_LENGTH) if named.radio_id and named.radio_id != "0" else None
        return AudioFile(
            path, chosen, time=named.time, radio_id=radio, radio_alias=fitted_alias(named.radio_alias)
        )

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
    short_stems = {_short_stem(stem) for stem in by_stem if _TRUNK_RECORDER_STEM.fullmatch(stem)}

    def audio_of(stem: str) -> list[str]:
        files = by_stem.get(stem, {})
        return [files[suffix] for suffix in AUDIO_SUFFIXES if suffix in files]

    for stem in by_stem:
        audio = audio_of(stem)
        if stem in described:
            audio = audio or audio_of(f"{stem}.raw")
            if not audio and _short_stem(stem) in short_stems:
                audio = audio_of(_short_stem(stem))
            yield Call(folder, stem, audio[0] if audio else None, described[stem])
        elif named := _TRUNK_RECORDER_STEM.fullmatch(stem):
            # Without a call's number, beside whole calls, it is one of their transmissions.
            if audio and (named["call"] or not whole_calls):
                yield Call(folder, stem, audio[0], None)
        elif audio and _TRUNK_RECORDER_STEM.fullmatch(whole := stem.removesuffix(".raw")):
            if whole not in described and not audio_of(whole):
                yield Call(folder, whole, audio[0], None)
        elif audio and stem not in short_stems and not _repeats_a_call(folder, stem, described):
            yield from (Call(folder, stem, name, None) for name in audio)


def _short_stem(stem: str) -> str:
    """<talkgroup>-<start_time>, which is all that some scripts name a call's m4a."""
    return stem.partition("_")[0]


def _repeats_a_call(folder: Path, stem: str, described: dict[str, str]) -> bool:
    """Whether the name is that of a call with something added, as in <call>.raw.wav."""
    starts = (stem[: separator.start()] for separator in re.finditer(r"[-_.]", stem)) if described else ()
    return any(Call(folder, start, None, described[start]).time() for start in starts if start in described)
