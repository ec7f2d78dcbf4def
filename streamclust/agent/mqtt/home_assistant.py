"""Announces each stream to Home Assistant as a device, and keeps its retained summary up to date."""

import asyncio
import hashlib
import json
from typing import Any

from streamclust.agent.agent import Agent
from streamclust.agent.messages import Summary
from streamclust.agent.mqtt.connection import Connection
from streamclust.agent.topics import Topics
from streamclust.agent.work.delivery import Outcome
from streamclust.stream.events import ClusteringEvent, LabelEvent

_DISCOVERY = "homeassistant/device"
_FACT = "home_assistant"
_PAUSE_SECONDS = 0.25
_COMPONENTS: dict[str, dict[str, str]] = {
    "speaker": {
        "platform": "sensor",
        "name": "Last speaker",
        "value_template": "{{ value_json.name or value_json.speaker }}",
    },
    "k": {
        "platform": "sensor",
        "name": "Estimated K",
        "state_class": "measurement",
        "value_template": "{{ value_json.k }}",
    },
    "usable": {
        "platform": "binary_sensor",
        "name": "Usable",
        "value_template": "{{ 'ON' if value_json.usable else 'OFF' }}",
    },
    "problem": {
        "platform": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.problem else 'OFF' }}",
    },
}


class HomeAssistant:
    def __init__(self, agent: Agent, topics: Topics, instance: str, wanted: bool) -> None:
        self._agent, self._topics, self._instance, self._wanted = agent, topics, instance, wanted
        self._summaries: dict[str, Summary] = {}
        if wanted:
            agent.observers.append(self._observe)

    async def run(self, connection: Connection) -> None:
        if self._wanted:
            await self._agent.set_fact(_FACT, "announced")
            await self._announce(connection)
        elif await self._agent.fact(_FACT):  # a summary holds a name, which `forget` would no longer reach
            for name in await self._agent.stored_streams():
                await connection.publish(
                    (self._discovery(name)[0], "", True), (self._topics.of(name, "summary"), "", True)
                )
            await self._agent.set_fact(_FACT, "")

    async def _announce(self, connection: Connection) -> None:
        """All of it anew on each connection, which also mends what a crash or the broker has lost."""
        for name in filter(self._agent.settings.shard.owns, await self._agent.stored_streams()):
            if (clustering := await self._agent.stored_clustering(name)) and name not in self._summaries:
                self._observe(Outcome(clustering))
        told: dict[str, Summary] = {}
        while True:
            counters = self._agent.counters
            trouble = next(iter(counters.problems()), None)
            for name, latest in list(self._summaries.items()):
                _, rejection = counters.rejections.get(name, (0, None))
                if (summary := latest.model_copy(update={"problem": trouble or rejection})) != told.get(name):
                    messages = [(self._topics.of(name, "summary"), summary.to_json(), True)]
                    await connection.publish(*messages, *([] if name in told else [self._discovery(name)]))
                    told[name] = summary
            await asyncio.sleep(_PAUSE_SECONDS)

    def _observe(self, outcome: Outcome) -> None:
        news: dict[str, Any]
        match event := outcome.event:
            case LabelEvent(status="labelled"):
                news = {"speaker": event.speaker, "name": event.name}
            case ClusteringEvent():  # after a forget, its last label is no longer the one that was told
                speaker = next(reversed(event.labels.values()), None)
                name = next((each.name for each in event.speakers if each.speaker == speaker), None)
                news = {
                    "speaker": speaker,
                    "name": name,
                    "k": event.quality.k,
                    "usable": event.quality.usable,
                }
            case _:
                return
        earlier = self._summaries.get(event.stream) or Summary(stream=event.stream)
        self._summaries[event.stream] = earlier.model_copy(update=news)

    def _discovery(self, stream: str) -> tuple[str, str, bool]:
        """An id may hold only letters, digits, '_' and '-', and a stream's name nearly anything."""
        topic = self._topics.of(stream, "summary")
        id = f"streamclust_{hashlib.sha256(topic.encode()).hexdigest()[:16]}"
        device = {
            "device": {"identifiers": [id], "name": f"Radio {stream}", "model": "streamclust stream"},
            "origin": {"name": "streamclust"},
            "availability": [
                {"topic": self._topics.status(self._instance), "value_template": "{{ value_json.state }}"}
            ],
            "components": {
                key: each | {"unique_id": f"{id}_{key}", "state_topic": topic}
                for key, each in _COMPONENTS.items()
            },
        }
        return f"{_DISCOVERY}/{id}/config", json.dumps(device), True
