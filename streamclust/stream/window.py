"""The window: a stream's recent labelled segments, oldest first."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from streamclust.audio.signature import SignatureIndex, same_transmission
from streamclust.stream.rows import Turn, TurnSummary
from streamclust.table import LEFT, LazyTable


class Turns(LazyTable[Turn]):
    def __init__(self) -> None:
        super().__init__("turn", Turn)
        self.sizes: Counter[str] = Counter()  # turns of each speaker
        self.signatures = SignatureIndex()
        self._summaries: dict[str, TurnSummary] = {}  # of rows that are left in the store
        self.sheds = 0
        # The latest question of `count_after`, and its answer: a daemon asks each stream often.
        self._counted: tuple[int, int] | None = None

    def put(self, key: str, row: Turn) -> None:
        if key in self._rows:
            self._uncount(self[key])
        else:
            self.signatures.add(key, row.digest, row.signature)
            self._counted = None
        self.sizes[row.speaker] += 1
        super().put(key, row)

    def pop(self, key: str) -> Turn:
        turn = super().pop(key)
        self._uncount(turn)
        self.signatures.remove(key)
        self._counted = None
        return turn

    @property
    def in_memory(self) -> int:
        return min(len(self), super().in_memory + len(self._summaries))

    def shed(self) -> None:
        super().shed()
        self._summaries, self.sheds = {}, self.sheds + 1

    def learn(self, summaries: Iterable[TurnSummary], sheds: int) -> None:
        """Of the turns as they were after so many `sheds`. One that has changed since is still in memory."""
        if self.left and sheds == self.sheds:
            self._summaries = {each.id: each for each in summaries}

    def summaries(self) -> list[Turn | TurnSummary]:
        """Oldest first. A turn that is in memory stands for itself."""
        self.bring(self._rows.keys() - self._summaries.keys() if self.left else ())
        return [self._summaries[id] if turn is LEFT else turn for id, turn in self._rows.items()]

    def original_of(self, digest: str, signature: bytes) -> Turn | None:
        """The turn that holds the same transmission."""
        if key := self.signatures.with_digest(digest):
            return self[key]
        alike = (self[key] for key in self.signatures.shortlist(signature))
        return next((turn for turn in alike if same_transmission(signature, turn.signature)), None)

    def after(self, sequence: int) -> list[Turn]:
        """The turns that came after so many arrivals."""
        newest_first = map(self.__getitem__, reversed(self._rows))
        return list(takewhile(lambda turn: turn.sequence > sequence, newest_first))[::-1]

    def count_after(self, sequence: int) -> int:
        if not self._counted or self._counted[0] != sequence:
            self._counted = sequence, len(self.after(sequence))
        return self._counted[1]

    def _uncount(self, turn: Turn) -> None:
        self.sizes[turn.speaker] -= 1
        if not self.sizes[turn.speaker]:
            del self.sizes[turn.speaker]
