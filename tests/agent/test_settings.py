import pytest

from streamclust.agent.settings import BrokerSettings, DaemonSettings, Shard
from streamclust.errors import InputError


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("mqtt://broker", ("broker", 1883, False, None)),
        ("mqtts://a%40b@broker/", ("broker", 8883, True, "a@b")),
        ("MQTT://[::1]:1884", ("::1", 1884, False, None)),
    ],
)
def test_a_url_gives_host_port_tls_and_user(url, parts):
    broker = BrokerSettings(url)
    assert (broker.host, broker.port, broker.tls, broker.user) == parts


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "mqtt://me:secret@broker"}, "--password-file"),
        ({"url": "mqtt://me:secret/x@broker"}, "mqtt://"),
        ({"url": "me:secret@broker"}, "mqtt://"),
        ({"url": "mqtt://broker:99999"}, "mqtt://"),
        ({"url": "http://broker:1883"}, "mqtt://"),
        ({"password": "secret"}, "--username"),
        ({"ca_file": "authority.pem"}, "mqtts://"),
        ({"prefix": "radio/#"}, "prefix"),
    ],
)
def test_bad_broker_settings_name_the_cause_and_never_the_password(fields, cause):
    with pytest.raises(InputError, match=cause) as caught:
        BrokerSettings(**fields)
    assert "secret" not in str(caught.value)


def test_settings_do_not_show_the_password():
    assert "secret" not in repr(DaemonSettings(BrokerSettings(username="me", password="secret")))


def test_each_stream_has_one_owner():
    owners = [[number for number in (1, 2, 3) if Shard(number, 3).owns(str(stream))] for stream in range(30)]
    assert {tuple(each) for each in owners} == {(1,), (2,), (3,)}


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "a/b"])
def test_a_shard_out_of_range_is_refused(text):
    with pytest.raises(InputError, match="NUMBER/COUNT"):
        Shard.parse(text)
