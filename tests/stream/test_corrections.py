"""Assignments, and taking actions back."""

from dataclasses import replace

import numpy as np
import pytest

from streamclust import Method, Segment, Stream
from streamclust.clustering.constraints import Constraints, constrain
from streamclust.errors import SpeakerError
from streamclust.labels import numbered
from tests.speech import shared_path
from tests.stream.talk import new_stream, restarted, save, segment, speaker_of, talk
from tests.synthetic import turn
from tools.trials import read_embedded


@pytest.fixture
def stream():
    stream = new_stream()
    talk(stream, [0, 1, 2], range(6))
    return stream


def curation(stream):
    return stream.clustering.labels, {each.speaker: each.name for each in stream.speakers()}


@pytest.mark.parametrize("method", [Method.AUTO, Method.VQ, Method.MEAN_SHIFT_COSINE])
@pytest.mark.parametrize("to_new", [False, True])
def test_an_assignment_holds_against_the_voice_through_reclusterings_and_a_restart(method, to_new):
    stream = new_stream(method=method)
    talk(stream, [0, 1, 2], range(6))
    own, other = speaker_of(stream, 0), speaker_of(stream, 1)
    target = stream.assign(["0/2"], "new" if to_new else other)
    assert (target == other) != to_new and stream.clustering.changed["0/2"] == target
    stream = restarted(stream)
    labels = talk(stream, [0, 1, 2], range(6, 12))[-1].labels
    assert labels.pop("0/2") == target != own
    assert {speaker for id, speaker in labels.items() if id.startswith("0/")} == {own}
    assert speaker_of(stream, 1) == other


@pytest.mark.parametrize("to", ["new", "its own cluster"])
def test_one_pinned_turn_draws_its_voice_out_of_a_lump(stream, to):
    turns = stream.plan().turns
    voices = np.array([int(each.id[0]) for each in turns])
    lump = np.minimum(voices, 1)  # voices 1 and 2 as one
    if to != "new":
        lump[np.flatnonzero(voices == 2)[-2:]] = 2
    speakers, pinned = lump.copy(), np.arange(len(turns)) == 2
    speakers[pinned] = 2
    corrected = speakers >= (1 if to == "new" else 2)
    scorer = stream.model.backend.scorer([each.embedded for each in turns], lump)
    mended = constrain(scorer, lump, Constraints(speakers, corrected, pinned))
    assert numbered(mended.tolist()).tolist() == voices.tolist()


def test_a_turn_can_go_to_a_speaker_who_is_not_in_the_window(stream):
    enrolled, own = stream.enrol("Medic", [turn(4, number) for number in range(4)]), speaker_of(stream, 0)
    stream.assign(["0/1"], "Medic")
    labels = talk(stream, [0, 1, 2], range(6, 9))[-1].labels
    assert [id for id, speaker in labels.items() if speaker == enrolled] == ["0/1"]
    assert labels["0/0"] == own


def test_a_copy_stands_for_its_original_and_a_speaker_left_empty_ends(stream):
    lone = talk(stream, [3], [0])[0].speaker
    assert stream.add(Segment(turn(3) / 2, "copy")).duplicate_of == "3/0"
    target = stream.assign(["copy"], speaker_of(stream, 1))
    assert (stream.clustering.labels["3/0"], stream.clustering.retired[lone]) == (target, target)
    stream.undo()
    assert stream.clustering.labels["3/0"] == lone and lone not in stream.clustering.retired


@pytest.mark.parametrize("in_window", [True, False])
def test_a_copy_follows_its_original_and_is_forgotten_with_it(in_window):
    stream, copy = new_stream(window=20), Segment(turn(0, 0) / 2, "copy")
    talk(stream, [0, 1, 2], range(6))
    own = stream.add(copy).speaker
    target = stream.assign(["0/0"], speaker_of(stream, 1))
    talk(stream, [] if in_window else [1, 2], range(6, 9))
    assert ("0/0" in {each.id for each in stream.window()}) == in_window
    stream = restarted(stream)
    assert "copy" not in stream.forget(own)
    assert stream.add(copy).speaker == target
    assert {"0/0", "copy"} <= {*stream.forget(target)}


def test_a_copy_does_not_outlive_an_original_that_a_smaller_window_pushed_out():
    stream, store = new_stream(window=20), {}
    talk(stream, [0, 1, 2], range(6))
    stream.add(Segment(turn(0, 0) / 2, "copy"))
    for _ in range(2):
        records = dict(sorted(save(stream, store).items()))  # as the database has them
        stream = Stream.restore("fire", stream.model, replace(stream.settings, window=16), records)
    talk(stream, [0], range(6, 20))
    forgotten = [id for each in stream.speakers() for id in stream.forget(each.speaker)]
    assert "0/0" in forgotten and "copy" not in forgotten


def test_turns_that_have_left_the_window_follow_a_speaker_who_ends():
    stream = new_stream(window=12)
    talk(stream, [0, 1], range(9))
    first, second = speaker_of(stream, 0), speaker_of(stream, 1)
    result = stream.plan().run()
    result.match.labels = dict.fromkeys(result.match.labels, second)
    result.match.moved = result.match.merged = {first: second}
    assert stream.apply(result).retired[first] == second
    assert restarted(stream).add(segment(0, 0)).speaker == second


def test_actions_are_undone_last_first_after_reclusterings_and_a_restart(stream):
    first, second, third = (speaker_of(stream, voice) for voice in range(3))
    before = []
    for action, *arguments in [
        ("name_speaker", first, "Desk"),
        ("name_speaker", second, "Medic"),
        ("assign", ["2/0", "2/1"], "new"),
        ("assign", ["2/0"], second),
        ("merge", first, second),
        ("merge", second, third),
        ("name_speaker", third, None),
    ]:
        before.append(curation(stream))
        getattr(stream, action)(*arguments)
    stream = restarted(stream)
    for earlier in reversed(before):
        stream.undo()
        assert curation(stream) == earlier
        assert not stream.clustering.retired.keys() & earlier[1].keys()
    stream.recluster()
    assert curation(stream) == before[0]
    with pytest.raises(SpeakerError, match="no merge, assignment or naming"):
        stream.undo()


def test_a_merge_of_one_voices_two_names_can_be_undone_after_the_clustering_has_joined_them(stream):
    first = speaker_of(stream, 0)
    stream.name_speaker(first, "Desk")
    second = stream.assign(["0/0", "0/1", "0/2"], "new")
    stream.name_speaker(second, "Night desk")
    before = curation(stream)
    stream.merge(second, first)
    talk(stream, [0, 1, 2], range(6, 10))
    assert stream.undo() == f"the merge of {second} into {first}"
    assert curation(stream)[1] == before[1]
    assert before[0].items() <= stream.clustering.labels.items()


def test_a_forgotten_name_does_not_linger_for_an_undo(stream):
    first, second = speaker_of(stream, 0), speaker_of(stream, 1)
    stream.name_speaker(second, "Medic")
    stream.name_speaker(first, "Old name")
    stream.name_speaker(first, "Newer name")
    stream.forget(first)
    assert b" name" not in b"".join(save(stream, {}).values())
    assert stream.undo() == f"the naming of {second}"


def test_a_doubtful_merge_has_its_reason(stream):
    first, second = speaker_of(stream, 0), speaker_of(stream, 1)
    twin = stream.assign(["0/0", "0/1", "0/2"], "new")
    assert stream.doubt_merge(twin, first) is None
    assert "plainly different" in stream.doubt_merge(second, first)
    stream.name_speaker(first, "Desk")
    stream.name_speaker(twin, "Medic")
    assert "'Medic' and" in stream.doubt_merge(twin, first)


def test_a_refused_assignment_names_its_cause_and_changes_nothing(stream):
    stream.add(Segment(np.zeros(8000, np.float32), "silence"))
    stream.take_changes()
    for segments, to, cause in [
        (["0/0", "nowhere"], "new", "no segment 'nowhere'"),
        (["silence"], "new", "has no speaker"),
        (["0/0"], "S99", "no speaker 'S99'"),
        ("0/0", "new", "a list"),
        ([], "new", "a list"),
    ]:
        with pytest.raises(SpeakerError, match=cause):
            stream.assign(segments, to)
    assert stream.take_changes() == {}


@pytest.mark.parametrize("seed", range(6))
def test_any_run_of_actions_keeps_pins_and_leaves_a_stream_that_restores(seed):
    rng, stream, store, pins = np.random.default_rng(seed), new_stream(window=14, gallery=2), {}, {}
    talk(stream, [0, 1, 2], range(3))
    said = [3] * 3 + [0] * 2
    for step in range(60):
        ids, window = [each.speaker for each in stream.speakers()], [each.id for each in stream.window()]
        kind = rng.choice(
            ["talk", "assign", "merge", "name", "undo", "forget"], p=[0.5, 0.2, 0.08, 0.08, 0.11, 0.03]
        )
        one, other = map(str, rng.choice(ids or ["S0"], 2))
        try:
            if kind == "talk":
                said[voice := rng.integers(5)] += 1
                stream.feed(segment(voice, said[voice]))
            elif kind == "assign" and window:
                pins[id] = stream.assign([id := str(rng.choice(window))], str(rng.choice([one, "new"])))
            elif kind == "name":
                stream.name_speaker(one, f"Name {step}")
            elif kind != "assign":
                getattr(stream, kind)(*{"merge": (one, other), "forget": (one,), "undo": ()}[kind])
                pins = {}
        except SpeakerError:
            pass
        labels = {each.id: each.speaker for each in stream.window()}
        assert all(labels.get(id, speaker) == speaker for id, speaker in pins.items())
        assert not stream.clustering.retired.keys() & {each.speaker for each in stream.speakers()}
        if step % 7 == 0:
            known, stream = stream.speakers(), restarted(stream, store)
            assert sorted(map(repr, stream.speakers())) == sorted(map(repr, known))


def test_on_real_traffic_an_assignment_moves_turns_only_to_its_speaker_and_an_undo_restores_all():
    embedded, _ = read_embedded(shared_path("radio/realid-howard1.truth.json"))
    stream, rng = new_stream(window=80), np.random.default_rng(0)
    for each in embedded[:120]:
        stream.feed(each)
    before, pasts = stream.recluster().labels, stream.speakers()
    for _ in range(40):
        target = stream.assign(
            [str(rng.choice(list(before)))], str(rng.choice([*dict.fromkeys(before.values()), "new"]))
        )
        assert set(stream.clustering.changed.values()) <= {target}
        stream.undo()
        assert stream.clustering.labels == before
        assert sorted(map(repr, stream.speakers())) == sorted(map(repr, pasts))
