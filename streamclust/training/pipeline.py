"""From folders of speakers to a model folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from streamclust.audio.features import FrontEnd
from streamclust.backend.plda import Plda
from streamclust.embedding.extractor import Extractor
from streamclust.embedding.network import Network
from streamclust.errors import TrainingError
from streamclust.model.backend import Backend
from streamclust.model.folder import save_model
from streamclust.model.model import Model
from streamclust.training.backend import fit_judge
from streamclust.training.card import model_card
from streamclust.training.codecs import available_codecs
from streamclust.training.corpus import Speech, read_corpus
from streamclust.training.detector import fit_detector
from streamclust.training.extractor import fit_extractor, observe_traffic
from streamclust.training.fusion import fuse
from streamclust.training.listening import labelled, listen
from streamclust.training.plda import fit_plda, refit_plda
from streamclust.training.recipe import Recipe
from streamclust.training.simulation import calibration_traffic, training_traffic
from streamclust.training.workers import Workers

FEWEST_SPEAKERS = 20  # for a new extractor or network, beside those for the estimator
FEWEST_TO_REFIT = 3
FEWEST_TO_CALIBRATE = 3
_HELD_ASIDE_SHARE = 0.25


@dataclass(frozen=True)
class Order:
    """What to train, and on what."""

    speech: Sequence[Path]
    out: Path
    as_is: Sequence[Path] = ()
    calibrate: Sequence[Path] = ()
    base: Model | None = None  # its i-vector extractor is kept
    network: Network | None = None  # to fuse with the base's extractor
    credits: str = ""
    seed: int = 0


def train(order: Order, recipe: Recipe, workers: Workers) -> Model:
    if order.out.exists() and (not order.out.is_dir() or any(order.out.iterdir())):
        raise TrainingError(f"{order.out} exists already; give --out a new or empty folder")
    order.out.mkdir(parents=True, exist_ok=True)  # fail now, and not after half an hour
    codecs = available_codecs()
    rng = np.random.default_rng(order.seed)
    fitting, calibrating = _read(order, rng, workers)
    prior = None
    if not order.base:
        extractor, plda = _from_scratch(fitting, recipe, rng, workers)
    elif order.network:
        extractor, plda = fuse(order.base, order.network, fitting, recipe, rng, workers)
    else:
        extractor, prior = order.base.extractor, order.base.backend
        talkgroups = listen(extractor, *training_traffic(fitting, recipe, rng), workers, "Simulating radios")
        plda = refit_plda(prior.plda, labelled(talkgroups), len(fitting.speakers))
    judge = calibrate(extractor, plda, calibrating, recipe, order.seed, workers, prior)
    card = model_card(extractor, fitting, calibrating, codecs, order.base, order.seed, order.credits)
    return save_model(order.out, extractor, judge, card)


def calibrate(
    extractor: Extractor,
    plda: Plda,
    speech: Speech,
    recipe: Recipe,
    seed: int,
    workers: Workers,
    prior: Backend | None = None,
) -> Backend:
    """The last stage. Its draws depend on the seed alone, so it can be run again by itself."""
    rng = np.random.default_rng([seed, 1])
    traffic = calibration_traffic(speech, recipe.calibration_systems, rng)
    talkgroups = listen(extractor, traffic, recipe.calibration_systems, workers, "Simulating talkgroups")
    return fit_judge(plda, talkgroups, recipe.sessions_per_system, rng, workers, prior)


def _from_scratch(speech: Speech, recipe: Recipe, rng: Generator, workers: Workers) -> tuple[Extractor, Plda]:
    front_end = FrontEnd()
    detector = fit_detector(speech, front_end, recipe, rng, workers)
    observed = observe_traffic(front_end, detector, *training_traffic(speech, recipe, rng), workers)
    extractor, talkgroups = fit_extractor(front_end, detector, observed, recipe, rng, workers)
    return extractor, fit_plda(labelled(talkgroups))


def _read(order: Order, rng: Generator, workers: Workers) -> tuple[Speech, Speech]:
    """The speech for the extractor and PLDA, and that of other speakers for the estimator."""
    clean, as_is, extra = (
        read_corpus(each, workers) for each in (order.speech, order.as_is, order.calibrate)
    )
    if both := sorted(clean.keys() & extra.keys()):
        raise TrainingError(f"the speaker {both[0]!r} is also under --calibrate, which needs other speakers")
    speech = Speech(clean | extra, as_is)
    aside = set(extra)
    if not aside:
        # The estimator needs long windows, so those who say most are the likelier to be held aside.
        by_length = sorted(speech.speakers, key=lambda name: -speech.seconds(name) * rng.lognormal(0, 0.5))
        aside = set(by_length[: max(FEWEST_TO_CALIBRATE, round(_HELD_ASIDE_SHARE * len(by_length)))])
    fewest = FEWEST_TO_REFIT if order.base and not order.network else FEWEST_SPEAKERS
    fitting = set(speech.speakers) - aside
    if len(fitting) < fewest or len(aside) < FEWEST_TO_CALIBRATE:
        raise TrainingError(
            f"found {len(fitting)} speakers to fit and {len(aside)} for the estimator; "
            f"{fewest} and {FEWEST_TO_CALIBRATE} are the least"
        )
    return speech.of(fitting), speech.of(aside)
