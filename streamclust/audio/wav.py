"""Samples as the bytes of a WAV file."""

import io
import wave

import numpy as np

from streamclust.arrays import Samples
from streamclust.audio.limits import SAMPLE_RATE


def wav_bytes(samples: Samples) -> bytes:
    """16-bit mono. Samples that came from such a file are written back exactly."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes(np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16).tobytes())
    return buffer.getvalue()
