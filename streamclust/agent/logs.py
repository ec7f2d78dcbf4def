"""Structured logs: one record a line, as key=value pairs or as JSON."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any

from streamclust.agent.messages import Reply
from streamclust.agent.work.delivery import Outcome
from streamclust.stream.events import ClusteringEvent, LabelEvent

log = logging.getLogger(__name__)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_PLAIN = re.compile(r"[\w./:+-]+", re.ASCII)


class LineFormatter(logging.Formatter):
    """Values are quoted as JSON quotes them, so users' text can neither end a line nor act on a terminal."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        fields |= {
            key: value for key, value in vars(record).items() if key not in _STANDARD and value is not None
        }
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps(fields, default=str)
        return " ".join(f"{key}={_quoted(str(value))}" for key, value in fields.items())


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text)


def log_outcome(outcome: Outcome) -> None:
    """Speakers' names are left out: `forget` cannot reach a log."""
    match event := outcome.event:
        case LabelEvent():
            fields = event.model_dump(include={"stream", "id", "status", "speaker", "confidence", "reason"})
            log.log(logging.WARNING if event.status == "rejected" else logging.INFO, "label", extra=fields)
        case ClusteringEvent():
            fields = {"stream": event.stream, "revision": event.revision, "speakers": len(event.speakers)}
            log.info("clustering", extra=fields | {"k": event.quality.k, "usable": event.quality.usable})
        case Reply():
            log.info(
                "control", extra={"stream": event.stream, "request_id": event.request_id, "ok": event.ok}
            )
