"""Joining a neural embedding to a model's: our own network, or a user's."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LinearRegression

from streamclust.audio.limits import SAMPLE_RATE
from streamclust.backend.plda import Plda
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.onnx import OnnxNetwork
from streamclust.embedding.tdnn import Affine, Tdnn
from streamclust.embedding.voiceprint import CONDITIONS
from streamclust.embedding.whitening import Whitening
from streamclust.errors import MissingExtraError, ModelError, TrainingError
from streamclust.model.model import Model
from streamclust.training.corpus import Speech
from streamclust.training.embedded import embed_traffic, labelled
from streamclust.training.plda import with_block
from streamclust.training.recipe import Recipe
from streamclust.training.regression import fit_whitening
from streamclust.training.simulation import training_traffic
from streamclust.training.workers import Workers


def fetch_network(reference: str) -> OnnxNetwork:
    """From a path, or from the Hugging Face hub as `owner/repository/file.onnx`."""
    path, parts = Path(reference), reference.split("/", 2)
    if not path.is_file():
        if len(parts) < 3 or not parts[0] or Path(parts[0]).exists():
            raise ModelError(f"{reference}: no such file, and not of the form owner/repository/file.onnx")
        path = _download(f"{parts[0]}/{parts[1]}", parts[2])
    network = OnnxNetwork(path.read_bytes())
    try:
        network.check()
    except ModelError as error:
        raise ModelError(f"{reference}: {error}") from error
    return network


def fuse(
    base: Model, network: OnnxNetwork, speech: Speech, recipe: Recipe, rng: Generator, workers: Workers
) -> tuple[Extractor, Plda]:
    if base.extractor.network:
        raise TrainingError(f"{base.folder} has a network already; start from a model that has none")
    size = len(network.embed(np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32)))
    unwhitened = Whitening(np.zeros(size, np.float32), np.eye(size, dtype=np.float32))
    extractor = replace(base.extractor, network=network, network_whitening=unwhitened)
    data = labelled(
        embed_traffic(extractor, *training_traffic(speech, recipe, rng), workers, "Simulating radios")
    )
    known, neural, conditions = np.hsplit(data.stored, [-size - CONDITIONS, -CONDITIONS])
    whitening = fit_whitening(neural := unit_length(neural), recipe.network_dimensions)
    data = replace(data, stored=np.hstack([known, whitening.apply(neural), conditions]))
    plda = with_block(base.backend.plda, len(base.extractor.embedders), data)
    return replace(extractor, network_whitening=whitening), plda


def add_tdnn(
    extractor: Extractor,
    plda: Plda,
    tdnn: Tdnn,
    speech: Speech,
    recipe: Recipe,
    rng: Generator,
    workers: Workers,
) -> tuple[Extractor, Plda]:
    extractor = replace(extractor, tdnn=tdnn)
    data = labelled(
        embed_traffic(extractor, *training_traffic(speech, recipe, rng), workers, "Simulating radios")
    )
    ivectors, neural, conditions = np.hsplit(data.stored, [len(plda.mean), -CONDITIONS])
    fitted = LinearRegression().fit(np.hstack([ivectors, conditions]), neural)
    return replace(extractor, imputation=Affine(fitted.coef_.T, fitted.intercept_)), with_block(plda, 1, data)


def _download(repository: str, file: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise MissingExtraError("--onnx", "onnx") from None
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the hub's errors and those of its HTTP client share no base
        cause = str(error).strip().splitlines()[0]
        raise ModelError(
            f"{repository}/{file}: no such file here, and the hub did not give it ({cause})"
        ) from error
