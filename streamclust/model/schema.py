"""What a model's files call each of its parts. The fingerprints cover these keys, so a key never changes."""

from streamclust.audio.features import FrontEnd
from streamclust.audio.speech import SpeechDetector
from streamclust.backend.linkage import Linkage
from streamclust.backend.plda import Plda
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.ivector import Background, TotalVariability
from streamclust.embedding.network import Network
from streamclust.embedding.tdnn import Affine, Block, Tdnn
from streamclust.embedding.ubm import Ubm
from streamclust.embedding.whitening import Whitening
from streamclust.model.backend import Backend
from streamclust.perceptron import Perceptron
from streamclust.quality.estimator import Estimator
from streamclust.quality.familiarity import Familiarity
from streamclust.speakers.assigner import ArrivalClassifier

FORMAT = 2
# Raise it when an input of the linkage, the arrival classifier or the estimator changes, and train the
# shipped model again. Older models then take those three from it.
FEATURES_VERSION = 1


def _keys(same: str, **renamed: str) -> dict[str, str]:
    """The field for each key. After renaming a field, give it as `key="new_name"`."""
    return {key: key for key in same.split()} | renamed


SCHEMA: dict[type, dict[str, str]] = {
    Extractor: _keys("front_end detector variability whitening network network_whitening tdnn imputation"),
    FrontEnd: _keys("window_samples fft_size filters low_hz high_hz cepstra preemphasis delta_frames"),
    SpeechDetector: _keys("perceptron"),
    TotalVariability: _keys("background loadings"),
    Background: _keys("choosing measured ubm means whiteners"),
    Ubm: _keys("weights means deviations"),
    Whitening: _keys("mean matrix"),
    Network: _keys("onnx"),
    Tdnn: _keys("entry blocks spread attention exit"),
    Block: _keys("narrow taps widen squeeze excite"),
    Affine: _keys("weights bias"),
    Perceptron: _keys("weights biases"),
    Backend: _keys("plda linkage arrival estimator familiarity"),
    Plda: _keys("mean transform between systems gain precision"),
    Linkage: _keys("classifier"),
    ArrivalClassifier: _keys("perceptron"),
    Estimator: _keys("clusters k acp asp k_low"),
    Familiarity: _keys("lowest highest most_oddness levels"),
}
