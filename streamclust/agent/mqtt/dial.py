"""Opens a connection to the broker, for the daemon and for its clients."""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from streamclust.agent.settings import BrokerSettings
from streamclust.agent.topics import RECEIVE_MAXIMUM
from streamclust.errors import BrokerError, InputError

_KEEPALIVE_SECONDS = 30
_FOR_EVER = 2**32 - 1


class RefusedError(BrokerError):
    """The broker is there, but waiting will not help: it does not trust us, or we it."""


def new_client(broker: BrokerSettings, session: str = "", version_5: bool = False) -> Client:
    """Every broker speaks MQTT 3.1.1. With a `session` the broker keeps the client's messages."""
    if not broker.enabled:
        raise InputError("this command needs a broker, and --broker is off")
    protocol, clean = (MQTTv5, None) if version_5 else (MQTTv311, not session)
    client = Client(CallbackAPIVersion.VERSION2, session, clean, protocol=protocol, manual_ack=bool(session))
    if broker.user is not None:
        client.username_pw_set(broker.user, broker.password)
    if broker.tls:
        client.tls_set_context(_tls_context(broker))
    client.on_socket_open = lambda _client, _data, opened: _send_at_once(opened)
    return client


def dial(client: Client, broker: BrokerSettings) -> None:
    """Block until CONNECT is sent. The broker's answer comes to `client.on_connect`."""
    lasting: dict[str, Any] = {}
    if client.protocol == MQTTv5:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval, properties.ReceiveMaximum = _FOR_EVER, RECEIVE_MAXIMUM
        lasting = {"clean_start": False, "properties": properties}
    try:
        client.connect(broker.host, broker.port, _KEEPALIVE_SECONDS, **lasting)
    except ssl.SSLCertVerificationError as error:
        raise RefusedError(
            f"the certificate of {broker.url} is not trusted ({error.verify_message}): "
            "check the host's name, or give its authority with --ca-file"
        ) from error
    except OSError as error:
        raise BrokerError(f"cannot reach the broker at {broker.url} ({error.strerror or error})") from error


def refusal(broker: BrokerSettings, reason: ReasonCode) -> BrokerError:
    if reason in ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded"):
        return BrokerError(f"the broker at {broker.url} is not ready")
    return RefusedError(
        f"the broker at {broker.url} refused ({reason}): check --username, the password and the broker's ACL"
    )


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            # The empty password makes an encrypted key an error, in place of a prompt that nobody sees.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (broker.ca_file, broker.cert_file, broker.key_file) if file)
        raise InputError(f"{files}: not usable for TLS ({error.strerror})") from error
    return context


def _send_at_once(opened: object) -> None:
    # Otherwise a label waits up to 40 ms behind the acknowledgement before it.
    if isinstance(opened, socket.socket):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
