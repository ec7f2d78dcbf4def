import numpy as np
import pytest
import python_speech_features

from streamclust.audio.features import FrontEnd, analyse, deltas
from tests.synthetic import turn


def test_cepstra_and_deltas_equal_those_of_python_speech_features():
    samples, settings = turn(0), FrontEnd()
    expected = python_speech_features.mfcc(
        samples.astype(float),
        8000,
        numcep=20,
        nfilt=settings.filters,
        nfft=settings.fft_size,
        lowfreq=settings.low_hz,
        highfreq=settings.high_hz,
        ceplifter=0,
        winfunc=np.hamming,
    )
    cepstra = analyse(samples, settings).cepstra[: len(expected)]
    np.testing.assert_allclose(cepstra, expected, atol=0.02)
    np.testing.assert_allclose(deltas(cepstra, 2), python_speech_features.delta(expected, 2), atol=0.02)


@pytest.mark.parametrize("hertz", [85, 120, 210, 300])
def test_pitch_is_found_when_a_radio_has_cut_the_fundamental(hertz):
    harmonics = np.arange(hertz, 3400, hertz)
    voice = np.sin(2 * np.pi * np.outer(harmonics[harmonics > 300], np.arange(4000)) / 8000).sum(axis=0)
    assert np.exp(np.median(analyse(voice / 50, FrontEnd()).log_pitch)) == pytest.approx(hertz, rel=0.03)
