"""When unnamed voices have been silent for too long.

Silence counts from when a voice's last segment was received, by the caller's clock. A segment's own time
is its sender's word: an old one would wipe a backfill at once, and one in the future would never expire.
"""

from dataclasses import replace

from streamclust.stream.memory import Memory

SECONDS_A_DAY = 86400


def stamp(memory: Memory, now: float) -> None:
    """Date whatever came without the time of its receipt."""
    for turn in [turn for turn in memory.window.values() if turn.received is None]:
        memory.window.put(turn.id, replace(turn, received=now))
    for voice in [voice for voice in memory.voices.values() if voice.voiceprint and voice.received is None]:
        memory.voices.put(voice.id, replace(voice, received=now))


def deadlines(memory: Memory) -> dict[str, float]:
    """When each unnamed speaker expires. What is not dated yet counts from the epoch."""
    heard = [(turn.speaker, turn.received) for turn in memory.window.values()]
    heard += [(voice.id, voice.received) for voice in memory.voices.values()]
    last: dict[str, float] = {}
    for id, received in heard:
        shown = memory.voices.shown(id)
        if shown.name is None:
            last[shown.id] = max(last.get(shown.id, 0.0), received or 0.0)
    return {id: received + memory.settings.forget_after_days * SECONDS_A_DAY for id, received in last.items()}
