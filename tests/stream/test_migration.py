"""Records that the first release wrote, given to `Stream.restore`."""

import json
from collections import Counter

import pytest

from streamclust import Segment, Stream, load_model
from streamclust.errors import StateError
from streamclust.sources.sample import SAMPLE
from streamclust.stream.migration import OUTDATED
from streamclust.stream.records import PROGRESS
from streamclust.stream.rows import RECORD_FORMAT
from tests.released.files import new_speech, released_model, released_records, told
from tests.stream.talk import restarted, save


@pytest.fixture
def stream():
    return Stream.restore("fire", None, None, released_records("default"))


def test_every_id_name_merge_and_label_survives(stream):
    before = told("default")
    assert [json.loads(each.to_json()) for each in stream.speakers()] == before["speakers"]
    assert {each.id: each.speaker for each in stream.window()} == before["clustering"]["labels"]
    assert stream.clustering.retired == before["clustering"]["retired"]


def test_only_voiceprints_and_the_streams_own_records_change(stream):
    before = released_records("default")
    after = save(stream, dict(before))
    assert after.keys() == before.keys()
    size = stream.model.extractor.embed(new_speech()[0][1].samples()).vector.size
    assert {(each.voiceprint.vector.size, each.voiceprint.halves) for each in stream.window()} == {(size, 0)}
    for key in before.keys() - {PROGRESS, ("stream", "clustering")}:
        old, new = json.loads(before[key]), json.loads(after[key])
        assert all(new[field] == old[field] for field in old.keys() - {"voiceprint"})


def test_the_next_changes_store_the_migration_once(stream):
    store = save(stream, released_records("default"))
    progress = json.loads(store[PROGRESS])
    assert (progress["format"], progress["extractor"]) == (RECORD_FORMAT, stream.model.extractor_fingerprint)
    assert stream.take_changes() == {}
    again = restarted(stream, store)
    assert again.take_changes() == {}
    assert again.recluster() == stream.recluster()


def test_a_voice_that_is_forgotten_before_the_migration_is_stored_stays_forgotten(stream):
    stream.forget("Dispatch")
    assert b"Dispatch" not in b"".join(save(stream, released_records("default")).values())


def test_repeats_and_copies_are_still_known(stream):
    audio = (SAMPLE / "059.opus").read_bytes()
    assert stream.add(Segment(audio, "059")).name == "Crew"
    assert stream.add(Segment(Segment(audio).samples()[500:] / 3)).duplicate_of == "059"
    assert len(stream.window()) == len(told("default")["clustering"]["labels"])


def test_the_old_estimate_is_withdrawn_until_a_reclustering_which_is_due(stream):
    judged = [stream.clustering.quality, *stream.clustering.speakers]
    assert {(each.usable, each.reason) for each in judged} == {(False, OUTDATED)}
    assert stream.due
    clustering = stream.recluster()
    assert clustering.revision == told("default")["clustering"]["revision"] + 1
    assert clustering.quality.reason != OUTDATED
    assert not stream.due


def test_named_merged_and_enrolled_people_are_recognised_in_new_speech(stream):
    turns = new_speech()
    for _, segment in turns:
        stream.feed(segment)
    labels, names = stream.recluster().labels, {each.speaker: each.name for each in stream.speakers()}
    expected = {"Dispatch": "Dispatch", "Medic 7": "Medic 7", "Engine 4": "Crew", "Ladder 2": "Crew"}
    wrong = [
        (who, names[labels[each.id]]) for who, each in turns if names[labels[each.id]] != expected.get(who)
    ]
    assert Counter(wrong) == {}


@pytest.mark.parametrize("kind", ["default", "scratch"])
def test_they_open_with_the_folder_of_the_model_that_made_them(kind, tmp_path):
    model, store = load_model(released_model(kind, tmp_path / "model")), released_records(kind)
    stream = Stream.restore("fire", model, None, store)
    assert [json.loads(each.to_json()) for each in stream.speakers()] == told(kind)["speakers"]
    assert stream.due
    assert json.loads(save(stream, store)[PROGRESS])["format"] == RECORD_FORMAT


def test_those_of_an_unknown_extractor_are_refused():
    with pytest.raises(StateError, match="use the model that made them"):
        Stream.restore("fire", None, None, released_records("scratch"))


def test_a_damaged_one_is_refused():
    store = released_records("default")
    for key, record in store.items():
        with pytest.raises(StateError, match="damaged"):
            Stream.restore("fire", None, None, store | {key: record[:-3]})
