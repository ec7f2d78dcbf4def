"""When unnamed voices have been silent for too long.

Silence counts from when a voice's last segment was received, by the caller's clock. A segment's own time
is its sender's word: an old one would wipe a backfill at once, and one in the future would never expire.
"""

from dataclasses import replace

from streamclust.stream.state import StreamState


def stamp(state: StreamState, now: float, redate: bool) -> None:
    """Date whatever came without the time of its receipt and, with `redate`, under a clock that was ahead."""

    def undated(received: float | None) -> bool:
        return received is None or (redate and received > now)

    for turn in state.window.several(turn.id for turn in state.window.summaries() if undated(turn.received)):
        state.window.put(turn.id, replace(turn, received=now))
    for speaker in [each for each in state.speakers.values() if each.voiceprint and undated(each.received)]:
        state.speakers.put(speaker.id, replace(speaker, received=now))


def deadlines(state: StreamState) -> dict[str, float]:
    """When each unnamed speaker expires. What is not dated yet counts from the epoch."""
    heard = {id: speaker.received or 0.0 for id, speaker in state.speakers.items()}
    for turn in state.window.summaries():
        if turn.received and turn.received > heard[turn.speaker]:
            heard[turn.speaker] = turn.received
    last: dict[str, float] = {}
    for id, received in heard.items():
        shown = state.speakers.shown(id)
        if shown.name is None:
            last[shown.id] = max(last.get(shown.id, 0.0), received)
    return {id: received + state.settings.forget_after_seconds for id, received in last.items()}
