"""A real mosquitto on a free loopback port, a subscriber to it, and `streamclust serve` as a process."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from streamclust.audio.wav import wav_bytes

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
SHIPPED_CONF = Path(__file__).parents[1] / "service" / "mosquitto.conf"
PATIENCE = 120  # seconds: it only bounds a failing test, on however busy a machine


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(0.01)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def shipped_settings():
    """The lines of service/mosquitto.conf that do not depend on where it is installed."""
    local = ("#", "listener", "allow_anonymous", "persistence_location", "log_dest")
    return [line for line in SHIPPED_CONF.read_text().splitlines() if line and not line.startswith(local)]


class Mosquitto:
    def __init__(self, folder, settings=None):
        """`settings` are lines of mosquitto.conf: the shipped ones unless given."""
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = shipped_settings() if settings is None else settings
        folder.mkdir(parents=True, exist_ok=True)

    def _write_conf(self):
        # Started by root, it would otherwise become a user who cannot read the test's folder.
        lines = ["user root", f"persistence_location {self.folder}/", f"listener {self.port} 127.0.0.1"]
        if not any(line.startswith("allow_anonymous") for line in self.settings):
            lines.append("allow_anonymous true")
        (conf := self.folder / "mosquitto.conf").write_text("\n".join([*lines, *self.settings, ""]))
        return conf

    def start(self):
        conf, log = self._write_conf(), self.folder / "mosquitto.log"
        with log.open("w") as file:
            self.process = subprocess.Popen([MOSQUITTO, "-c", conf], stdout=file, stderr=file)
        wait_for(lambda: " running" in log.read_text() or self.process.poll() is not None, "mosquitto")
        assert self.process.poll() is None, log.read_text()
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()

    def reload(self):
        """Take up changed `settings`."""
        self._write_conf()
        self.process.send_signal(signal.SIGHUP)

    def restart(self):
        self.stop()
        self.start()


class Subscriber:
    """Keeps every message under the given topics, and publishes. A `session` outlasts a broker's restart."""

    OUTPUTS = (
        "+/+/label",
        "+/+/clustering",
        "+/+/quality",
        "+/+/reply",
        "+/+/turn",
        "+/+/match",
        "+/_status/+",
    )

    def __init__(self, broker, topics=OUTPUTS, session=""):
        self.messages, subscribed = [], []
        self.client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        self.client.reconnect_delay_set(1, 1)
        self.client.on_connect = lambda client, *_: client.subscribe([(topic, 1) for topic in topics])
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", broker.port)
        # Otherwise what it publishes waits up to 40 ms behind its own acknowledgements.
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.loop_start()
        wait_for(lambda: subscribed, "the subscription")

    def publish(self, topic, payload, qos=1, retain=False):
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        return self.client.publish(topic, payload, qos, retain)

    def received(self, ending):
        """The JSON of the messages so far whose topic has this ending."""
        return [json.loads(each.payload) for each in self.messages[:] if each.topic.endswith(ending)]

    def take(self):
        """The JSON of the messages so far, which are then no longer kept."""
        return [json.loads(self.messages.pop(0).payload) for _ in range(len(self.messages))]

    def wait(self, ending, count=1, where=lambda message: True):
        """The messages with this ending for which `where` holds, once there are `count` of them."""

        def enough():
            found = [message for message in self.received(ending) if where(message)]
            return len(found) >= count and found

        return wait_for(enough, f"{count} of {ending}")

    def ask(self, stream, /, **control):
        """The reply to a control request."""
        request_id = uuid.uuid4().hex
        self.publish(f"streamclust/{stream}/control", control | {"request_id": request_id})
        return self.wait("/reply", where=lambda reply: reply["request_id"] == request_id)[0]

    def send_turns(self, stream, turns):
        """Publish (voice, samples) pairs as <voice>-<number>. Return the clustering of them all."""
        ids = [f"{voice}-{number}" for number, (voice, _) in enumerate(turns)]
        for id, (_, samples) in zip(ids, turns, strict=True):
            self.publish(f"streamclust/{stream}/audio/{id}", wav_bytes(samples))
        return self.wait(f"/{stream}/clustering", where=lambda event: event["labels"].keys() >= set(ids))[-1]

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class Daemon:
    """`streamclust serve` with its state and its log in `folder`."""

    def __init__(self, url, folder, *options, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.state, self._log, self.process = folder / "state", folder / "serve.log", None
        self.command = [sys.executable, "-m", "streamclust", "serve", "--broker", url, "--state", self.state]
        self.command += [str(option) for option in options]
        self._env = os.environ | {"STREAMCLUST_QUIET_SECONDS": "0.2"} | (env or {})

    @property
    def log(self):
        """What the latest start has written."""
        return self._log.read_text()

    def start(self, online=True):
        with self._log.open("w") as file:
            self.process = subprocess.Popen(self.command, stdout=file, stderr=file, env=self._env)
        if online:
            self.wait_for_log("online")
        return self

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log or self.process.poll() is not None, f"{text!r} in the log")
        assert text in self.log, self.log

    def megabytes(self):
        """Resident memory, with that of its child processes, and the database with its journal."""
        pid = str(self.process.pid)
        kilobytes = sum(
            map(int, subprocess.check_output(["ps", "-o", "rss=", "-p", pid, "--ppid", pid]).split())
        )
        return kilobytes / 2**10, sum(path.stat().st_size for path in self.state.glob("state.db*")) / 2**20

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
