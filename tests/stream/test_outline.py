import pickle
import random

import numpy as np
import pytest

from streamclust import People, Segment, Stream, StreamSettings
from streamclust.stream import outline
from streamclust.stream.frontend import embed_segments
from tests.stream.talk import segment
from tests.synthetic import VOICES

SETTINGS = StreamSettings(window=60, gallery=2, growth=0.4)


class Store:
    def __init__(self):
        self.records, self.rows_read = {}, 0

    def open(self, settings=SETTINGS):
        return Stream.open("fire", settings, self, People())

    def save(self, stream):
        self.records = {key: value for key, value in (self.records | stream.take_changes()).items() if value}

    def read(self, without=()):
        self.rows_read += 0 if without else len(self.records)
        return {key: value for key, value in self.records.items() if key[0] not in without}

    def fetch(self, kind, keys):
        self.rows_read += len(keys)
        return {key: self.records[kind, key] for key in keys}


@pytest.fixture(scope="module")
def traffic():
    """Voices come and go, with radios, silences, repeats, copies and an id that is used again."""
    chance, segments = random.Random(0), []
    for number in range(150):
        voice = (number // 25 + chance.randrange(3)) % VOICES
        fields = {"time": 10.0 * number, "radio_id": voice if number % 3 else None}
        segments.append(segment(voice, sum(each.id[0] == str(voice) for each in segments), **fields))
        if number % 7 == 0:
            segments.append(Segment(np.zeros(8000 + number, np.float32), f"quiet-{number % 70}"))
        if number % 11 == 10:
            earlier = segments[-9]
            segments += [earlier, Segment(earlier.audio[300:] / 2, f"copy-{number}")]
    return embed_segments(People().model.extractor, segments)


def filled(traffic):
    stream = (store := Store()).open()
    for each in traffic:
        stream.feed(each)
        store.save(stream)
    return store, stream


@pytest.mark.parametrize("index_every", [5, 64])
def test_a_stream_that_is_opened_anew_or_shed_says_what_an_unbroken_one_says(
    traffic, monkeypatch, index_every
):
    monkeypatch.setattr(outline, "_INDEX_EVERY", index_every)
    store, unbroken = filled(traffic[:70])
    statuses, stream = set(), store.open()
    for number, each in enumerate(traffic[70:]):
        events = unbroken.feed(each)
        assert stream.feed(each) == events
        statuses.add(events[0].status)
        if number == 60:
            assert stream.forget(speaker := unbroken.window()[0].speaker) == unbroken.forget(speaker)
        store.save(stream)
        if number % 3:
            stream = store.open()
        else:
            stream.shed()
    assert statuses == {"labelled", "duplicate", "no_speech"}
    assert stream.speakers() == unbroken.speakers()
    assert stream.take_changes() == {}


def test_a_reclustering_reads_the_window_once_and_leaves_it_in_the_store(traffic):
    store, unbroken = filled(traffic)
    unbroken.recluster()
    store.save(unbroken)
    (stream := store.open()).shed()
    store.rows_read = 0
    assert stream.recluster() == unbroken.recluster()
    assert stream.next_expiry == unbroken.next_expiry
    assert SETTINGS.window <= store.rows_read <= SETTINGS.window + 5


@pytest.mark.parametrize("shed", [False, True])
@pytest.mark.parametrize("late", [0, 7, 40, 100])
def test_a_packed_job_is_taken_in_like_any_other_whatever_came_meanwhile(traffic, late, shed):
    (store, stream), (_, unbroken) = filled(traffic[:75]), filled(traffic[:75])
    stream.shed()
    packed, job = pickle.loads(pickle.dumps(stream.plan(pack_above=0))), unbroken.plan()
    assert {type(row) for row in packed.rows} == {bytes}
    for number, each in enumerate(traffic[75 : 75 + late]):
        assert stream.add(each, now=1000.0 + number) == unbroken.add(each, now=1000.0 + number)
    store.save(stream)
    if shed:
        stream.shed()
    assert stream.apply(packed.run()) == unbroken.apply(job.run())
    assert stream.next_expiry == unbroken.next_expiry
    assert stream.recluster() == unbroken.recluster()


@pytest.mark.parametrize("applied_first", [True, False])
def test_turns_that_are_dated_anew_around_a_reclustering_expire_by_their_new_date(traffic, applied_first):
    stream = (store := Store()).open()
    for each in traffic[:20]:
        stream.add(each, now=9e9)
    stream.recluster()
    store.save(stream)
    stream.shed()
    result = stream.plan().run()
    if applied_first:
        stream.apply(result)
        store.save(stream)
    stream.expire(1000.0, latest=1000.0)
    store.save(stream)
    stream.shed()
    stream.apply(result)
    assert stream.next_expiry == 1000.0 + SETTINGS.forget_after_seconds


def test_a_stream_without_a_store_packs_nothing(traffic):
    store, before = filled(traffic[:6])
    assert len(Stream.restore("fire", None, SETTINGS, store.records).plan(0).turns) == len(before.window())


def test_a_first_label_reads_few_segments(traffic, monkeypatch):
    monkeypatch.setattr(outline, "_INDEX_EVERY", 5)
    store, _ = filled(traffic[:-1])
    store.rows_read = 0
    assert store.open().add(traffic[-1]).status == "labelled"
    assert store.rows_read <= 10


def test_no_record_keeps_the_ids_or_digests_of_a_forgotten_voice(traffic):
    store, stream = filled(traffic)
    ids = stream.forget(stream.window()[-1].speaker)
    store.save(stream)
    assert ids
    assert [id for id in ids if any(f'"{id}"'.encode() in record for record in store.records.values())] == []
    assert store.open().add(next(each for each in traffic if each.segment.id == ids[-1])).status == "labelled"


@pytest.mark.parametrize("lost", [outline.INDEX, outline.RECENT, outline.ASSIGNER, "stale"])
def test_without_a_fitting_outline_the_window_is_read_whole(traffic, lost):
    store, stream = filled(traffic[:-2])
    before = {key: value for key, value in store.records.items() if key[0] == "outline"}
    stream.add(traffic[-2])
    store.save(stream)
    store.records |= before if lost == "stale" else {}
    store.records.pop(lost, None)
    opened = store.open()
    assert opened.add(traffic[-1]).speaker == stream.add(traffic[-1]).speaker
    assert [each.id for each in opened.window()] == [each.id for each in stream.window()]


@pytest.mark.parametrize(("window", "gallery"), [(1, 0), (30, 500), (55, 500), (59, 500), (90, 500)])
def test_another_window_takes_effect_on_opening_and_lasts(traffic, window, gallery):
    store, before = filled(traffic[:-1])
    store.save(store.open(StreamSettings(window=window, gallery=gallery)))
    stream = store.open(StreamSettings(window=100))
    assert [each.id for each in stream.window()] == [each.id for each in before.window()][-window:]
    assert stream.add(traffic[-1]).speaker in {each.speaker for each in stream.speakers()}
    assert len(stream.recluster().labels) == min(window, SETTINGS.window) + 1
