import io
from itertools import combinations

import av
import numpy as np
import pytest
from scipy.signal import resample_poly

from streamclust.audio.decode import decode
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.audio.signature import MAX_SECONDS, SignatureIndex, same_transmission, sign
from tests.speech import recording, shared_path, turn

VOICES = range(8)


def encoded(samples, container, codec, rate, bit_rate):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = SAMPLE_RATE
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return decode(file.getvalue())


def noisy(samples, snr_db, seed=0):
    noise = np.random.default_rng(seed).standard_normal(len(samples))
    return (samples + noise * samples.std() * 10 ** (-snr_db / 20)).astype(np.float32)


COPIES = {
    "quiet": lambda samples: samples * 0.01,
    "clipped": lambda samples: np.tanh(samples * 8),
    "mp3": lambda samples: encoded(samples, "mp3", "libmp3lame", 16000, 16000),
    "aac": lambda samples: encoded(samples, "adts", "aac", 44100, 32000),
    "opus": lambda samples: encoded(samples, "ogg", "libopus", 48000, 8000),
    "noise": lambda samples: noisy(samples, 12),
    "late start and early end": lambda samples: samples[2931:-1777],
    "silence around it": lambda samples: np.pad(samples, (20000, 12345)),
    "another site": lambda samples: noisy(np.pad(samples[1200:], (0, 3000)), 15) * 0.3,
}


class Index(SignatureIndex):
    def __init__(self, signatures):
        super().__init__()
        self.signatures = signatures
        for key, signature in signatures.items():
            self.add(key, key, signature)

    def find(self, signature):
        alike = self.shortlist(signature)
        return next((key for key in alike if same_transmission(signature, self.signatures[key])), None)


@pytest.mark.parametrize("alter", COPIES.values(), ids=COPIES)
def test_a_copy_is_found_among_other_turns_of_the_same_voices(alter):
    index = Index({f"{voice}/{number}": sign(turn(voice, number)) for voice in VOICES for number in range(6)})
    assert [index.find(sign(alter(turn(voice, 2)))) for voice in VOICES] == [f"{v}/2" for v in VOICES]


@pytest.mark.parametrize("seconds", [0.7, 2.5])
def test_other_turns_of_one_voice_are_not_copies(seconds):
    signatures = [sign(turn(1, number, seconds)) for number in range(35)]
    assert not any(same_transmission(*pair) for pair in combinations(signatures, 2))


def test_a_voice_that_repeats_its_words_makes_no_copies():
    paths = sorted(shared_path("speech/train").glob("arabic-*/*"))  # a few commands, over and over
    assert paths
    for path in paths[:4]:
        samples = decode(path.read_bytes())
        signatures = [sign(piece) for piece in np.array_split(samples, len(samples) // SAMPLE_RATE)]
        assert not any(same_transmission(*pair) for pair in combinations(signatures, 2))


@pytest.mark.parametrize("voice", VOICES)
def test_the_same_sentence_a_shade_higher_and_faster_is_not_a_copy(voice):
    samples = turn(voice)
    assert not same_transmission(sign(samples), sign(resample_poly(samples, 100, 103)))


@pytest.mark.parametrize("voice", VOICES)
def test_one_alert_before_different_quiet_speech_is_not_a_copy(voice):
    time = np.arange(5 * SAMPLE_RATE) / SAMPLE_RATE
    alert = 0.8 * np.sin(2 * np.pi * 600 * time + 70 * np.sin(2 * np.pi * 2.3 * time))
    one, other = (np.concatenate([alert, 0.1 * turn(voice, number, 1.5)]) for number in (1, 2))
    assert same_transmission(sign(one), sign(one * 0.5))
    assert not same_transmission(sign(one), sign(other))


def test_a_transmission_is_not_a_copy_of_its_first_words():
    assert not same_transmission(sign(turn(0)), sign(turn(0)[:SAMPLE_RATE]))


@pytest.mark.parametrize("length", [0, 1, 1100, 3 * SAMPLE_RATE])
def test_silence_is_a_copy_of_nothing(length):
    signature = sign(np.zeros(length, np.float32))
    assert Index({"silence": signature}).find(signature) is None


def test_a_signature_is_small_and_has_a_limit():
    assert len(sign(turn(0))) <= 4 * 250
    assert len(sign(recording(0))) <= MAX_SECONDS * 250


def test_the_index_forgets_what_is_removed_and_keeps_the_rest():
    signatures = [sign(turn(voice)) for voice in VOICES]
    index = Index({str(voice): signatures[voice] for voice in VOICES})
    for voice in (0, 6, 3):
        index.remove(str(voice))
    assert [index.find(each) for each in signatures] == [None, "1", "2", None, "4", "5", None, "7"]
    assert [index.with_digest(digest) for digest in "0127"] == [None, "1", "2", "7"]
