"""The time by which voices expire."""

import time

_SLACK_SECONDS = 3600.0  # by which the system's clock may run ahead and be believed at once
_PROOF_SECONDS = 3600.0  # for which a larger jump must last


class SteadyClock:
    """Epoch seconds that never go back, and follow no jump at once: what has expired is gone for good."""

    def __init__(self, last: float | None) -> None:
        """`last` is what it showed when the daemon last ran."""
        self._offset = (time.time() if last is None else last) - time.monotonic()
        self._ahead_since: float | None = None

    def latest(self) -> float:
        """What to date an arrival with. If a jump proves true, it must not be as old as the jump is long."""
        return max(self.now(), time.time())

    def now(self) -> float:
        elapsed = time.monotonic()
        lead = time.time() - (elapsed + self._offset)
        if lead <= _SLACK_SECONDS:
            self._ahead_since = None
        elif self._ahead_since is None:
            self._ahead_since = elapsed
        if lead > 0 and (self._ahead_since is None or elapsed - self._ahead_since >= _PROOF_SECONDS):
            self._offset += lead
        return elapsed + self._offset
