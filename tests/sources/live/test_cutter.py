import numpy as np
import pytest

from streamclust.audio.limits import SAMPLE_RATE
from streamclust.model.folder import load_model
from streamclust.sources.live.cutter import TurnCutter
from streamclust.sources.live.keyed import KeyedCutter
from streamclust.sources.live.turn import LONGEST_TURN_SECONDS
from streamclust.stream.engine import Stream
from streamclust.stream.segment import Segment
from tests.speech import turn
from tools.room import converse


def in_a_room(turns, gap):
    return converse(turns, np.random.default_rng(0), gap)


def cut(sound, chunk=800, live=True):
    cutter = TurnCutter(load_model(), live)
    turns = [each for at in range(0, len(sound), chunk) for each in cutter.feed(sound[at : at + chunk])]
    return turns + cutter.finish()


def spans(turns):
    return np.array([(each.start, each.end) for each in turns])


@pytest.mark.parametrize(("voices", "gap"), [((0, 0), 1.0), ((0, 1), 0.2)], ids=["pause", "quick reply"])
def test_a_turn_ends_at_a_pause_or_a_change_of_speaker(voices, gap):
    sound, truth = in_a_room([(voice, turn(voice, number)) for number, voice in enumerate(voices)], gap)
    assert spans(cut(sound)) == pytest.approx(spans(truth), abs=0.5)


def test_a_recording_is_cut_where_live_sound_is_whatever_the_chunks():
    sound, truth = in_a_room([(number % 3, turn(number % 3, number)) for number in range(8)], gap=0.8)
    found = spans(cut(sound, live=False))
    assert found == pytest.approx(spans(truth), abs=0.5)
    assert (found == spans(cut(sound, chunk=len(sound), live=False))).all()


def test_a_recordings_turns_do_not_depend_on_where_its_steps_fall():
    sound, _ = in_a_room([(0, turn(0)), (1, turn(1))], gap=2)
    end = cut(sound, live=False)[0].end
    for early in np.arange(0.25, 0.55, 0.01):  # by which the first turn ends before a step does
        shifted = np.pad(sound, (round((10 - end - early) * 100) * SAMPLE_RATE // 100, 0))
        found = spans(cut(shifted, live=False))
        assert len(found) == 2 and found[0, 1] < found[1, 0]


def test_a_reply_with_no_gap_at_all_is_often_found():
    found = 0
    for voice in range(6):
        sound, truth = in_a_room([(voice, turn(voice, 0)), (voice + 1, turn(voice + 1, 1))], gap=0)
        found += any(abs(each.start - truth[1].start) < 0.7 for each in cut(sound))
    assert found >= 3


def test_one_voice_is_seldom_cut_at_a_breath():
    sounds = [in_a_room([(voice, turn(voice, 0)), (voice, turn(voice, 1))], gap=0.2)[0] for voice in range(8)]
    assert sum(len(cut(sound)) == 1 for sound in sounds) >= 5


def test_a_turn_comes_within_a_second_of_its_end():
    sound, truth = in_a_room([(0, turn(0))], gap=0)
    cutter, (middle, soon) = (
        TurnCutter(load_model()),
        (3 * SAMPLE_RATE, int((truth[0].end + 1) * SAMPLE_RATE)),
    )
    assert cutter.feed(sound[:middle]) == []
    assert cutter.open_since == pytest.approx(truth[0].start, abs=0.2)
    assert len(cutter.feed(sound[middle:soon])) == 1
    assert cutter.open_since is None


def test_turns_are_the_sound_itself_whatever_the_chunks_and_carry_its_voiceprint():
    sound = in_a_room([(0, turn(0, seconds=8)), (1, turn(1))], gap=0.2)[0][: 11 * SAMPLE_RATE + 37]
    turns = cut(sound, chunk=333)
    assert np.array_equal(spans(turns), spans(cut(sound, chunk=len(sound))))
    assert turns[-1].end == pytest.approx(11, abs=0.2)
    for each in turns:
        assert np.array_equal(each.samples, sound[round(each.start * SAMPLE_RATE) :][: len(each.samples)])
        assert each.voiceprint.vector == pytest.approx(
            load_model().extractor.embed(each.samples).vector, abs=0.02
        )


def test_a_stream_takes_the_voiceprint_that_a_segment_brings():
    voiceprint = load_model().extractor.embed(turn(0, seconds=2))
    assert Stream().add(Segment(turn(0), voiceprint=voiceprint)).speech_seconds == voiceprint.speech_seconds


def test_a_monologue_comes_in_parts_that_do_not_overlap():
    found = spans(cut(turn(1, seconds=40)))
    assert np.diff(found).max() <= LONGEST_TURN_SECONDS + 1
    assert np.diff(found).sum() > 37
    assert (np.diff(found.ravel()) > -1e-9).all()


@pytest.mark.parametrize("seconds", [0, 0.005, 0.1, 5])
def test_silence_hiss_and_a_tone_make_no_turn(seconds):
    count = int(seconds * SAMPLE_RATE)
    for sound in np.zeros(count), np.random.default_rng(0).normal(0, 0.05, count), np.sin(np.arange(count)):
        assert cut(sound) == []


def test_a_key_takes_just_what_is_said_while_it_is_on():
    cutter = KeyedCutter(load_model().extractor)
    assert cutter.feed(turn(0)) + cutter.toggle() + cutter.feed(turn(1)) == []
    (keyed,) = cutter.toggle()
    assert (keyed.start, keyed.end) == (4, 8)
    assert np.array_equal(keyed.samples, turn(1))
    assert keyed.voiceprint.speech_seconds > 2
    assert cutter.feed(turn(2)) + cutter.finish() == []


def test_a_key_left_on_still_gives_turns():
    cutter, silence = KeyedCutter(load_model().extractor), np.zeros(10 * SAMPLE_RATE, np.float32)
    turns = cutter.toggle() + [each for _ in range(4) for each in cutter.feed(silence)] + cutter.finish()
    assert spans(turns).tolist() == [[0, 30], [30, 40]]
    assert turns[0].voiceprint is None
