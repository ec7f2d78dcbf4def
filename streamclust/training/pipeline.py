"""From folders of speakers to a model folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from streamclust.audio.features import FrontEnd
from streamclust.backend.plda import Plda
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.onnx import OnnxNetwork
from streamclust.embedding.tdnn import Tdnn
from streamclust.errors import TrainingError
from streamclust.model.backend import Backend
from streamclust.model.folder import save_model
from streamclust.model.model import Model
from streamclust.training.calibration import fit_backend
from streamclust.training.card import model_card
from streamclust.training.codecs import available_codecs
from streamclust.training.corpus import Speech, read_corpus
from streamclust.training.crops import Crops
from streamclust.training.detector import fit_detector
from streamclust.training.embedded import embed_traffic, labelled
from streamclust.training.extractor import fit_extractor, observe_traffic
from streamclust.training.fusion import add_tdnn, fuse
from streamclust.training.plda import fit_plda, refit_plda
from streamclust.training.recipe import Recipe
from streamclust.training.simulation import calibration_traffic, enrolment_traffic, training_traffic
from streamclust.training.workers import Workers

FEWEST_SPEAKERS = 20  # for a new extractor or network, beside those for the estimator
FEWEST_TO_REFIT = 3
FEWEST_TO_CALIBRATE = 3
_HELD_ASIDE_SHARE = 0.25
_CHECKPOINTS = "checkpoint-*"


@dataclass(frozen=True)
class TrainConfig:
    """What to train, and on what."""

    speech: Sequence[Path]
    out: Path
    as_is: Sequence[Path] = ()
    calibrate: Sequence[Path] = ()
    base: Model | None = None  # its i-vector extractor is kept
    network: OnnxNetwork | None = None  # to fuse with the base's extractor
    tdnn_steps: int = 0  # for which to train our own network, or to fine-tune the base's
    credits: str = ""
    seed: int = 0

    @property
    def adds_tdnn(self) -> bool:
        return bool(self.tdnn_steps and not (self.base and self.base.extractor.tdnn))


def train(config: TrainConfig, recipe: Recipe, workers: Workers) -> Model:
    """Each stage's draws depend on the seed alone, so it can be run again by itself."""
    _check(config)
    config.out.mkdir(parents=True, exist_ok=True)  # fail now, and not after half an hour
    codecs, base = available_codecs(), config.base
    rng = np.random.default_rng(config.seed)
    fitting, calibrating = _read(config, rng, workers)
    extractor, plda = (
        (base.extractor, base.backend.plda) if base else _from_scratch(fitting, recipe, rng, workers)
    )
    plain, prior = None, base.backend if base and not config.adds_tdnn else None
    if config.adds_tdnn:
        tdnn, plain = _train_tdnn(config, extractor, fitting, recipe, workers), plda
        rng = np.random.default_rng([config.seed, 3])
        extractor, plda = add_tdnn(extractor, plda, tdnn, fitting, recipe, rng, workers)
    elif base and config.network:
        extractor, plda = fuse(base, config.network, fitting, recipe, rng, workers)
    elif base:
        if config.tdnn_steps:
            extractor = replace(extractor, tdnn=_train_tdnn(config, extractor, fitting, recipe, workers))
        embedded = embed_traffic(
            extractor, *training_traffic(fitting, recipe, rng), workers, "Simulating radios"
        )
        plda = refit_plda(plda, labelled(embedded), len(fitting.speakers))
    backend = calibrate(extractor, plda, calibrating, recipe, config.seed, workers, plain, prior)
    card = model_card(extractor, fitting, calibrating, codecs, base, config.seed, config.credits)
    model = save_model(config.out, extractor, backend, card)
    for checkpoint in config.out.glob(_CHECKPOINTS):
        checkpoint.unlink()
    return model


def calibrate(
    extractor: Extractor,
    plda: Plda,
    speech: Speech,
    recipe: Recipe,
    seed: int,
    workers: Workers,
    plain: Plda | None = None,
    prior: Backend | None = None,
) -> Backend:
    """`plain` is the PLDA of the i-vector alone, if the classifiers are to serve that too."""
    traffic = calibration_traffic(speech, recipe.calibration_systems, np.random.default_rng([seed, 1]))
    embedded = embed_traffic(extractor, traffic, recipe.calibration_systems, workers, "Simulating talkgroups")
    systems, sessions = 1 + recipe.calibration_systems // 4, recipe.sessions_per_system
    traffic = enrolment_traffic(speech, systems, np.random.default_rng([seed, 5]))
    enrolments = embed_traffic(extractor, traffic, systems, workers, "Simulating enrolments")
    rng = np.random.default_rng([seed, 4])
    return fit_backend(extractor, plda, plain, embedded, enrolments, sessions, rng, workers, prior)


def _check(config: TrainConfig) -> None:
    if config.out.exists() and (
        not config.out.is_dir() or any(not path.match(_CHECKPOINTS) for path in config.out.iterdir())
    ):
        raise TrainingError(f"{config.out} exists already; give --out a new or empty folder")
    if (config.tdnn_steps and config.network) or (
        config.adds_tdnn and config.base and config.base.extractor.network
    ):
        raise TrainingError("train our own network first, with --tdnn-steps, and add --onnx in a second run")


def _train_tdnn(
    config: TrainConfig, extractor: Extractor, speech: Speech, recipe: Recipe, workers: Workers
) -> Tdnn:
    from streamclust.training.network import fit_network

    rng = np.random.default_rng([config.seed, 2])
    crops = Crops.gather(speech, extractor.front_end, extractor.detector, recipe.network_passes, rng, workers)
    # A run with other speech or settings must not take this one up.
    checkpoint = config.out / f"checkpoint-{config.seed}-{config.tdnn_steps}-{crops.bands.shape[1]}.pt"
    track = partial(workers.steps, "Training the network")
    return fit_network(crops, config.tdnn_steps, config.seed, checkpoint, track, extractor.tdnn).exported()


def _from_scratch(speech: Speech, recipe: Recipe, rng: Generator, workers: Workers) -> tuple[Extractor, Plda]:
    front_end = FrontEnd()
    detector = fit_detector(speech, front_end, recipe, rng, workers)
    observed = observe_traffic(front_end, detector, *training_traffic(speech, recipe, rng), workers)
    extractor, embedded = fit_extractor(front_end, detector, observed, recipe, rng, workers)
    return extractor, fit_plda(labelled(embedded))


def _read(config: TrainConfig, rng: Generator, workers: Workers) -> tuple[Speech, Speech]:
    """The speech for the extractor and PLDA, and that of other speakers for the estimator."""
    clean, as_is, extra = (
        read_corpus(each, workers) for each in (config.speech, config.as_is, config.calibrate)
    )
    if both := sorted(clean.keys() & extra.keys()):
        raise TrainingError(f"the speaker {both[0]!r} is also under --calibrate, which needs other speakers")
    speech = Speech(clean | extra, as_is)
    aside = set(extra)
    if not aside:
        # The estimator needs long windows, so those who say most are the likelier to be held aside.
        by_length = sorted(speech.speakers, key=lambda name: -speech.seconds(name) * rng.lognormal(0, 0.5))
        aside = set(by_length[: max(FEWEST_TO_CALIBRATE, round(_HELD_ASIDE_SHARE * len(by_length)))])
    fewest = FEWEST_TO_REFIT if config.base and not (config.network or config.tdnn_steps) else FEWEST_SPEAKERS
    fitting = set(speech.speakers) - aside
    if len(fitting) < fewest or len(aside) < FEWEST_TO_CALIBRATE:
        raise TrainingError(
            f"found {len(fitting)} speakers to fit and {len(aside)} for the estimator; "
            f"{fewest} and {FEWEST_TO_CALIBRATE} are the least"
        )
    return speech.of(fitting), speech.of(aside)
