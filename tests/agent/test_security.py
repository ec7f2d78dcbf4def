"""TLS, passwords and the shipped ACL, against a real mosquitto."""

import subprocess

import pytest

from streamclust.agent.client import Client
from streamclust.agent.messages import Control
from streamclust.agent.settings import BrokerSettings
from streamclust.errors import BrokerError
from streamclust.stream.segment import Segment
from tests.synthetic import turn_wav
from tools.mosquitto import PATIENCE, SHIPPED_CONF

PASSWORD = "correct horse ✓"


def secure(broker, name="IP:127.0.0.1"):
    """Start the broker with TLS, passwords and the ACL. Return its URL and its certificate."""
    certificate, key, passwords = (broker.folder / each for each in ("server.crt", "server.key", "passwords"))
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext"]
    request += [f"subjectAltName={name}", "-out", certificate, "-keyout", key]
    subprocess.run(request, check=True, capture_output=True)
    passwords.touch()
    for user in ("streamclust", "operator", "recorder"):
        subprocess.run(["mosquitto_passwd", "-b", passwords, user, PASSWORD], check=True, capture_output=True)
    broker.settings += [f"certfile {certificate}", f"keyfile {key}", "allow_anonymous false"]
    broker.settings += [f"password_file {passwords}", f"acl_file {SHIPPED_CONF.with_suffix('.acl')}"]
    return broker.start().url.replace("mqtt:", "mqtts:"), certificate


def test_works_over_tls_with_a_password_file_under_the_shipped_acl(stopped_broker, serve, tmp_path):
    url, certificate = secure(stopped_broker)
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", encoding="utf-8-sig")
    options = [
        "--ca-file",
        certificate,
        "--username",
        "streamclust",
        "--password-file",
        tmp_path / "password",
    ]
    daemon = serve(*options, url=url)

    def client(user, timeout=PATIENCE):
        return Client(BrokerSettings(url, username=user, password=PASSWORD, ca_file=certificate), timeout)

    with client("operator") as operator:
        operator.require_daemon(PATIENCE)
        operator.send("fire", Segment(turn_wav(0)))
        speaker = operator.next_event(PATIENCE).speaker
        with client("recorder", timeout=2) as recorder, pytest.raises(BrokerError, match="no reply"):
            recorder.request("fire", Control(action="forget", speaker=speaker))
        assert [each.speaker for each in operator.request("fire", Control(action="list")).speakers] == [
            speaker
        ]
    assert "horse" not in daemon.log


@pytest.mark.parametrize(
    ("name", "trusted", "password", "cause"),
    [
        ("IP:127.0.0.1", False, PASSWORD, "not trusted"),
        ("DNS:other.invalid", True, PASSWORD, "mismatch"),
        ("IP:127.0.0.1", True, "wrong horse", "refused"),
    ],
)
def test_a_broker_that_is_not_trusted_or_refuses_ends_the_start(
    stopped_broker, serve, name, trusted, password, cause
):
    url, certificate = secure(stopped_broker, name)
    options = ["--username", "streamclust", *(["--ca-file", certificate] if trusted else [])]
    daemon = serve(*options, url=url, online=False, env={"STREAMCLUST_PASSWORD": password})
    assert daemon.process.wait(PATIENCE) == 1
    assert (
        cause in daemon.log.splitlines()[-1] and "horse" not in daemon.log and "Traceback" not in daemon.log
    )
