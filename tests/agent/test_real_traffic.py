"""Real traffic through mosquitto, where re-clusterings fall as the clock has it and not as in a replay."""

import json

import numpy as np

from tests.speech import shared_path
from tools.yardstick.score import k_value

SESSIONS = ["realid-bart0", "realid-bart1", "realid-howard1", "realid-howard3"]


def test_the_daemon_labels_it_as_well_as_a_replay_does(cli, broker, subscriber, serve):
    serve()
    scores = []
    for name in SESSIONS:
        session = shared_path(f"radio/{name}")
        truth = json.loads(session.with_suffix(".truth.json").read_text())
        replayed = json.loads(cli("replay", session, "--json").out.splitlines()[-1])["labels"]
        assert cli("send", session, "--stream", name, "--broker", broker.url).code == 0
        served = subscriber.wait(
            f"{name}/clustering", where=lambda event, ids=replayed: event["labels"].keys() == ids.keys()
        )[-1]["labels"]
        scores.append([k_value(labels, truth, truth) for labels in (replayed, served)])
    by_replay, by_daemon = np.mean(scores, axis=0)
    assert by_daemon >= by_replay - 0.04, scores
