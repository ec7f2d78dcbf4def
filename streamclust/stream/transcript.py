"""What a stream's events add up to: each turn's final speaker, and each clustering beside the truth."""

from collections import Counter
from dataclasses import dataclass, field

from streamclust.quality.purity import purities
from streamclust.stream.events import ClusteringEvent, Event, LabelEvent, Quality


@dataclass
class Entry:
    label: LabelEvent  # as first given
    speaker: str | None  # after corrections
    truth: str | None


@dataclass(frozen=True)
class Checkpoint:
    """One clustering, without its labels."""

    segments: int
    quality: Quality
    true_k: float | None  # over the segments whose speaker is known; None if there are none


@dataclass
class Transcript:
    """Of one stream."""

    turns: list[Entry] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    clustering: ClusteringEvent | None = None  # the latest
    _labelled: dict[str, Entry] = field(default_factory=dict)
    _copies: dict[str | None, list[Entry]] = field(default_factory=dict)  # by the id of their original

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
        turn = Entry(label, label.speaker, truth)
        self.turns.append(turn)
        if label.status == "labelled":
            self._labelled[label.id] = turn
        elif label.status == "duplicate":
            self._copies.setdefault(label.duplicate_of, []).append(turn)

    def _take_clustering(self, clustering: ClusteringEvent) -> None:
        ended = clustering.retired.keys() - (self.clustering.retired if self.clustering else ())
        self.clustering = clustering
        for turn in self.turns if ended else ():  # those that have left the window follow a merge too
            if turn.speaker in ended:
                turn.speaker = clustering.retired[turn.speaker] or turn.speaker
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
