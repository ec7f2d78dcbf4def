"""Writes the JSON Schema of each MQTT message into docs/schemas: python -m tools.write_schemas"""

import json
from pathlib import Path

from streamclust.agent.messages import (
    Control,
    DaemonControl,
    PeopleControl,
    QualityMessage,
    Reply,
    SegmentMessage,
    Status,
    Summary,
)
from streamclust.stream.events import ClusteringEvent, LabelEvent, MatchEvent, TurnEvent

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "schemas"
INPUTS = {"segment": SegmentMessage, "control": Control, "people": PeopleControl, "daemon": DaemonControl}
OUTPUTS = {
    "label": LabelEvent,
    "clustering": ClusteringEvent,
    "turn": TurnEvent,
    "match": MatchEvent,
    "quality": QualityMessage,
    "reply": Reply,
    "summary": Summary,
    "status": Status,
}


def schemas():
    """Each schema by its file's name."""
    return {
        f"{name}.json": {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            **message.model_json_schema(mode="validation" if name in INPUTS else "serialization"),
        }
        for name, message in (INPUTS | OUTPUTS).items()
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=2) + "\n")
