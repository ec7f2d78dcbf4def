"""`streamclust speakers` and the control topic, through a real broker."""

import json
from contextlib import closing

from tests.synthetic import conversation, turn_wav
from tools.mosquitto import Subscriber


def test_names_merges_and_enrolments_survive_reclustering_and_a_kill(
    broker, subscriber, serve, cli, tmp_path
):
    def speakers(*arguments):
        outcome = cli("speakers", *arguments, "--stream", "fire", "--broker", broker.url)
        assert outcome.code == 0, outcome.err
        return outcome.out

    daemon, turns = serve(), conversation(voices=3, turns_each=8)
    labels = subscriber.send_turns("fire", turns[:18])["labels"]
    first, second, third = labels["0-0"], labels["1-1"], labels["2-2"]
    assert "[bold]Dispatch" in speakers("name", first, "[bold]Dispatch")
    speakers("merge", third, "[bold]Dispatch")
    files = [tmp_path / f"{number}.wav" for number in range(4)]
    for number, path in enumerate(files):
        path.write_bytes(turn_wav(3, number))
    speakers("enrol", "Medic 4", *files)

    daemon.kill()
    serve()
    clustering = subscriber.send_turns("fire", turns)
    assert [clustering["labels"][id] for id in ("0-0", "1-1", "2-2")] == [first, second, first]
    assert clustering["retired"][third] == first
    names = {each["name"]: each for each in json.loads(speakers("list", "--json"))["speakers"]}
    assert names["[bold]Dispatch"]["speaker"] == first and not names["Medic 4"]["present"]
    assert "Dispatch" not in speakers("name", first, "")


def test_forget_clears_the_retained_message_and_the_recording(broker, subscriber, serve, tmp_path):
    daemon = serve("--record", tmp_path / "recording")
    labels = subscriber.send_turns("fire", conversation(voices=2, turns_each=6))["labels"]
    assert subscriber.ask("fire", action="name", speaker=labels["0-0"], name="Engine Nine")["ok"]
    assert subscriber.ask("fire", action="forget", speaker="Engine Nine")["ok"]
    with closing(Subscriber(broker, ["+/+/clustering"])) as latecomer:
        (clustering,) = latecomer.wait("/clustering")
    assert clustering["labels"].keys() == {id for id in labels if labels[id] != labels["0-0"]}
    assert "Engine Nine" not in json.dumps(clustering) + daemon.log
    assert len(list((tmp_path / "recording").glob("*.wav"))) == len(clustering["labels"])
    assert not any(b"Engine Nine" in path.read_bytes() for path in daemon.state.glob("state.db*"))


def test_a_request_that_cannot_be_met_gets_the_cause(broker, subscriber, serve, cli, tmp_path):
    absent = cli("speakers", "list", "--broker", broker.url)
    assert absent.code == 1 and "streamclust serve" in absent.err
    serve()
    unknown = cli("speakers", "forget", "S9", "--broker", broker.url)
    assert unknown.code == 1 and "no speaker 'S9'" in unknown.err
    good, bad = tmp_path / "good.wav", tmp_path / "bad.wav"
    good.write_bytes(turn_wav(0))
    bad.write_bytes(b"not audio")
    unfit = cli("speakers", "enrol", "Desk", good, bad, "--broker", broker.url)
    assert unfit.code == 1 and unfit.err.startswith(f"streamclust: {bad} cannot be enrolled: not audio")
    assert "merge needs into" in subscriber.ask("fire", action="merge", speaker="S1")["error"]
    assert "'forget'" in subscriber.ask("fire", action="erase")["error"]
