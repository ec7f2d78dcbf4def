"""What only the broker can lose, as far as a client can tell, each with its remedy."""

import logging

from streamclust.agent.counters import Counters
from streamclust.agent.mqtt.connection import Connection

log = logging.getLogger(__name__)

_CONF = "the settings in service/mosquitto.conf"
_STOCK_QUEUE = range(1000, 1021)  # messages that mosquitto keeps by default, and those that were under way
_CALL_BYTES_A_SECOND = 43_000  # in a message of trunk-recorder's plugin
_LONG_CALL_SECONDS = 300
_DAY_SECONDS = 86_400


def note_connection(counters: Counters, connection: Connection, had_session: bool, queued: int) -> None:
    """`queued` counts the messages that had waited for us."""
    if had_session and not connection.resumed:
        note_loss(
            counters, "session", f"the broker lost our session, and what was sent meanwhile: use {_CONF}"
        )
    if queued in _STOCK_QUEUE:
        loss = f"{queued:,} messages waited, which is all that mosquitto keeps by default: use {_CONF}"
        note_loss(counters, "queue", loss)
    seconds = connection.max_packet / _CALL_BYTES_A_SECOND
    risks = {
        "packet": seconds < _LONG_CALL_SECONDS
        and f"the broker drops messages over {connection.max_packet:,.0f} bytes, such as a call of over "
        f"{seconds:.0f} s: raise its max_packet_size, or use uploads",
        "expiry": connection.session_seconds < _DAY_SECONDS
        and f"the broker keeps our messages for only {connection.session_seconds:,.0f} s while we are away: "
        "raise its session expiry",
    }
    for kind, risk in risks.items():
        note_risk(counters, kind, risk or None)


def note_old_protocol(counters: Counters, old: bool) -> None:
    risk = "the broker has no MQTT 5, so a burst can overflow its queue unseen: lift that limit"
    note_risk(counters, "protocol", risk if old else None)


def note_qos_0(counters: Counters) -> None:
    risk = f"audio comes at QoS 0, which is lost while the daemon is down: send at QoS 1, or use {_CONF}"
    note_risk(counters, "qos", risk)


def note_loss(counters: Counters, kind: str, loss: str) -> None:
    log.error("messages may have been lost", extra={"cause": loss})
    counters.note_loss(kind, loss)


def note_risk(counters: Counters, kind: str, risk: str | None) -> None:
    if risk and counters.risks.get(kind) != risk:
        log.warning("messages can be lost", extra={"cause": risk})
        counters.risks[kind] = risk
    elif not risk:
        counters.risks.pop(kind, None)
