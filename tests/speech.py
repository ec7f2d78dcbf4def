"""Real speech for tests of accuracy, from LibriSpeech dev speakers kept beside the checkout.

A voice is a number. Voices 0 to 7 alternate between men and women and differ clearly; each has
at least 90 s of speech. A test that asks for speech is skipped where there is none.
"""

import functools
from pathlib import Path

import pytest

from streamclust.audio.decode import decode
from tests.turns import Voices

SHARED = Path(__file__).resolve().parents[2] / "shared"
_DISTINCT = [f"libri-{number}" for number in (1272, 1462, 2803, 1988, 3752, 5895, 422, 84)]


def shared_path(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative} beside the checkout")
    return path


def speaker_folders():
    """Every dev speaker's folder; a voice is an index into this list."""
    dev = shared_path("speech/dev")
    others = sorted(folder for folder in dev.iterdir() if folder.name not in _DISTINCT)
    return [dev / name for name in _DISTINCT] + others


@functools.cache
def recording(voice):
    """The voice's longest recording, at the working rate."""
    longest = max(speaker_folders()[voice].iterdir(), key=lambda path: path.stat().st_size)
    return decode(longest.read_bytes())


_VOICES = Voices(recording)
turn, turn_wav, conversation = _VOICES.turn, _VOICES.turn_wav, _VOICES.conversation
