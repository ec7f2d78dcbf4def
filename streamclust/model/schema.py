"""What a model's files call each of its parts. The fingerprints cover these keys, so a key never changes."""

from streamclust.audio.features import FrontEnd
from streamclust.audio.speech import SpeechDetector
from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Plda
from streamclust.backend.verifier import Verifier
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.ivector import TotalVariability
from streamclust.embedding.onnx import OnnxNetwork
from streamclust.embedding.tdnn import Affine, ResidualBlock, Tdnn
from streamclust.embedding.ubm import Background, Ubm
from streamclust.embedding.whitening import Whitening
from streamclust.mlp import Mlp
from streamclust.model.backend import Backend
from streamclust.quality.estimator import Estimator
from streamclust.quality.out_of_domain import OutOfDomainDetector
from streamclust.speakers.assigner import ArrivalClassifier

FORMAT = 2
# Raise it when an input of the linkage, the arrival classifier, the estimator or the verifier changes, and
# train the shipped model again. Older models then take those four from it.
FEATURES_VERSION = 3


def _keys(same: str, **renamed: str) -> dict[str, str]:
    """The field for each key. After renaming a field, give it as `key="new_name"`."""
    return {key: key for key in same.split()} | renamed


SCHEMA: dict[type, dict[str, str]] = {
    Extractor: _keys("front_end detector variability whitening network network_whitening tdnn imputation"),
    FrontEnd: _keys("window_samples fft_size filters low_hz high_hz cepstra preemphasis delta_frames"),
    SpeechDetector: _keys("", perceptron="mlp"),
    TotalVariability: _keys("background loadings"),
    Background: _keys("choosing measured ubm means whiteners"),
    Ubm: _keys("weights means deviations"),
    Whitening: _keys("mean matrix"),
    OnnxNetwork: _keys("onnx"),
    Tdnn: _keys("entry blocks spread attention exit"),
    ResidualBlock: _keys("narrow taps widen squeeze excite"),
    Affine: _keys("weights bias"),
    Mlp: _keys("weights biases"),
    Backend: _keys("plda linkage arrival estimator verifier", familiarity="out_of_domain"),
    Plda: _keys("mean transform between systems gain precision"),
    Linkage: _keys("classifier"),
    ArrivalClassifier: _keys("", perceptron="mlp"),
    Verifier: _keys("mlp"),
    Estimator: _keys("clusters k acp asp k_low"),
    OutOfDomainDetector: _keys("lowest highest levels", most_oddness="most_mahalanobis"),
}
