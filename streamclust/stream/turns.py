"""The recent labelled segments of a stream, oldest first."""

from collections import Counter
from itertools import takewhile

from streamclust.audio.signature import SignatureIndex
from streamclust.stream.rows import Turn
from streamclust.stream.table import Table


class Turns(Table[Turn]):
    def __init__(self) -> None:
        super().__init__("turn", Turn)
        self.sizes: Counter[str] = Counter()  # turns of each voice
        self._digests: dict[str, str] = {}
        self._signatures = SignatureIndex()

    def put(self, key: str, row: Turn) -> None:
        if key in self._rows:
            self._uncount(self._rows[key])
        else:
            self._digests[row.digest] = key
            self._signatures.add(key, row.signature)
        self.sizes[row.speaker] += 1
        super().put(key, row)

    def pop(self, key: str) -> Turn:
        turn = super().pop(key)
        self._uncount(turn)
        del self._digests[turn.digest]
        self._signatures.remove(key)
        return turn

    def original_of(self, digest: str, signature: bytes) -> Turn | None:
        """The turn that holds the same transmission."""
        key = self._digests.get(digest) or self._signatures.find(signature)
        return None if key is None else self._rows[key]

    def after(self, sequence: int) -> list[Turn]:
        """The turns that came after so many arrivals."""
        return list(takewhile(lambda turn: turn.sequence > sequence, reversed(self._rows.values())))[::-1]

    def _uncount(self, turn: Turn) -> None:
        self.sizes[turn.speaker] -= 1
        if not self.sizes[turn.speaker]:
            del self.sizes[turn.speaker]
