import numpy as np
import pytest

from streamclust import Segment
from streamclust.audio.wav import wav_bytes
from streamclust.errors import SpeakerError
from tests.stream.talk import new_stream, restarted, save, segment, speaker_of, talk
from tests.synthetic import turn, turn_wav


@pytest.fixture
def stream():
    stream = new_stream(window=15)
    talk(stream, [0, 1, 2], range(5))
    return stream


def names(stream):
    return {each.speaker: each.name for each in stream.speakers() if each.name}


def test_an_action_does_not_cancel_the_reclustering_that_it_overtakes(stream):
    late = [stream.add(segment(0, number)) for number in range(5, 9)]
    result = stream.plan().run()
    stream.name_speaker(late[0].speaker, "Desk")
    assert stream.apply(result) is None
    stream = restarted(stream)
    assert (stream.waiting, stream.due) == (len(late), True)
    stream.recluster()
    assert stream.waiting == 0


def test_a_name_is_announced_and_survives_reclustering_absence_and_a_restart(stream):
    speaker, revision = speaker_of(stream, 0), stream.clustering.revision
    stream.name_speaker(speaker, " Desk ")
    assert stream.clustering.revision == revision + 1
    assert [entry.name for entry in stream.clustering.speakers if entry.speaker == speaker] == ["Desk"]
    talk(stream, [1, 2], range(5, 13))
    stream = restarted(stream)
    talk(stream, [0], range(5, 9))
    label = stream.add(segment(0, 9))
    assert (label.speaker, label.name) == (speaker, "Desk")
    stream.name_speaker("Desk", None)
    assert names(stream) == {}


def test_a_merge_of_unlike_voices_survives_a_whole_new_window_and_a_restart(stream):
    merged, kept = speaker_of(stream, 0), speaker_of(stream, 1)
    stream.name_speaker(merged, "Desk")
    stream.merge(merged, kept)
    assert stream.clustering.changed == {f"0/{number}": kept for number in range(5)}
    stream = restarted(stream)
    events = talk(stream, [0, 1, 2], range(5, 11))
    assert merged not in [event.speaker for event in events if event.type == "label"]
    assert speaker_of(stream, 0) == speaker_of(stream, 1) == kept != speaker_of(stream, 2)
    assert (stream.clustering.retired[merged], names(stream)) == (kept, {kept: "Desk"})
    purity = {entry.speaker: entry.purity for entry in stream.clustering.speakers}
    assert purity[kept] < purity[speaker_of(stream, 2)]  # the estimate is of what is published


def test_an_enrolled_voice_is_known_by_name_when_it_first_speaks_and_others_are_not(stream):
    speaker = stream.enrol("Engine 4", [turn_wav(3, number) for number in range(10, 15)])
    stream = restarted(stream)
    assert speaker not in talk(stream, [1, 2, 4], range(5, 9))[-1].labels.values()
    talk(stream, [3], range(5))
    assert (speaker_of(stream, 3), names(stream)) == (speaker, {speaker: "Engine 4"})


def test_enrolling_a_voice_that_has_an_id_names_that_id(stream):
    assert stream.enrol("Desk", [turn_wav(1, number) for number in range(10, 15)]) == speaker_of(stream, 1)
    assert stream.enrol("Desk", [turn_wav(1, 15)]) == speaker_of(stream, 1)
    assert names(stream) == {speaker_of(stream, 1): "Desk"}


def test_enrolling_takes_samples_as_it_takes_files(stream):
    assert stream.enrol("Desk", [turn(1, number) for number in range(10, 15)]) == speaker_of(stream, 1)


def test_a_stream_can_begin_with_an_enrolment():
    stream = new_stream()
    speaker = stream.enrol("Desk", [turn_wav(0, 1, 20)])
    talk(stream, [0, 1], range(5))
    assert speaker_of(stream, 0) == speaker != speaker_of(stream, 1)


def test_forget_leaves_nothing_of_the_voice_in_the_records_or_the_clustering(stream):
    speaker = speaker_of(stream, 0)
    talk(stream, [0], range(5, 7), radio_id="radio-of-the-forgotten")  # some of it has left the window
    stream.add(Segment(turn(0, 6) / 2, "0/copy"))
    stream.name_speaker(speaker, "Name of the forgotten")
    store = save(stream, {})
    removed = stream.forget("Name of the forgotten")
    assert sorted(removed) == [*(f"0/{number}" for number in range(7)), "0/copy"]
    left = repr(save(stream, store)) + stream.clustering.to_json()
    assert "forgotten" not in left
    assert not any(f"{quote}{id}{quote}" in left for id in removed for quote in "'\"")
    assert [key for key, record in store.items() if f'"{speaker}"'.encode() in record] == [
        key for key in store if key in [("stream", "retired"), ("stream", "clustering")]
    ]
    assert stream.clustering.retired[speaker] is None
    assert speaker not in talk(stream, [0], range(7, 10))[-1].labels.values()


def test_forgetting_a_merged_speaker_takes_all_its_voices_and_can_empty_the_stream(stream):
    first, second, third = (speaker_of(stream, voice) for voice in range(3))
    stream.merge(first, second)
    stream.merge(second, third)
    stream.forget(third)
    assert (stream.clustering.labels, stream.clustering.quality.usable, stream.speakers()) == ({}, False, [])
    assert {kind for kind, _ in save(stream, {})} == {"stream"}
    assert set(stream.clustering.retired.values()) == {None}


def test_a_refused_action_names_its_cause_and_changes_nothing(stream):
    first, second, third = (speaker_of(stream, voice) for voice in range(3))
    stream.merge(third, second)
    stream.name_speaker(first, "Desk")
    stream.name_speaker(second, "Desk")
    stream.take_changes()
    for action, arguments, cause in [
        (stream.forget, ["S999"], "no speaker 'S999'"),
        (stream.forget, ["Desk"], "several speakers"),
        (stream.forget, [third], f"merged into {second}"),
        (stream.merge, [first, first], "itself"),
        (stream.name_speaker, [first, "  "], "1 to 128"),
        (stream.name_speaker, [first, "a\x1b[2J"], "control character"),
        (stream.enrol, ["New", []], "1 to 100"),
        (stream.enrol, ["New", turn(3)], "a list"),
        (stream.enrol, ["New", turn_wav(3)], "a list"),
        (stream.enrol, ["New", ["a.wav"]], "recording 1"),
        (stream.enrol, ["New", [turn_wav(3), b"junk"]], "recording 2"),
        (stream.enrol, ["New", [wav_bytes(np.zeros(8000))]], "recording 1"),
    ]:
        with pytest.raises(SpeakerError, match=cause):
            action(*arguments)
    assert stream.take_changes() == {}
