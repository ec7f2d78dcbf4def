"""The window: a stream's recent labelled segments, oldest first."""

from collections import Counter
from itertools import takewhile

from streamclust.audio.signature import SignatureIndex, same_transmission
from streamclust.stream.rows import Turn
from streamclust.table import LazyTable


class Turns(LazyTable[Turn]):
    def __init__(self) -> None:
        super().__init__("turn", Turn)
        self.sizes: Counter[str] = Counter()  # turns of each speaker
        self.signatures = SignatureIndex()
        self._counts_after: dict[int, int] = {}  # a daemon asks each stream often, and rows may be on disk

    def put(self, key: str, row: Turn) -> None:
        if key in self._rows:
            self._uncount(self[key])
        else:
            self.signatures.add(key, row.digest, row.signature)
            self._counts_after.clear()
        self.sizes[row.speaker] += 1
        super().put(key, row)

    def pop(self, key: str) -> Turn:
        turn = super().pop(key)
        self._uncount(turn)
        self.signatures.remove(key)
        self._counts_after.clear()
        return turn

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
        if sequence not in self._counts_after:
            self._counts_after = {sequence: len(self.after(sequence))}
        return self._counts_after[sequence]

    def _uncount(self, turn: Turn) -> None:
        self.sizes[turn.speaker] -= 1
        if not self.sizes[turn.speaker]:
            del self.sizes[turn.speaker]
