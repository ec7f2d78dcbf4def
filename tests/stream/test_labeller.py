import json
from dataclasses import replace

import numpy as np
import pytest

from streamclust import Segment
from streamclust.audio.limits import MAX_BYTES, MAX_SECONDS, SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from streamclust.errors import InputError
from streamclust.stream.events import Source
from tests.stream.talk import new_stream, segment, speaker_of, talk
from tests.synthetic import turn, turn_wav

SECOND = np.arange(SAMPLE_RATE) / SAMPLE_RATE


def test_a_label_says_where_its_sound_is_and_echoes_what_came_with_it():
    sent = Segment(turn_wav(0), "a", 1.8e9, "7001", {"tg": [5]}, Source(topic="in/a", start=2.0))
    label = json.loads(new_stream().add(sent).to_json())
    assert 0 < label.pop("speech_seconds") <= 4
    assert 0 <= label.pop("confidence") <= 1
    assert label == {
        **{"type": "label", "schema": 1, "stream": "fire", "id": "a", "time": 1.8e9, "duration": 4.0},
        **{"source": {"topic": "in/a", "start": 2.0, "end": 6.0}, "status": "labelled", "speaker": "S1"},
        **{"revision": 0, "radio_id": "7001", "meta": {"tg": [5]}},
        **dict.fromkeys(["name", "reason", "sent_id", "duplicate_of", "parts", "radio_alias"]),
    }


def nested(depth):
    return [nested(depth - 1)] if depth else 0


UNUSABLE = {
    "no samples": (Segment(np.zeros(0)), "no_speech", "no speech"),
    "silence": (Segment(np.zeros(3 * SAMPLE_RATE)), "no_speech", "no speech"),
    "sine tone": (Segment(np.tile(0.5 * np.sin(2 * np.pi * 1000 * SECOND), 3)), "no_speech", "no speech"),
    "hiss": (Segment(np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE)), "no_speech", "no speech"),
    "empty": (Segment(b""), "rejected", "empty"),
    "text": (Segment(b"hello"), "rejected", "decoded"),
    "too large": (Segment(bytes(MAX_BYTES + 1)), "rejected", "limit"),
    "too long": (Segment(np.zeros(int(MAX_SECONDS + 1) * SAMPLE_RATE, np.float32)), "rejected", "limit"),
    "NaN": (Segment(np.full(SAMPLE_RATE, np.nan)), "rejected", "finite"),
    "stereo samples": (Segment(np.zeros((SAMPLE_RATE, 2))), "rejected", "one channel"),
    "integer samples": (Segment(np.zeros(SAMPLE_RATE, np.int16)), "rejected", "floats"),
    "long id": (Segment(b"x", "x" * 65), "rejected", "segment id"),
    "long radio id": (Segment(b"x", radio_id="7" * 65), "rejected", "radio id"),
    "infinite time": (Segment(b"x", time=float("inf")), "rejected", "time"),
    "NaN in meta": (Segment(b"x", meta={"a": float("nan")}), "rejected", "meta"),
    "deep meta": (Segment(b"x", meta=nested(400)), "rejected", "meta"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_unusable_input_gets_a_label_that_says_why_and_the_stream_carries_on(case):
    sent, status, cause = UNUSABLE[case]
    stream = new_stream()
    label = json.loads(stream.add(sent).to_json())
    assert (label["status"], label["speaker"], label["confidence"]) == (status, None, None)
    assert label["reason"]
    assert cause in label["reason"]
    assert stream.waiting == 0
    assert stream.add(segment(0, 0)).speaker == "S1"


@pytest.mark.parametrize("audio", [lambda: turn_wav(0), lambda: wav_bytes(0 * SECOND), lambda: b"junk"])
def test_the_same_id_and_audio_again_gets_its_label_again_and_changes_nothing(audio):
    stream = new_stream()
    label = stream.add(Segment(audio(), "a", time=1.0))
    talk(stream, [1], range(3))
    stream.take_changes()
    assert stream.add(Segment(audio(), "a", time=2.0)) == label
    assert (stream.take_changes(), stream.waiting) == ({}, 0)


def test_a_segment_that_has_just_left_the_window_is_not_counted_again():
    stream = new_stream(window=4)
    first = talk(stream, [0], range(6))[0]
    assert stream.add(segment(0, 0)) == first
    assert stream.waiting == 0


@pytest.mark.parametrize("id", ["a", "x" * 64])
def test_the_same_id_with_other_audio_is_a_new_segment(id):
    stream = new_stream()
    labels = [stream.add(Segment(turn_wav(voice), id)) for voice in (0, 1, 2, 1)]
    assert [label.sent_id for label in labels] == [None, id, id, id]
    assert labels[3] == labels[1]
    assert all(len(label.id) <= 64 and label.id.startswith(id[:50]) for label in labels)
    assert list(stream.recluster().labels) == [label.id for label in labels[:3]]


def test_a_copy_gets_its_originals_speaker_and_is_not_counted():
    stream = new_stream()
    labels = {event.id: event for event in talk(stream, [0, 1], range(4)) if event.type == "label"}
    before = stream.clustering
    other_site = 0.4 * turn(1, 2)[900:] + np.random.default_rng(0).normal(0, 0.002, 4 * SAMPLE_RATE - 900)
    for id, audio in {"same": turn(1, 2), "as a file": turn_wav(1, 2), "other site": other_site}.items():
        copy = stream.add(Segment(audio, id))
        assert (copy.status, copy.duplicate_of) == ("duplicate", "1/2")
        assert (copy.speaker, copy.confidence) == (speaker_of(stream, 1), labels["1/2"].confidence)
    assert stream.waiting == 0
    assert stream.recluster().speakers == before.speakers


def test_a_voice_that_is_known_gets_its_id_on_arrival():
    stream = new_stream()
    talk(stream, [0, 1, 2], range(6))
    assert [stream.add(segment(voice, 6)).speaker for voice in range(3)] == [
        speaker_of(stream, v) for v in range(3)
    ]


SPOILT_VOICEPRINTS = {
    "short": (lambda own: replace(own, vector=own.vector[:-1]), "must have 232 numbers"),
    "a table": (lambda own: replace(own, vector=own.vector[None]), "must have 232 numbers"),
    "NaN": (lambda own: replace(own, vector=own.vector * np.nan), "not finite"),
    "no speech": (lambda own: replace(own, speech_seconds=0), "out of range"),
    "a bare array": (lambda own: own.vector, "voiceprint"),
}


@pytest.mark.parametrize("case", SPOILT_VOICEPRINTS)
def test_a_voiceprint_that_does_not_fit_is_refused_and_leaves_no_speaker(case):
    stream, (spoil, cause) = new_stream(), SPOILT_VOICEPRINTS[case]
    with pytest.raises(InputError, match=cause):
        stream.add(Segment(turn(0), voiceprint=spoil(stream.model.extractor.embed(turn(0)))))
    assert stream.speakers() == []
    assert stream.add(segment(0, 0)).speaker == "S1"


def test_a_voiceprint_of_the_same_size_from_another_extractor_is_refused():
    stream = new_stream()
    own = stream.model.extractor
    other = replace(own, front_end=replace(own.front_end, low_hz=200.0))
    with pytest.raises(InputError, match="another model's extractor"):
        stream.add(Segment(turn(0), voiceprint=other.embed(turn(0))))
