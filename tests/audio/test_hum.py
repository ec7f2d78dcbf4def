import io

import av
import numpy as np
import pytest

from streamclust.audio.decode import decode
from streamclust.audio.hum import without_hum
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.wav import wav_bytes
from tests.speech import turn

VOICES = range(4)


def filtered(samples, hertz, gains):
    band = np.interp(np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE), hertz, gains)
    return np.fft.irfft(np.fft.rfft(samples) * band, len(samples)).astype(np.float32)


def radio(voice, number=0, seconds=3.0):
    """Speech as a radio passes it, with nothing below 200 Hz, over hiss that covers the room's own hum."""
    speech = turn(voice, number, seconds)
    hiss = np.random.default_rng(voice).normal(0, 0.03 * speech.std(), len(speech))
    return filtered(speech + hiss, [200, 300], [0, 1])


def tone(count, hertz, harmonics=1, wander_hz=0.0):
    pitch = hertz + wander_hz * np.sin(2 * np.pi * np.arange(count) / SAMPLE_RATE / 7)
    phase = 2 * np.pi * pitch.cumsum() / SAMPLE_RATE
    return sum(np.sin(number * phase + number**2) / number for number in range(1, harmonics + 1))


def at_level(hum, speech, db):
    return (hum * speech.std() / hum.std() * 10 ** (db / 20)).astype(np.float32)


def error_db(cleaned, speech):
    return 20 * np.log10((cleaned - speech).std() / speech.std())


def residue_db(speech, hum, db):
    """What is left, against the speech, of hum that went through a 16-bit file."""
    return error_db(without_hum(decode(wav_bytes(speech + at_level(hum, speech, db)))), speech)


@pytest.mark.parametrize("db", [-40, -20, 0])
@pytest.mark.parametrize("hertz", [67.0, 100.0, 151.4, 254.1, 1000.0, 3456.7])
def test_a_steady_tone_is_removed(hertz, db):
    for speech in map(radio, VOICES):
        assert residue_db(speech, tone(len(speech), hertz), db) < -50


@pytest.mark.parametrize(("seconds", "bound"), [(0.4, -30), (1.0, -45), (20.0, -55)])
def test_a_squelch_tone_is_removed_from_turns_of_any_length(seconds, bound):
    for voice in VOICES:
        speech = radio(voice, 2, seconds)
        assert residue_db(speech, tone(len(speech), 203.5), -15) < bound


@pytest.mark.parametrize(("hertz", "harmonics", "wander_hz"), [(50, 10, 0.05), (120, 10, 0.1), (400, 3, 0.5)])
def test_wandering_power_hum_is_removed_with_its_harmonics(hertz, harmonics, wander_hz):
    for speech in map(radio, VOICES):
        assert residue_db(speech, tone(len(speech), hertz, harmonics, wander_hz), -10) < -33


@pytest.mark.parametrize("bits_per_second", [134.3, 134.4])
def test_most_of_a_dcs_code_is_removed(bits_per_second):
    word = np.array([1.0 if bit == "1" else -1.0 for bit in "11101100011100000010011"])
    for speech in map(radio, VOICES):
        bits = np.arange(len(speech)) * bits_per_second / SAMPLE_RATE
        code = filtered(word[bits.astype(int) % len(word)], [200, 300], [1, 0])
        assert residue_db(speech, code, -15) < -24  # some speech is averaged in with the code


@pytest.mark.parametrize("bits_per_second", [150, 300])
def test_the_data_that_a_trunked_system_sends_below_the_voice_is_removed(bits_per_second):
    for voice, speech in enumerate(map(radio, VOICES)):
        bits = np.random.default_rng(voice).choice([-1.0, 1.0], len(speech))
        data = bits[np.arange(len(speech)) * bits_per_second // SAMPLE_RATE]
        assert residue_db(speech, filtered(data, [100, 170], [1, 0]), -6) < -20


def through_mp3(samples):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp3") as file:
        stream = file.add_stream("libmp3lame", rate=SAMPLE_RATE, layout="mono", bit_rate=16000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        file.mux([*stream.encode(frame), *stream.encode()])
    return decode(buffer.getvalue())


def test_a_tone_that_went_through_a_lossy_codec_is_removed():
    for speech in map(radio, VOICES):
        heard = through_mp3(speech + at_level(tone(len(speech), 123.0), speech, -15))
        before, after = (filtered(x, [150, 170], [1, 0]).std() for x in (heard, without_hum(heard)))
        assert 20 * np.log10(after / before) < -20  # the rest is the codec's own noise


@pytest.mark.parametrize("padding", [200, 529, 1105])
def test_no_tone_is_put_into_a_codecs_padding(padding):
    for speech in map(radio, VOICES):
        cleaned = without_hum(np.pad(speech + at_level(tone(len(speech), 131.8), speech, -10), padding))
        assert not cleaned[:padding].any() and not cleaned[-padding:].any()
        assert error_db(cleaned, np.pad(speech, padding)) < -30


def test_no_tone_is_put_into_a_recorders_padding():
    speech = radio(0)
    cleaned = without_hum(np.pad(speech + at_level(tone(len(speech), 131.8), speech, -10), 1600))
    assert not cleaned[:1400].any() and not cleaned[-1400:].any()
    assert error_db(cleaned[1800:-1800], speech[200:-200]) < -40


@pytest.mark.parametrize("seconds", [0.4, 1.0, 3.0])
def test_speech_without_hum_is_returned_as_it_came(seconds):
    turns = [radio(voice, number, seconds) for voice in VOICES for number in range(15)]
    assert sum(without_hum(speech) is not speech for speech in turns) <= 1


def test_a_syllable_on_a_level_pitch_is_left_alone():
    vowel = (0.1 * tone(3200, 140, harmonics=20) * np.hanning(3200)).astype(np.float32)
    assert without_hum(vowel) is vowel


def test_a_beep_is_left_alone():
    speech = radio(1)
    speech[:4000] += at_level(tone(4000, 1000), speech, 0)
    assert without_hum(speech) is speech


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0, 1, 639, 2399, 2400, 4107, 20001])
def test_silence_noise_an_offset_and_clicks_are_left_alone(count):
    noise, clicks = np.random.default_rng(0).normal(0, 0.1, count), np.arange(count) % 3000 == 0
    for signal in (np.zeros(count), noise, np.full(count, 0.5), clicks):
        samples = signal.astype(np.float32)
        assert without_hum(samples) is samples


def test_the_input_is_not_changed_and_may_be_any_view():
    speech = radio(0)
    heard = speech + at_level(tone(len(speech), 100), speech, -10)
    view = np.repeat(heard, 2)[::2]
    heard.flags.writeable = view.flags.writeable = False
    cleaned = without_hum(heard)
    assert cleaned.dtype == np.float32
    np.testing.assert_array_equal(without_hum(view), cleaned)
