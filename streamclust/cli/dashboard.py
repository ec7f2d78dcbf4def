"""The dashboard as a companion of the daemon, with the command that sends it a sample."""

import shlex
import sys
from functools import partial

from streamclust.agent.daemon import Companion
from streamclust.agent.settings import BrokerSettings
from streamclust.dashboard.web.port import Port
from streamclust.sources.sample import SAMPLE, STREAM


def dashboard(port: Port | None, broker: BrokerSettings) -> Companion | None:
    if port is None:
        return None
    from streamclust.dashboard.web.server import serving

    return partial(serving, port, _sample_command(broker))


def _sample_command(broker: BrokerSettings) -> str:
    options = {
        "--stream": STREAM,
        "--speed": 10,
        "--broker": broker.url,
        "--prefix": broker.prefix if broker.prefix != BrokerSettings.prefix else None,
        "--username": broker.username,
        "--ca-file": broker.ca_file and broker.ca_file.absolute(),
        "--cert-file": broker.cert_file and broker.cert_file.absolute(),
        "--key-file": broker.key_file and broker.key_file.absolute(),
    }
    given = [str(word) for option in options.items() if option[1] for word in option]
    return shlex.join([sys.executable, "-m", "streamclust", "send", str(SAMPLE), *given])
