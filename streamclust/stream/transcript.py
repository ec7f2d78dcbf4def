"""What a stream's events add up to: each turn's final speaker, and each clustering beside the truth."""

from collections import Counter
from dataclasses import dataclass, field

from streamclust.quality.purity import purities
from streamclust.stream.events import ClusteringEvent, Event, LabelEvent, Part, Quality


@dataclass
class TranscriptTurn:
    label: LabelEvent  # as first given
    speaker: str | None  # after corrections
    truth: str | None
    # For each of the label's parts: its speaker after merges, or None where it is the segment's own.
    others: list[str | None] = field(default_factory=list)

    def parts(self) -> list[Part]:
        """Who speaks when within the segment, after corrections."""
        whole = [Part(start=0, end=self.label.duration or 0, speaker=self.speaker)]
        pairs = zip(self.label.parts or (), self.others, strict=True)
        return [part.model_copy(update={"speaker": other or self.speaker}) for part, other in pairs] or whole

    def follow_merges(self, clustering: ClusteringEvent) -> None:
        """A forgotten speaker keeps its id here."""
        ids = self.speaker, *self.others
        self.speaker, *self.others = (id and (clustering.heir_of(id) or id) for id in ids)


@dataclass(frozen=True)
class Checkpoint:
    """One clustering, without its labels."""

    segments: int
    quality: Quality
    true_k: float | None  # over the segments whose speaker is known; None if there are none


@dataclass
class Transcript:
    """Of one stream."""

    turns: list[TranscriptTurn] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    clustering: ClusteringEvent | None = None  # the latest
    names: dict[str, str | None] = field(default_factory=dict)  # as each speaker was last listed
    _labelled: dict[str, TranscriptTurn] = field(default_factory=dict)
    _copies: dict[str | None, list[TranscriptTurn]] = field(default_factory=dict)  # by their original

    def take(self, event: Event, truth: str | None = None) -> None:
        """`truth` is who really spoke in a label's segment."""
        if isinstance(event, LabelEvent):
            self._take_label(event, truth)
        else:
            self._take_clustering(event)

    def _take_label(self, label: LabelEvent, truth: str | None) -> None:
        earlier = self._labelled.get(label.id)
        if earlier and (earlier.label.time, earlier.label.duration) == (label.time, label.duration):
            return  # the same segment again, as when a recorder wrote a call twice
        others = [None if part.speaker == label.speaker else part.speaker for part in label.parts or ()]
        turn = TranscriptTurn(label, label.speaker, truth, others)
        self.turns.append(turn)
        if label.status == "labelled":
            self._labelled[label.id] = turn
        elif label.status == "duplicate":
            self._copies.setdefault(label.duplicate_of, []).append(turn)

    def _take_clustering(self, clustering: ClusteringEvent) -> None:
        ended = clustering.retired != (self.clustering.retired if self.clustering else {})
        self.clustering = clustering
        self.names |= {speaker.speaker: speaker.name for speaker in clustering.speakers}
        for turn in self.turns if ended else ():  # those that have left the window too
            turn.follow_merges(clustering)
        for id in clustering.labels.keys() & self._labelled.keys():
            for turn in self._labelled[id], *self._copies.get(id, ()):
                turn.speaker = clustering.labels[id]
        known = self._known_pairs()
        true_k = (
            purities([speaker for speaker, _ in known], [truth for _, truth in known]).k if known else None
        )
        self.checkpoints.append(Checkpoint(len(clustering.labels), clustering.quality, true_k))

    def true_voices(self) -> dict[str, Counter[str]]:
        """Who really spoke under each speaker id of the latest clustering."""
        voices: dict[str, Counter[str]] = {}
        for speaker, truth in self._known_pairs():
            voices.setdefault(speaker, Counter())[truth] += 1
        return voices

    def _known_pairs(self) -> list[tuple[str, str]]:
        labels = self.clustering.labels.items() if self.clustering else ()
        turns = ((speaker, self._labelled.get(id)) for id, speaker in labels)
        return [(speaker, turn.truth) for speaker, turn in turns if turn and turn.truth]
