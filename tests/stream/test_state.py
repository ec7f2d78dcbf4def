import numpy as np

from streamclust import Segment
from streamclust.speakers.gallery import MAX_RADIOS
from streamclust.stream.settings import StreamSettings
from streamclust.stream.state import MAX_RETIRED, StreamState
from tests.stream.talk import new_stream, segment, speaker_of, talk
from tests.synthetic import turn


def test_a_voice_that_left_the_window_gets_its_id_back_and_a_stranger_does_not():
    stream = new_stream(window=12)
    talk(stream, [0, 1], range(6))
    before = [speaker_of(stream, voice) for voice in (0, 1)]
    talk(stream, [2, 3], range(6))
    assert not set(before) & set(stream.clustering.labels.values())
    assert set(before) <= {each.speaker for each in stream.speakers() if not each.present}
    talk(stream, [0, 1], range(6, 12))
    assert [speaker_of(stream, voice) for voice in (0, 1)] == before


def test_a_full_gallery_lets_the_longest_absent_go_but_never_a_named_voice():
    stream, ids = new_stream(window=6, gallery=1), []
    for voice in range(4):
        talk(stream, [voice], range(6))
        ids.append(speaker_of(stream, voice))
        if voice == 0:
            stream.name_speaker(ids[0], "Desk")
    assert [each.speaker for each in stream.speakers()] == [ids[0], ids[2], ids[3]]
    assert stream.clustering.retired[ids[1]] is None


def test_a_speaker_lists_its_radios_but_is_not_told_by_them():
    stream = new_stream(window=8)
    talk(stream, [0, 1], range(2), radio_id="spare")
    talk(stream, [0, 1], range(2, 7), radio_id="7001")
    assert speaker_of(stream, 0) != speaker_of(stream, 1)
    assert [entry.radios for entry in stream.clustering.speakers] == [["7001", "spare"]] * 2
    assert [(each.segments, each.radios) for each in stream.speakers()] == [(7, ["7001", "spare"])] * 2


def test_nothing_grows_when_nobody_takes_the_changes():
    stream = new_stream(window=5, gallery=2)
    for number in range(120):
        stream.feed(Segment(turn(number // 30, number % 30, 2.0), radio_id=str(number)))
        stream.feed(Segment(np.zeros(number)))
    changes = stream.take_changes()
    assert None not in changes.values()
    assert len(changes) <= 5 + 5 + (5 + 2) + 3  # turns, receipts, voices, the stream's own
    assert 0 < max(len(each.radios) for each in stream.speakers()) <= MAX_RADIOS


def test_a_forgotten_id_is_not_issued_again():
    stream = new_stream()
    stream.forget(stream.add(segment(0, 0)).speaker)
    assert stream.add(segment(0, 1)).speaker == "S2"


def test_retired_ids_point_at_a_living_id_and_only_the_recent_are_kept():
    state = StreamState(StreamSettings(), "extractor")
    for number in range(1, MAX_RETIRED + 10):
        state.retire(f"S{number}", f"S{number + 1}")
    assert state.retired == {f"S{number}": f"S{MAX_RETIRED + 10}" for number in range(10, MAX_RETIRED + 10)}
