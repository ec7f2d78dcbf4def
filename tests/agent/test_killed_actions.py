"""The daemon is killed during each action: just before its commit, and just after it."""

import signal
import sys
from base64 import b64encode

import pytest

from tests.synthetic import conversation, turn_wav
from tools.mosquitto import PATIENCE

DYING = """
import os, signal, sys
from streamclust.agent.state.database import Database
from streamclust.cli.app import main

commit, after = Database.commit, sys.argv.pop(1) == "after"

def dying_commit(self, batch):
    fatal = any('"request_id":"fatal' in message.payload for message in batch.outbox)
    if after or not fatal:
        commit(self, batch)
    if fatal and not os.path.exists(died := os.environ["DIED"]):
        open(died, "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    if fatal and not after:
        commit(self, batch)

Database.commit = dying_commit
main(sys.argv[1:])
"""


@pytest.mark.parametrize("moment", ["before", "after"])
def test_each_action_is_carried_out_once(subscriber, serve, tmp_path, moment):
    died, recording = tmp_path / "died", tmp_path / "recording"
    daemon = serve("--record", recording, env={"DIED": str(died)})
    labels = subscriber.send_turns("fire", conversation(3, 6))["labels"]
    first, second, third = labels["0-0"], labels["1-1"], labels["2-2"]
    daemon.stop()
    daemon.command[:3] = sys.executable, "-c", DYING, moment
    daemon.start()

    def through_a_kill(stream, /, **control):
        request_id = f"fatal {len(subscriber.messages)}"
        subscriber.publish(f"streamclust/{stream}/control", control | {"request_id": request_id})
        assert daemon.process.wait(PATIENCE) == -signal.SIGKILL
        daemon.start()
        subscriber.ask(stream, action="streams" if stream == "_daemon" else "list")  # it comes after
        (reply,) = subscriber.wait("/reply", where=lambda reply: reply["request_id"] == request_id)
        assert reply["ok"], reply
        died.unlink()
        return reply

    def history():
        return {
            each["id"]: (each["speaker"], each["name"])
            for each in subscriber.ask("_daemon", action="history")["turns"]
        }

    audio = [b64encode(turn_wav(0, number)).decode() for number in range(20, 24)]
    through_a_kill("_people", action="enrol", name="Desk", audio_base64=audio)
    through_a_kill("_people", action="add", name="Medic", stream="fire", speaker=second)
    reply = through_a_kill("_people", action="rename", name="Medic", to="Medic 4")
    assert [(each["name"], each["enrolments"]) for each in reply["people"]] == [("Desk", 4), ("Medic 4", 1)]
    subscriber.wait("/match", where=lambda match: match["person"] == "Medic 4")
    before = history()
    assert set(before.values()) == {(first, "Desk"), (second, "Medic 4"), (third, None)}

    assert subscriber.ask("fire", action="name", speaker=third, name="Chief")["ok"]
    new = through_a_kill("fire", action="assign", segments=["2-2"], to="new")["speaker"]
    assert history()["2-2"] == (new, None)
    through_a_kill("fire", action="undo")
    assert history()["2-2"] == (third, "Chief")  # the naming before it still stands

    through_a_kill("_people", action="forget", name="Desk")
    through_a_kill("fire", action="forget", speaker="Chief")
    left = {
        id: (speaker, None if name == "Desk" else name)
        for id, (speaker, name) in before.items()
        if speaker != third
    }
    assert history() == left and len(list(recording.glob("*.wav"))) == len(left)
    assert sorted({each["id"] for each in subscriber.received("/turn")}) == sorted(labels)
