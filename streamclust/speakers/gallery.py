"""Every speaker id in use. Those with no segment in the window are the gallery."""

from collections import Counter, defaultdict
from dataclasses import replace

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.stream.rows import SpeakerRecord, Turn
from streamclust.table import Table

POOLED_SEGMENTS = 50  # a voiceprint weighs no more than this, so that it follows a change of radio
MAX_RADIOS = 20  # listed for one speaker


class SpeakerTable(Table[SpeakerRecord]):
    def __init__(self) -> None:
        super().__init__("voice", SpeakerRecord)

    def shown(self, id: str) -> SpeakerRecord:
        """The voice whose id and name this one is shown under."""
        return self._rows[self._rows[id].merged_into or id]

    def families(self) -> dict[str, list[SpeakerRecord]]:
        """The voices that are shown under each id."""
        families = defaultdict(list)
        for speaker in self.values():
            families[speaker.merged_into or speaker.id].append(speaker)
        return dict(families)

    def curated(self) -> set[str]:
        """The ids that a user has named or merged, which no re-clustering may undo."""
        merged = {
            id for speaker in self.values() if speaker.merged_into for id in (speaker.id, speaker.merged_into)
        }
        return merged | {speaker.id for speaker in self.values() if speaker.name}

    def take_in(self, id: str, other: SpeakerRecord) -> None:
        """Add another's past to this voice's."""
        speaker = self._rows[id]
        if other.voiceprint is None:
            return
        earlier, later = sorted((speaker, other), key=lambda each: each.sequence)
        radios = Counter(other.radios) + Counter(speaker.radios)  # of equals, the newer stays listed
        self.put(
            id,
            replace(
                speaker,
                voiceprint=pooled(speaker.voiceprint, other.voiceprint),
                segments=speaker.segments + other.segments,
                seconds=speaker.seconds + other.seconds,
                radios=dict(radios.most_common(MAX_RADIOS)),
                time=earlier.time if later.time is None else later.time,
                received=later.received,
                sequence=later.sequence,
            ),
        )


def remains_of(turn: Turn, arrivals: int) -> SpeakerRecord:
    """What a turn leaves to its voice when it leaves the window."""
    return SpeakerRecord(
        id=turn.speaker,
        voiceprint=turn.voiceprint,
        segments=1,
        seconds=turn.duration,
        radios={} if turn.radio_id is None else {turn.radio_id: 1},
        time=turn.time,
        received=turn.received,
        sequence=arrivals,
    )


def pooled(kept: Voiceprint | None, added: Voiceprint) -> Voiceprint:
    pool = added if kept is None else Voiceprint.pool([kept, added])
    if pool.segments <= POOLED_SEGMENTS:
        return pool
    seconds = pool.speech_seconds * POOLED_SEGMENTS / pool.segments
    return replace(pool, speech_seconds=seconds, segments=POOLED_SEGMENTS)
