"""Questions about pairs of turns, and what answers do."""

import numpy as np
import pytest

from streamclust import Segment
from streamclust.errors import SpeakerError
from tests.speech import shared_path
from tests.stream.talk import new_stream, restarted, speaker_of, talk
from tests.synthetic import turn
from tools.review import gain
from tools.trials import read_embedded


@pytest.fixture
def stream():
    stream = new_stream()
    talk(stream, [0, 1, 2], range(6))
    return stream


def tally(stream):
    return stream.agreement.answered, stream.agreement.agreed


def test_a_split_voice_is_asked_about_and_joined_and_that_can_be_undone(stream):
    stream.assign(["0/0", "0/1"], "new")
    split, (first, second) = stream.clustering.labels, stream.question().segments
    assert first[0] == second[0] == "0" and split[first] != split[second]
    stream.answer([first, second], True)
    stream = restarted(stream)
    assert len({speaker for id, speaker in stream.recluster().labels.items() if id[0] == "0"}) == 1
    assert tally(stream) == (1, 0)
    stream.undo()
    assert (stream.clustering.labels, tally(stream)) == (split, (0, 0))


def test_a_mixed_speaker_is_asked_about_and_parted(stream):
    stream.merge(speaker_of(stream, 2), speaker_of(stream, 1))
    first, second = stream.question().segments
    assert {first[0], second[0]} == {"1", "2"}
    stream.answer([first, second], False)
    labels = stream.recluster().labels
    assert labels[first] != labels[second]


def test_an_answer_that_agrees_changes_no_label_and_a_skip_is_not_counted_or_asked_again(stream):
    labels = stream.clustering.labels
    stream.answer(["0/0", "0/1"], True)
    stream.answer(["0/0", "1/1"], False)
    assert (stream.clustering.labels, tally(stream)) == (labels, (2, 2))
    stream.assign(["2/0", "2/1"], "new")
    skipped = stream.question().segments
    stream.answer(skipped, None)
    assert not {*skipped} & {*restarted(stream).question().segments} and tally(stream) == (2, 2)
    assert stream.question(among=["1/0"]) is None


def test_different_parts_even_a_speakers_only_two_turns_until_it_is_undone(stream):
    talk(stream, [3], range(2))
    before = stream.recluster().labels
    assert before["3/0"] == before["3/1"]
    stream.answer(["3/0", "3/1"], False)
    assert len({stream.recluster().labels[id] for id in ("3/0", "3/1")}) == 2
    stream.undo()
    assert stream.clustering.labels == before and not any(turn.pinned for turn in stream.plan().turns)


def test_same_spreads_the_name_of_a_lone_turn(stream):
    stream.name_speaker(stream.assign(["0/0"], "new"), "Desk")
    stream.answer(["0/0", "0/5"], True)
    assert [each.segments for each in stream.clustering.speakers if each.name == "Desk"] == [6]


def test_one_answer_never_merges_two_names(stream):
    stream.name_speaker(stream.assign(["0/0", "0/1", "0/2"], "new"), "Desk")
    stream.name_speaker(stream.clustering.labels["0/5"], "Medic")
    stream.answer(["0/0", "0/5"], True)
    assert {"Desk", "Medic"} <= {each.name for each in stream.speakers()}


@pytest.mark.parametrize("segments", ["ab", ["0/0"], ["0/0", "0/0"], ["0/0", "gone"]])
def test_an_answer_needs_two_turns_of_the_window(stream, segments):
    with pytest.raises(SpeakerError, match="segment"):
        stream.answer(segments, True)
    assert tally(stream) == (0, 0)


def test_on_real_radio_chosen_questions_teach_more_than_random_ones():
    sessions = [read_embedded(path) for path in sorted(shared_path("radio").glob("real-*.truth.json"))]
    by_chance = np.mean([gain(session, np.random.default_rng(0)) for session in sessions])
    assert np.mean([gain(session) for session in sessions]) > max(by_chance, 0)


def test_turns_too_short_to_earn_a_name_keep_it_once_a_user_has_confirmed_them(stream):
    stream.name_speaker(speaker_of(stream, 0), "Desk")
    for number in range(6, 16):
        stream.add(Segment(turn(0, number)[8000:12500], f"short/{number}"))
    short = [each.id for each in stream.window() if each.id.startswith("short")]
    for id in short:
        stream.answer([id, "0/0"], True)
    labels = stream.recluster().labels
    assert len(short) > 5 and {labels[id] for id in short} == {labels["0/0"]}


def test_no_reclustering_overturns_an_answer():
    session, truth = read_embedded(shared_path("radio") / "real-howard1.truth.json")
    stream, answers = new_stream(), []
    for each in session:
        stream.feed(each)
    for _ in range(20):
        first, second = stream.question().segments
        answers.append((first, second, truth[first] == truth[second]))
        stream.answer([first, second], answers[-1][2])
    for _ in range(3):
        labels = stream.recluster().labels
        assert [each for each in answers if each[2] != (labels[each[0]] == labels[each[1]])] == []


@pytest.mark.parametrize("seed", range(4))
def test_no_answer_overturns_an_earlier_one(seed):
    """The user hears other voices than the product does, and so disagrees often."""
    stream, rng, answers = new_stream(), np.random.default_rng(seed), []
    talk(stream, [0, 1, 2], range(4))
    heard = {each.id: rng.integers(3) for each in stream.window()}
    for _ in range(25):
        first, second = rng.choice([*heard], 2, replace=False).tolist()
        answers.append((first, second, bool(heard[first] == heard[second])))
        stream.answer([first, second], answers[-1][2])
        labels = stream.clustering.labels
        assert [each for each in answers if each[2] != (labels[each[0]] == labels[each[1]])] == []
    labels = stream.recluster().labels
    assert [each for each in answers if each[2] != (labels[each[0]] == labels[each[1]])] == []


@pytest.mark.parametrize("pair", [["0/0", "0/1"], ["0/0", "1/0"]])
def test_a_user_may_change_their_mind(stream, pair):
    for same in True, False, True, False:
        stream.answer(pair, same)
        assert (len({stream.recluster().labels[id] for id in pair}) == 1) is same


def test_same_after_different_still_joins_whole_speakers(stream):
    stream.assign(["0/0", "0/1"], "new")
    stream.answer(["0/0", "0/5"], False)
    stream.answer(["0/0", "0/5"], True)
    assert len({speaker for id, speaker in stream.clustering.labels.items() if id[0] == "0"}) == 1


def test_a_contradiction_overturns_only_the_answer_that_it_contradicts(stream):
    for other in "0/1", "0/2", "0/3":
        stream.answer(["0/0", other], True)
    stream.answer(["0/0", "0/1"], False)
    labels = stream.recluster().labels
    assert labels["0/0"] == labels["0/2"] == labels["0/3"] != labels["0/1"]
