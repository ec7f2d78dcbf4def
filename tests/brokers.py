"""Fixtures: a mosquitto of the test's own, a subscriber to it, and daemons on it."""

import pytest

from tools.mosquitto import MOSQUITTO, Daemon, Mosquitto, Subscriber


@pytest.fixture
def stopped_broker(tmp_path):
    """A mosquitto whose `settings` a test may change before it calls `start`."""
    if MOSQUITTO is None:
        pytest.skip("needs mosquitto")  # conftest.py makes this a failure in CI
    broker = Mosquitto(tmp_path / "broker")
    yield broker
    broker.stop()


@pytest.fixture
def broker(stopped_broker):
    return stopped_broker.start()


@pytest.fixture
def subscriber(broker):
    subscriber = Subscriber(broker, session="subscriber")
    yield subscriber
    subscriber.close()


@pytest.fixture
def serve(stopped_broker, tmp_path):
    """serve(*options) starts a daemon on the test's broker, and returns it once it is online."""
    daemons = []

    def start(*options, name="daemon", online=True, url=None, env=None):
        daemons.append(Daemon(url or stopped_broker.url, tmp_path / name, *options, env=env))
        return daemons[-1].start(online)

    yield start
    for daemon in daemons:
        daemon.kill()
