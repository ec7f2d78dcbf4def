import numpy as np
import pytest

from streamclust.errors import NoSpeechError
from streamclust.model.folder import load_model
from tests.synthetic import turn

NOISE = np.random.default_rng(0).standard_normal(24000).astype(np.float32)
BEEP = (0.8 * np.sin(2 * np.pi * 1100 * np.arange(4000) / 8000)).astype(np.float32)


@pytest.fixture(scope="module")
def extractor():
    return load_model().extractor


def similarity(first, second):
    return np.corrcoef(first.vector[:100], second.vector[:100])[0, 1]


@pytest.mark.parametrize(("seconds", "chunk"), [(3, 77), (14, 1000), (70, 123_457)])
def test_audio_fed_in_chunks_gives_the_same_voiceprint_as_whole(extractor, seconds, chunk):
    samples, listener = turn(1, seconds=seconds), extractor.begin()
    for start in range(0, len(samples), chunk):
        listener.feed(samples[start : start + chunk])
    assert seconds < 10 or listener.speech_seconds > seconds / 3  # it did not wait for the end
    chunked, whole = listener.finish(), extractor.embed(samples)
    assert chunked.speech_seconds == whole.speech_seconds
    np.testing.assert_allclose(chunked.vector, whole.vector, atol=0.01)


def test_the_level_changes_nothing(extractor):
    assert similarity(extractor.embed(turn(0)), extractor.embed(turn(0) / 20)) > 0.995


def test_beeps_silence_and_a_squelch_tail_stay_out_of_the_statistics(extractor):
    speech = turn(2)
    plain = extractor.embed(speech)
    framed = extractor.embed(np.concatenate([BEEP, 0 * BEEP, speech, BEEP, 0.3 * NOISE[:2400]]))
    assert framed.speech_seconds == pytest.approx(plain.speech_seconds, abs=0.25)
    assert similarity(plain, framed) > 0.95


@pytest.mark.parametrize(
    "samples", [NOISE[:0], NOISE[:50], 0 * NOISE, 0.1 * NOISE, np.tile(BEEP, 5)], ids=len
)
def test_sound_without_speech_has_no_voiceprint(extractor, samples):
    with pytest.raises(NoSpeechError):
        extractor.embed(samples)
