"""Counts the files that are not taken for audio, so that none is left out in silence."""

from collections import Counter
from collections.abc import Iterable

from streamclust.audio.decode import AUDIO_SUFFIXES

_KNOWN = frozenset((*AUDIO_SUFFIXES, "json"))
_SUFFIXES_SHOWN = 5


def passed_over(names: Iterable[str]) -> Counter[str]:
    """How many of these files have each unknown suffix. Hidden ones are no recordings."""
    parts = (name.lower().rpartition(".") for name in names if not name.startswith("."))
    return Counter(dot + suffix if dot else "" for _, dot, suffix in parts if not dot or suffix not in _KNOWN)


def in_words(counts: Counter[str]) -> str:
    kinds = [
        f"{count:,} {suffix or 'with no suffix'}" for suffix, count in counts.most_common(_SUFFIXES_SHOWN)
    ]
    files = "1 file" if counts.total() == 1 else f"{counts.total():,} files"
    more = ", and others" if len(counts) > len(kinds) else ""
    return f"passed over {files} with no known audio suffix ({', '.join(kinds)}{more})"
