"""Recent audio: in memory only, bounded, and gone with its speaker."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from streamclust.audio.wav import wav_bytes
from streamclust.stream.events import ClusteringEvent, LabelEvent
from streamclust.stream.segment import Segment

MAX_BYTES = 64 * 2**20  # over all streams: about 70 minutes of 16-bit audio at the working rate
_OVERHEAD_BYTES = 2048  # of a clip's own objects, so that tiny ones are bounded too


@dataclass(slots=True)
class Clip:
    audio: bytes  # an audio file of any kind
    label: LabelEvent
    own: set[str]  # its speaker, and the ids that were merged into that one: a merge can be undone
    others: set[str]  # likewise for its lesser voices

    @property
    def size(self) -> int:
        return len(self.audio) + _OVERHEAD_BYTES


class Clips:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes, self.bytes = max_bytes, 0
        self._streams: dict[str, dict[str, Clip]] = {}
        self._oldest_first: OrderedDict[tuple[str, str], None] = OrderedDict()

    def find(self, stream: str, id: str) -> Clip | None:
        return self._streams.get(stream, {}).get(id)

    def add(self, label: LabelEvent, segment: Segment) -> None:
        # Samples are copied: they may be a view that keeps a whole call, with other voices, alive.
        audio = segment.audio if isinstance(segment.audio, bytes) else None
        own = {label.speaker} if label.speaker else set()
        others = {part.speaker for part in label.parts or () if part.speaker} - own
        clip = Clip(
            audio or wav_bytes(segment.samples()), label.model_copy(update={"meta": None}), own, others
        )
        self._remove(label.stream, label.id)
        self._streams.setdefault(label.stream, {})[label.id] = clip
        self._oldest_first[label.stream, label.id] = None
        self.bytes += clip.size
        while self.bytes > self._max_bytes:
            self._remove(*next(iter(self._oldest_first)))

    def follow(self, clustering: ClusteringEvent) -> None:
        """Take in corrections, and drop the audio of voices that are gone, even from before the window."""
        for id, clip in list(self._streams.get(clustering.stream, {}).items()):
            if speaker := clustering.labels.get(clip.label.duplicate_of or id):
                clip.own = {speaker} | {each for each in clip.own if clustering.heir_of(each) == speaker}
            for voices in clip.own, clip.others:
                heirs = [clustering.heir_of(each) for each in voices]
                voices.update(filter(None, heirs))
                if None in heirs:
                    self._remove(clustering.stream, id)

    def forget(self, stream: str, ids: Iterable[str]) -> None:
        for id in ids:
            self._remove(stream, id)

    def _remove(self, stream: str, id: str) -> None:
        if clip := self._streams.get(stream, {}).pop(id, None):
            self.bytes -= clip.size
            del self._oldest_first[stream, id]
            if not self._streams[stream]:
                del self._streams[stream]
