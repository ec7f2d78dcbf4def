"""The rules for what users call their streams, segments and speakers."""

import hashlib
import re
import unicodedata

from streamclust.errors import InputError, SpeakerError

MAX_ID_LENGTH = 64  # characters, for segment ids and radio ids
MAX_NAME_LENGTH = 128  # characters, for streams and speakers
DEFAULT_ID_DIGITS = 16
NEW = "new"  # in place of a speaker, in an assignment

# Control characters, and the code points that UTF-8 or MQTT cannot carry.
_NONCHARACTERS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_UNPRINTABLE = re.compile(f"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_NONCHARACTERS}]")


def check_text(what: str, text: str, max_length: int) -> None:
    if not 1 <= len(text) <= max_length:
        raise InputError(f"{what} must have 1 to {max_length} characters, not {len(text)}")
    if found := _UNPRINTABLE.search(text):
        raise InputError(f"{what} must hold no control character, but has U+{ord(found[0]):04X}")


def check_stream_name(name: str) -> None:
    check_text("a stream name", name, MAX_NAME_LENGTH)
    if name.startswith("_") or set(name) & set("/+#"):
        raise InputError(f"a stream name must hold no '/', '+' or '#' and not begin with '_': {name!r}")


def check_segment_id(id: str) -> None:
    check_text("a segment id", id, MAX_ID_LENGTH)


def checked_name(name: str) -> str:
    """A speaker's or a person's, as it is stored. Raises SpeakerError."""
    name = unicodedata.normalize("NFC", name.strip())
    try:
        check_text("a name", name if name_key(name) else "", MAX_NAME_LENGTH)
    except InputError as error:
        raise SpeakerError(str(error)) from error
    if re.fullmatch(r"s\d+", name_key(name)):
        raise SpeakerError(f"{name!r} cannot be a name, as it would be taken for a speaker's id: add a word")
    return name


def name_key(name: str) -> str:
    """What all spellings of a name share, whatever their letter case, spaces and Unicode form."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).split())


def default_id(data: bytes) -> str:
    """For input that brings no id of its own."""
    return hashlib.sha256(data).hexdigest()[:DEFAULT_ID_DIGITS]


def sanitised(text: str, max_length: int) -> str:
    """What can be shown of a text that broke the rules."""
    return _UNPRINTABLE.sub("\ufffd", text[:max_length])
