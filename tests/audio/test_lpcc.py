import numpy as np
from scipy import linalg

from streamclust.audio.features import FrontEnd
from streamclust.audio.lpcc import ORDER, lpcc
from tests.synthetic import turn


def test_it_equals_the_textbook_recursion():
    samples = turn(0).astype(float)
    frame = (samples[8000:8200] - 0.97 * samples[7999:8199]) * np.hamming(200)
    lags = np.correlate(frame, frame, "full")[199 : 200 + ORDER]
    predictor, cepstra = linalg.solve_toeplitz(lags[:-1], lags[1:]), []
    for n in range(1, ORDER + 1):
        cepstra.append(
            predictor[n - 1] + sum(k / n * cepstra[k - 1] * predictor[n - k - 1] for k in range(1, n))
        )
    np.testing.assert_allclose(lpcc(samples, FrontEnd())[100], cepstra, atol=0.01)


def test_silence_and_a_pure_tone_give_finite_numbers():
    assert np.isfinite(lpcc(np.append(np.zeros(800), np.sin(np.arange(800))), FrontEnd())).all()
