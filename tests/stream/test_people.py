"""People across streams, and names as verified claims."""

import json
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from streamclust import People, Stream, StreamSettings
from streamclust.errors import SpeakerError, StateError
from streamclust.speakers.naming import Watchlist
from tests.stream.talk import new_stream, save, segment, speaker_of, talk
from tests.synthetic import turn


def recordings(voice):
    return [turn(voice, number) for number in range(20, 25)]


@pytest.fixture
def people():
    people = People()
    people.enrol("Desk", recordings(0))
    return people


def watched(people, name="fire", **settings):
    stream, told = Stream(name, settings=StreamSettings(**settings), people=people), []
    stream.observers.append(told.append)
    return stream, told


def matches(told):
    return [(each.speaker, each.person, each.verified) for each in told if each.type == "match"]


def names(stream):
    return {each.speaker: each.name for each in stream.speakers() if each.name}


def test_a_person_is_found_on_every_stream_and_named_in_every_event(people):
    for name, voices in ("fire", [0, 1, 2]), ("police", [3, 0]):
        stream, told = watched(people, name)
        talk(stream, voices, range(6))
        speaker = speaker_of(stream, 0)
        assert matches(told) == [(speaker, "Desk", True)]
        assert names(stream) == {speaker: "Desk"}
        assert [each.speaker for each in stream.clustering.speakers if each.name == "Desk"] == [speaker]
        assert stream.add(segment(0, 6)).name == "Desk"
        stream.recluster()
        assert (told[-1].type, told[-1].id, told[-1].name) == ("turn", "0/6", "Desk")


def test_strangers_get_no_name_and_become_no_people(people):
    stream, told = watched(people)
    events = talk(stream, [1, 2, 3, 4], range(6))
    assert not matches(told) and not any(each.name for each in events if each.type == "label")
    assert [each.name for each in people.list()] == ["Desk"]


def test_only_a_usable_speaker_is_verified(people):
    stream, told = watched(people)
    talk(stream, [1, 2], range(5))
    talk(stream, [0], range(2))
    assert not matches(told)
    talk(stream, [0], range(2, 5))
    assert matches(told) == [(speaker_of(stream, 0), "Desk", True)]


def test_min_match_moves_what_verifies(people):
    stream, told = watched(people)
    talk(stream, [0, 1], range(6))
    (match,) = (each for each in told if each.type == "match")
    assert match.probability == pytest.approx(1 / (1 + 4 * np.exp(-match.score)), abs=1e-3)
    strict, told = watched(people, min_match=1 - 1e-9)
    talk(strict, [0, 1], range(6))
    assert not matches(told)


def test_a_longer_list_asks_for_more_and_two_people_of_one_voice_name_nobody():
    def verified(*scores):
        watchlist = Watchlist(dict.fromkeys(map(str, range(len(scores)))))
        return watchlist.verify(lambda *_: np.array([scores]), {"S1": None}, {"S1": 3}, 0.8)

    assert verified(3.5, *[-9] * 9)["S1"].person == "0"
    assert not verified(3.5, *[-9] * 99)
    assert not verified(9, 9)


def test_a_match_follows_a_rename_and_ends_with_the_person(people):
    stream, told = watched(people)
    talk(stream, [0, 1], range(6))
    speaker, overtaken = speaker_of(stream, 0), stream.plan().run()
    people.rename("desk", "Console")
    assert stream.apply(overtaken) is None
    assert stream.verify() and not stream.verify()
    people.forget("Console")
    assert stream.verify()
    assert [each[1:] for each in matches(told)] == [
        ("Desk", True),
        ("Desk", False),
        ("Console", True),
        ("Console", False),
    ]
    assert {each[0] for each in matches(told)} == {speaker}
    assert "Console" not in repr(save(stream, {})) + repr(save(people, {}))


def test_a_speaker_who_has_left_the_window_keeps_a_match_or_gets_one(people):
    stream, told = watched(people, window=18)
    talk(stream, [0, 1, 2], range(6))
    first, second = speaker_of(stream, 0), speaker_of(stream, 1)
    talk(stream, [2, 3], range(6, 16))
    people.add("Medic", stream.voiceprint(second))
    stream.verify()
    assert matches(told) == [(first, "Desk", True), (second, "Medic", True)]


def test_a_speakers_own_name_goes_before_the_persons(people):
    stream, _ = watched(people)
    talk(stream, [0, 1], range(6))
    stream.name_speaker("Desk", "Night desk")
    assert [(each.name, each.person) for each in stream.speakers() if each.name] == [("Night desk", "Desk")]


def test_people_and_matches_survive_a_restart_and_a_recording_counts_once(people):
    stream, _ = watched(people)
    talk(stream, [0, 1], range(6))
    people.enrol("DESK", recordings(0))
    store = save(people, {})
    again = People.restore(None, store)
    assert [(each.name, each.enrolments) for each in again.list()] == [("Desk", 5)]
    restored = Stream.restore("fire", None, None, save(stream, {}), again)
    assert not restored.verify() and names(restored) == names(stream) != {}
    foreign = {
        key: json.dumps(json.loads(value) | {"extractor": "x"}).encode() for key, value in store.items()
    }
    with pytest.raises(StateError, match="another extractor"):
        People.restore(None, foreign)


@pytest.mark.parametrize("owner", [People, new_stream])
def test_an_enrolment_of_two_voices_is_refused(owner):
    with pytest.raises(SpeakerError, match=r"recording [12] and recording [34] are plainly different"):
        owner().enrol("Desk", [turn(0, 0), turn(0, 1), turn(1, 0), turn(1, 1)])
    with pytest.raises(SpeakerError, match="recording 1 plainly holds two voices"):
        owner().enrol("Desk", [np.concatenate([turn(0), turn(1)])])


@pytest.mark.parametrize("name", ["S3", " s12 ", "\uff33\uff13", "S\u200b3", "\u200b"])
def test_a_name_cannot_pass_for_an_id(name):
    stream = new_stream()
    stream.add(segment(0, 0))
    for action in lambda: stream.name_speaker("S1", name), lambda: People().enrol(name, [turn(0)]):
        with pytest.raises(SpeakerError, match=r"taken for a speaker's id|1 to 128"):
            action()


def test_such_a_name_from_the_first_release_makes_the_id_ambiguous_until_it_is_changed():
    stream = new_stream()
    talk(stream, [0, 1], range(4))
    first, second = speaker_of(stream, 0), speaker_of(stream, 1)
    store = save(stream, {})
    store["voice", first] = json.dumps(json.loads(store["voice", first]) | {"name": second}).encode()
    stream = Stream.restore("fire", None, None, store)
    with pytest.raises(SpeakerError, match=f"also the name of {first}"):
        stream.forget(second)
    stream.name_speaker(first, "Desk")
    assert sorted(stream.forget(second)) == [f"1/{number}" for number in range(4)]


def test_two_spellings_of_a_name_are_one():
    composed, decomposed = (unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
    stream, people = new_stream(), People()
    assert stream.enrol(decomposed, [turn(0)]) == stream.enrol(composed, [turn(0, 1)]) == stream.find("ZOË")
    people.enrol(decomposed, [turn(0)])
    people.enrol(composed, [turn(0, 1)])
    assert [each.name for each in people.list()] == list(names(stream).values()) == [composed]


def test_an_alias_is_offered_and_never_applied():
    stream = new_stream(window=8)
    talk(stream, [0], range(3), radio_id="7001", radio_alias="Engine 9")
    talk(stream, [1], range(8))
    assert [(each.name, each.suggested_name) for each in stream.speakers()] == [
        (None, "Engine 9"),
        (None, None),
    ]


@pytest.mark.parametrize("window", [2, 2500])
def test_each_labelled_segment_has_one_turn_whatever_comes_between(window):
    stream, told = watched(None, window=window)
    sent = [
        replace(segment(voice, number), call=f"call-{number}") for number in range(5) for voice in range(3)
    ]
    labels = [stream.add(each) for each in sent[:7]]
    stream.name_speaker(labels[-1].speaker, "Desk")
    assert len(told) == max(0, 7 - window)  # only those that no re-clustering can take in now
    running = stream.plan()
    labels += [stream.add(each) for each in [*sent[7:], sent[-1], b"junk"]]
    stream.apply(running.run())
    store = save(stream, {})
    stream = Stream.restore("fire", None, stream.settings, store)
    stream.observers.append(told.append)
    clustering = stream.recluster()
    stream.recluster()
    assert sorted(each.id for each in told) == sorted(each.id for each in sent)
    last = told[-1]
    assert (last.speaker, last.revision) == (clustering.labels[last.id], clustering.revision)
    assert (last.call, last.source.start, last.source.end) == ("call-4", 0, 4)
