"""A call that the watcher has found whole, until its labels are safe."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import StreamclustError
from streamclust.sources.arrival import Arrival, Item, fitted, read_bounded
from streamclust.sources.read_files import ALONE, ReadFile, Stamp, digest
from streamclust.stream.names import MAX_ID_LENGTH

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class FoundCall:
    stream: str | None  # None if it is ignored
    files: dict[Path, ReadFile]  # the audio first
    read_all: Callable[[], list[Item]]
    bytes_read: int = 0  # of the audio, when its writer paused and it was taken for whole
    settled: bool = False  # to be set once its keys are stored

    @property
    def keys(self) -> list[str]:
        """To be stored together with its labels."""
        return [key for file in self.files.values() for key in file.keys]

    @property
    def task(self) -> Callable[[], list[Item]]:
        """It reads the call, in any process. Ask `confirm` afterwards."""
        if self.bytes_read:
            return partial(_rest, self.read_all, next(iter(self.files)), self.bytes_read)
        return self.read_all

    def confirm(self) -> bool:
        """False, and then it has no keys, if its files changed as it waited: they are found anew."""
        path = next(iter(self.files))
        files = {
            path: file if file.digest == ALONE else replace(file, digest=digest(path, file.stamp.size))
            for path, file in self.files.items()
        }
        with suppress(OSError):  # then the items say that it cannot be read
            if Stamp.of(path) != files[path].stamp:
                _log.warning("%r was changed, moved or removed before its turn", str(path))
                files = {}
        self.files = files
        return bool(files)


def _rest(read_all: Callable[[], list[Item]], path: Path, bytes_read: int) -> list[Item]:
    """What was added to the audio, in segments whose ids say at which second they begin."""
    items = read_all()
    try:
        heard = len(decode(read_bounded(path)[:bytes_read])) / SAMPLE_RATE
        return [rest for item in items for rest in _after(item, heard)]
    except StreamclustError:
        return items


def _after(item: Item, seconds: float) -> list[Item]:
    if not isinstance(item, Arrival) or (late := seconds - item.segment.source.start) <= 0:
        return [item]
    segment, samples = item.segment, item.segment.samples()[round(late * SAMPLE_RATE) :]
    rest = replace(
        segment,
        audio=samples,
        id=fitted(f"{segment.id}@{seconds:.1f}", MAX_ID_LENGTH),
        time=segment.time and segment.time + late,
        source=segment.source.model_copy(
            update={"start": seconds, "end": seconds + len(samples) / SAMPLE_RATE}
        ),
    )
    return [replace(item, segment=rest)] if len(samples) else []
