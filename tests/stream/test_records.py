import json

import pytest

from streamclust import Segment, Stream, StreamSettings
from streamclust.errors import StateError
from streamclust.stream.records import PROGRESS
from tests.stream.talk import new_stream, restarted, save, segment, speaker_of, talk
from tests.synthetic import turn


@pytest.fixture
def stream():
    stream = new_stream(window=10)
    talk(stream, [0, 1], range(6))
    return stream


def test_a_stream_restarted_after_every_segment_says_what_an_unbroken_one_says():
    unbroken, broken, store = new_stream(), new_stream(), {}
    for each in [segment(voice, number) for number in range(5) for voice in range(3)]:
        expected, events = unbroken.feed(each), broken.feed(each)
        assert events[0].speaker == expected[0].speaker
        assert events[1:] == expected[1:]
        broken = restarted(broken, store)
        assert broken.take_changes() == {}
        assert (broken.waiting, broken.clustering) == (unbroken.waiting, unbroken.clustering)
        assert broken.speakers() == unbroken.speakers()


def test_repeats_and_copies_are_still_known_after_a_restart(stream):
    label = stream.add(segment(0, 6))
    stream = restarted(stream)
    assert stream.add(segment(0, 6)) == label
    assert stream.add(Segment(turn(0, 6)[500:] / 3)).duplicate_of == "0/6"


def test_one_segment_makes_a_small_change(stream):
    stream.take_changes()
    stream.add(segment(0, 6))
    changes = stream.take_changes()
    assert len(changes) <= 7
    assert sum(len(record or b"") for record in changes.values()) < 8000


def test_a_smaller_window_takes_effect_on_restore_and_keeps_the_voices(stream):
    store = save(stream, {})
    smaller = Stream.restore("fire", None, StreamSettings(window=1), store)
    assert [each.id for each in smaller.window()] == ["1/5"]
    assert [each.segments for each in restarted(smaller, store).speakers()] == [6, 6]
    assert {each.speaker for each in smaller.speakers()} == {speaker_of(stream, voice) for voice in (0, 1)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 99}, "upgrade streamclust"), ({"extractor": "other"}, "another extractor")],
)
def test_records_of_a_later_release_or_another_extractor_are_refused(stream, change, cause):
    store = save(stream, {})
    store[PROGRESS] = json.dumps(json.loads(store[PROGRESS]) | change).encode()
    with pytest.raises(StateError, match=cause):
        Stream.restore("fire", None, None, store)


def test_a_damaged_or_missing_record_is_refused(stream):
    store = save(stream, {})
    damaged = [store | {key: record[:-3]} for key, record in store.items()]
    needed = [PROGRESS, ("voice", speaker_of(stream, 0))]
    for records in damaged + [{key: store[key] for key in store if key != lost} for lost in needed]:
        with pytest.raises(StateError, match="damaged"):
            Stream.restore("fire", None, None, records)
