import numpy as np
import pytest

from streamclust import Segment
from tests.stream.talk import new_stream, restarted, speaker_of, talk
from tests.synthetic import turn


@pytest.fixture
def stream():
    stream = new_stream()
    talk(stream, [0, 1, 2], range(6))
    return stream


def joined(*turns, id="mixed"):
    return Segment(np.concatenate([turn(*each) for each in turns]), id)


@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 2), (2, 0)])
def test_two_voices_get_parts_and_the_longest_gives_a_doubtful_label(stream, first, second):
    label = stream.add(joined((first, 15, 2.0), (second, 8, 4.0)))
    assert [part.speaker for part in label.parts] == [speaker_of(stream, first), speaker_of(stream, second)]
    assert (label.parts[0].start, label.parts[1].end) == (0, 6)
    assert label.parts[0].end == label.parts[1].start == pytest.approx(2, abs=0.4)
    assert label.speaker == speaker_of(stream, second)
    assert label.confidence <= 0.5


def test_only_the_longest_part_reaches_the_window(stream):
    stream.add(joined((1, 10, 3.0), (0, 8, 4.0)))
    alone = stream.model.extractor.embed(turn(0, 8, 4.0))
    assert np.corrcoef(stream.window()[-1].voiceprint.vector, alone.vector)[0, 1] > 0.95


def test_an_interruption_gives_three_parts(stream):
    label = stream.add(joined((0, 8, 4.0), (1, 10, 3.0), (0, 20, 2.0)))
    assert [part.speaker for part in label.parts] == [speaker_of(stream, voice) for voice in (0, 1, 0)]


def test_one_voice_gets_no_parts(stream):
    labels = [stream.add(Segment(turn(voice, number, 7.0))) for voice in range(8) for number in range(5, 10)]
    assert [label.parts for label in labels] == [None] * 40


def test_a_stranger_in_the_lesser_part_gets_an_id_that_lasts_until_it_is_forgotten(stream):
    mixed = joined((0, 8, 4.0), (3, 0, 3.0))
    label = stream.add(mixed)
    stranger = label.parts[1].speaker
    assert stranger not in stream.clustering.labels.values()
    stream = restarted(stream)
    assert stream.add(mixed) == label
    stream.forget(stranger)
    assert [part.speaker for part in stream.add(mixed).parts] == [label.speaker, None]


def test_the_first_segment_of_a_stream_can_have_parts():
    label = new_stream().add(joined((0, 0, 4.0), (1, 0, 3.0)))
    assert [part.speaker for part in label.parts] == ["S1", "S2"]
