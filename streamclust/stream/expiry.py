"""When unnamed voices have been silent for too long.

Silence counts from when a voice's last segment was received, by the caller's clock. A segment's own time
is its sender's word: an old one would wipe a backfill at once, and one in the future would never expire.
"""

from dataclasses import replace

from streamclust.stream.state import StreamState


def stamp(state: StreamState, now: float) -> None:
    """Date whatever came without the time of its receipt."""
    for turn in [turn for turn in state.window.values() if turn.received is None]:
        state.window.put(turn.id, replace(turn, received=now))
    for speaker in [
        speaker for speaker in state.speakers.values() if speaker.voiceprint and speaker.received is None
    ]:
        state.speakers.put(speaker.id, replace(speaker, received=now))


def deadlines(state: StreamState) -> dict[str, float]:
    """When each unnamed speaker expires. What is not dated yet counts from the epoch."""
    heard = [(turn.speaker, turn.received) for turn in state.window.values()]
    heard += [(speaker.id, speaker.received) for speaker in state.speakers.values()]
    last: dict[str, float] = {}
    for id, received in heard:
        shown = state.speakers.shown(id)
        if shown.name is None:
            last[shown.id] = max(last.get(shown.id, 0.0), received or 0.0)
    return {id: received + state.settings.forget_after_seconds for id, received in last.items()}
