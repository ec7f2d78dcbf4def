"""Speech codecs, through the ffmpeg program: PyAV's build lacks those that radios use."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Samples
from streamclust.audio.features import HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.errors import TrainingError
from streamclust.training.channel import hop_power

_PCM = ("-f", "f32le", "-ar", str(SAMPLE_RATE), "-ac", "1")
_LONGEST_DELAY_HOPS = 30


@dataclass(frozen=True)
class Codec:
    encoder: str
    container: str
    options: str = ""

    def transcode(self, clips: Sequence[Samples]) -> list[Samples]:
        """The clips as they sound after this codec, each still in step with its original."""
        gap = np.zeros(_LONGEST_DELAY_HOPS * HOP // 3, np.float32)
        joined = np.concatenate([*(part for clip in clips for part in (clip, gap)), gap, gap, gap])
        output = ("-c:a", self.encoder, *self.options.split(), "-f", self.container)
        coded = _ffmpeg(*_PCM, "-i", "-", *output, "-", data=joined.astype("<f4").tobytes())
        demuxer = "aac" if self.container == "adts" else self.container
        decoded = np.frombuffer(_ffmpeg("-f", demuxer, "-i", "-", *_PCM, "-", data=coded), "<f4")
        starts = np.cumsum([_delay(joined, decoded), *(len(clip) + len(gap) for clip in clips[:-1])])
        decoded = np.pad(decoded, (0, _LONGEST_DELAY_HOPS * HOP))
        return [decoded[start : start + len(clip)] for start, clip in zip(starts, clips, strict=True)]


# Each with how often it is drawn. Vocoders lead: they change a voice most, and digital radio uses them.
CODECS = {
    Codec("libcodec2", "codec2", "-mode 3200"): 7,
    Codec("libcodec2", "codec2", "-mode 2400"): 3,
    Codec("libcodec2", "codec2", "-mode 1600"): 2,
    Codec("libcodec2", "codec2", "-mode 1300"): 1,
    Codec("libgsm", "gsm"): 2,
    Codec("libopus", "ogg", "-b:a 7k -compression_level 1 -application voip"): 1,
    Codec("libopus", "ogg", "-b:a 14k -compression_level 1"): 1,
    Codec("libspeex", "ogg", "-q:a 2"): 1,
    Codec("pcm_mulaw", "wav"): 1,
    Codec("pcm_alaw", "wav"): 1,
    Codec("g726", "wav", "-b:a 16k"): 1,
    Codec("aac", "adts", "-b:a 16k -aac_coder fast"): 1,
    Codec("aac", "adts", "-b:a 8k -aac_coder fast"): 2,
    Codec("libmp3lame", "mp3", "-b:a 8k -compression_level 7"): 1,
    Codec("libmp3lame", "mp3", "-b:a 16k -compression_level 7"): 1,
}


@cache
def available_codecs() -> dict[Codec, int]:
    encoders = _ffmpeg("-encoders").decode().split()
    return {codec: share for codec, share in CODECS.items() if codec.encoder in encoders}


def scrambled(seconds: float, rng: Generator) -> Samples:
    """What a vocoder makes of encrypted bits."""
    mode, bits_per_second = [("3200", 3200), ("2400", 2400), ("1600", 1600)][rng.integers(3)]
    bits = rng.bytes(int(seconds * bits_per_second / 8) // 24 * 24)
    return np.frombuffer(_ffmpeg("-f", "codec2raw", "-mode", mode, "-i", "-", *_PCM, "-", data=bits), "<f4")


def _delay(sent: Samples, received: Samples) -> int:
    count = min(len(sent), len(received), 60 * SAMPLE_RATE)
    before, after = (np.sqrt(np.abs(hop_power(sound[:count]))) for sound in (sent, received))
    fits = [before[: len(before) - lag] @ after[lag:] for lag in range(_LONGEST_DELAY_HOPS)]
    return HOP * int(np.argmax(fits))


def _ffmpeg(*arguments: str, data: bytes = b"") -> bytes:
    try:
        command = ["ffmpeg", "-v", "error", *arguments]
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise TrainingError("training needs the ffmpeg program, which is not on the PATH") from None
    except subprocess.CalledProcessError as error:
        raise TrainingError(f"ffmpeg failed: {error.stderr.decode(errors='replace').strip()}") from error
