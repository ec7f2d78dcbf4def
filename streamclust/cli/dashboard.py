"""The dashboard as a companion of the daemon, with the command that sends it a sample."""

import shlex
import sys

from streamclust.agent.daemon import Companion
from streamclust.agent.settings import BrokerSettings, DaemonSettings
from streamclust.dashboard.web.port import Port
from streamclust.sources.sample import SAMPLE, STREAM
from streamclust.sources.talkgroups import Talkgroups


def dashboard(port: Port | None, settings: DaemonSettings, upload_key: str | None = None) -> Companion | None:
    if port is None:
        return None
    from streamclust.dashboard.web.server import serving
    from streamclust.dashboard.web.uploads import Uploads

    talkgroups = Talkgroups.parse(settings.group, settings.ignore, settings.system)
    command = _sample_command(settings.broker) if settings.broker.enabled else _brokerless(port, settings)
    return lambda agent: serving(
        port, command, agent, Uploads(upload_key, talkgroups, agent) if upload_key else None
    )


def _brokerless(port: Port, settings: DaemonSettings) -> str:
    files = f"{shlex.quote(str(SAMPLE))}/*.opus"
    if settings.watch:
        return f"cp {files} {shlex.quote(str(settings.watch.absolute()))}"
    fields = "-F 'key=<KEY_FILE' -F system=1 -F talkgroup=101 -F dateTime=$(date +%s) -F \"audio=@$file\""
    return f"for file in {files}; do curl {fields} {port.url}api/call-upload; done"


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
