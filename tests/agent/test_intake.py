"""From the broker's messages to the inbox."""

import base64
import json

import pytest
from paho.mqtt.client import MQTTMessage

from streamclust.agent.agent import Agent
from streamclust.agent.mqtt.intake import Acknowledgements, Intake
from streamclust.agent.settings import DaemonSettings
from streamclust.agent.work.fair_queue import FairQueue
from streamclust.errors import InputError
from streamclust.sources.talkgroups import Talkgroups
from tests.sources.recorders import START, hiss_wav, message, metadata

WAV = hiss_wav(0.1)


def take(topic, payloads):
    """The deliveries in the order of their turns, and the packets that were acknowledged at once."""
    agent, acknowledged = Agent(FairQueue()), []
    intake = Intake(DaemonSettings(trunk_recorder="radio"), Talkgroups.parse(ignore=["900"]), agent)
    acks = Acknowledgements(acknowledged.append)
    for number, payload in enumerate(payloads):
        sent = MQTTMessage(number, topic.encode())
        sent.payload, sent.qos = payload, 1
        intake.take(sent, acks, resumed=False)
    return [agent.inbox.get_nowait() for _ in range(agent.inbox.qsize())], acknowledged


def test_talkgroups_on_one_topic_take_turns_and_ignored_ones_take_none():
    calls = [message(metadata(talkgroup=talkgroup), WAV) for talkgroup in (900, 101, 101, 101, 202)]
    deliveries, acknowledged = take("radio/audio", calls)
    streams = [item.stream for delivery in deliveries for item in delivery.task()()]
    assert (streams, acknowledged) == (["county-101", "county-202", "county-101", "county-101"], [0])


@pytest.mark.parametrize("time", [START * 1000, -1e300])
def test_an_impossible_time_is_refused(time):
    segment = json.dumps({"audio_base64": base64.b64encode(WAV).decode(), "time": time}).encode()
    (delivery,), _ = take("streamclust/fire/segment", [segment])
    with pytest.raises(InputError, match="give seconds, not milliseconds"):
        delivery.task()()
    (delivery,), _ = take("radio/audio", [message(metadata(start_time=time), WAV)])
    (label,) = delivery.task()()
    assert "give seconds, not milliseconds" in label.reason
