"""A neural speaker embedding from a WeSpeaker or 3D-Speaker ONNX file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, ndimage

from streamclust.arrays import Floats, Samples
from streamclust.audio.features import FRAMES_PER_SECOND, HOP
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.embedding.embedder import LONGEST_SOUND_SECONDS, Embedding, SegmentStats
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.whitening import Whitening
from streamclust.errors import MissingExtraError, ModelError

_PAUSE_FRAMES = 15  # the network hears pauses up to this long, as it did in its own training
_RATE = 16000
_BINS = 80
_FEWEST_FRAMES = 60  # these networks pool over time, and give NaN for less


@dataclass(frozen=True, eq=False)
class OnnxNetwork:
    onnx: bytes = field(repr=False)

    def embed(self, samples: Samples) -> Floats:
        session, wespeaker = self._session
        banks = _filter_banks(samples, wespeaker)
        banks = np.resize(banks - banks.mean(axis=0), (max(len(banks), _FEWEST_FRAMES), _BINS))
        return unit_length(session.run(None, {session.get_inputs()[0].name: banks[None]})[-1][0])

    def check(self) -> None:
        """Raise now what would otherwise be raised at the first segment."""
        _ = self._session

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxNetwork, (self.onnx,)  # a session cannot be sent to a training worker

    @cached_property
    def _session(self) -> tuple[Any, bool]:
        try:
            import kaldi_native_fbank  # noqa: F401
            import onnxruntime
        except ImportError:
            raise MissingExtraError("a model with neural embeddings", "onnx") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            session = onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base
            raise ModelError(f"not an ONNX model that can be run ({error})") from error
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or inputs[0].shape[2] != _BINS:
            raise ModelError(
                f"not a WeSpeaker or 3D-Speaker model: its input is not [batch, frames, {_BINS}]"
            )
        framework = session.get_modelmeta().custom_metadata_map.get("framework")
        return session, framework == "wespeaker" if framework else inputs[0].name == "feats"


@dataclass(frozen=True, eq=False)
class OnnxEmbedder:
    network: OnnxNetwork
    whitening: Whitening

    @property
    def size(self) -> int:
        return self.whitening.dimensions

    def embed(self, segments: Sequence[SegmentStats]) -> list[Embedding]:
        return [Embedding(self.whitening.apply(self.network.embed(_spoken_part(each)))) for each in segments]


def _spoken_part(segment: SegmentStats) -> Samples:
    samples, speech = (np.concatenate(part) for part in zip(*segment.sound, strict=True))
    speech = speech & (np.cumsum(speech) <= LONGEST_SOUND_SECONDS * FRAMES_PER_SECOND)
    wanted = speech | ndimage.binary_closing(speech, np.ones(_PAUSE_FRAMES, bool))
    spoken: Samples = samples[np.repeat(wanted, HOP)]
    return spoken


def _filter_banks(samples: Samples, wespeaker: bool) -> Floats:
    import kaldi_native_fbank

    size, factor = fft.next_fast_len(len(samples), real=True), _RATE // SAMPLE_RATE
    wide = fft.irfft(fft.rfft(samples, size), size * factor)[: len(samples) * factor]
    # A fixed level, since the empty upper band rests on Kaldi's floor and the lower band does not.
    wide *= (32768 if wespeaker else 1) * 0.5 / (np.abs(wide).max() + 1e-9)
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.snip_edges = False
    options.frame_opts.window_type = "hamming" if wespeaker else "povey"
    options.mel_opts.num_bins = _BINS
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(_RATE, wide.tolist())
    bank.input_finished()
    return np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)], np.float32)
