"""JSON that was pasted together, so that a quote or a backslash in a tag breaks it."""

import json
import re

from pydantic_core import from_json

_MAX_BYTES = 2**19  # more than the longest call's
# A text value runs to the quote that the next field, or the end of its object, follows.
_TEXT = re.compile(
    r'(?P<key>"\w+"\s*:\s*)"(?P<text>.{0,300}?)"(?=\s*(,\s*"\w+"\s*:|\}\s*([,\]}]|$)))', re.DOTALL
)


def escaped(data: bytes) -> bytes:
    """The data as it is if it is valid, and otherwise with its text values escaped."""
    if len(data) > _MAX_BYTES:
        return data
    try:
        from_json(data)
    except ValueError:
        text = data.decode(errors="replace")
        return _TEXT.sub(lambda field: field["key"] + json.dumps(field["text"]), text).encode()
    return data
