"""Linear prediction cepstra, the features of Valente and Wellekens."""

import numpy as np
from scipy import fft

from streamclust.arrays import Floats, Samples
from streamclust.audio.features import FrontEnd, emphasised, spectra

ORDER = 12  # of the predictor, and the number of cepstra
_CEPSTRUM_FFT = 1024
_WHITE_NOISE = 1e-6  # share of a frame's power; it keeps the predictor of a pure tone stable


def lpcc(samples: Samples, front_end: FrontEnd) -> Floats:
    """(frames, ORDER), with frames where `analyse` has them."""
    window = np.hamming(front_end.window_samples)
    power = np.abs(spectra(emphasised(samples, front_end), window, front_end.fft_size)) ** 2
    lags = fft.irfft(power)[:, : ORDER + 1]
    lags[:, 0] += _WHITE_NOISE * lags[:, 0] + 1e-20
    toeplitz = lags[:, np.abs(np.subtract.outer(range(ORDER), range(ORDER)))]
    predictor = np.linalg.solve(toeplitz, lags[:, 1:, None])[..., 0]
    inverse_filter = fft.rfft(np.column_stack([np.ones(len(lags)), -predictor]), _CEPSTRUM_FFT)
    # The filter has minimum phase, so its cepstrum is twice that of its magnitude.
    return (-2 * fft.irfft(np.log(np.abs(inverse_filter)))[:, 1 : ORDER + 1]).astype(np.float32)
