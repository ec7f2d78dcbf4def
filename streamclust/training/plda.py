"""Fitting PLDA."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from streamclust.arrays import Floats, Indices
from streamclust.backend.plda import Plda, reliability_cues
from streamclust.backend.two_covariance import SufficientStats
from streamclust.embedding.voiceprint import CONDITIONS
from streamclust.labels import compact

DIMENSIONS = 100
BLOCK_DIMENSIONS = 96  # of each embedding, where there are several
OTHER_RADIO = 0.25  # how often a speaker is taken to come back on another radio within one window
# Training voices look further apart than those of one talkgroup will: they come from several corpora,
# the extractor has met them, and a short recording's words are counted as part of its voice.
BETWEEN_SCALE = 0.85
BETWEEN_OFFSET = 0.03
_RIDGE = 0.002
_NETWORK_RIDGE = 0.4  # a network is much steadier on the speakers that it has met than it will be on others
_NETWORK_WEIGHT = 1.4  # its variance between voices, against that of each earlier block
_PRIOR_SPEAKERS = 100  # what a fitted PLDA counts for, when it is refitted


@dataclass(frozen=True)
class Labelled:
    """One row for each segment. A take is one voice on one radio."""

    stored: Floats  # voiceprint vectors
    seconds: Floats
    voices: Indices
    takes: Indices
    systems: Indices


def fit_plda(data: Labelled, ridge: float = _RIDGE) -> Plda:
    voices, takes, systems = (compact(each) for each in (data.voices, data.takes, data.systems))
    embeddings = data.stored[:, :-CONDITIONS]
    mean, cues = embeddings.mean(axis=0), reliability_cues(data.stored, data.seconds)
    gain, precision = np.zeros(cues.shape[1], np.float32), np.zeros(cues.shape[1], np.float32)
    # Reliability is measured in the space, and the space is fitted with it: twice round settles both.
    for _ in range(2):
        vectors, weights = (embeddings - mean) / np.exp(cues @ gain)[:, None], np.exp(cues @ precision)
        shifts = _averages(vectors - _averages(vectors, weights, voices)[voices], weights, systems)
        unshifted = vectors - shifts[systems]
        across_systems = shifts.T @ shifts / len(shifts)
        within = (1 - OTHER_RADIO) * _scatter(unshifted, weights, takes) + OTHER_RADIO * _scatter(
            unshifted, weights, voices
        )
        within += ridge * np.trace(within) / len(within) * np.eye(len(within))
        centres = _averages(unshifted, weights, voices)
        spreads, axes = linalg.eigh(centres.T @ centres / len(centres), within)
        between = BETWEEN_SCALE * np.maximum(spreads[-DIMENSIONS:] - BETWEEN_OFFSET, 0.01)
        transform = axes[:, -DIMENSIONS:]
        parts = (mean, transform, between, transform.T @ across_systems @ transform, gain, precision)
        plda = Plda(*(part.astype(np.float32) for part in parts))
        gain, precision = _reliability(plda, unshifted @ plda.transform, weights, voices, cues)
    return replace(plda, gain=gain, precision=precision)


def with_block(plda: Plda, blocks: int, data: Labelled) -> Plda:
    """Extend the PLDA of a voiceprint's first `blocks` to a last one, a network's.

    The blocks stay independent. One PLDA over both leans on the network, which knows the training speakers
    by heart, and does worse on real radio.
    """
    added = fit_plda(replace(data, stored=data.stored[:, len(plda.mean) :]), _NETWORK_RIDGE)
    old, new = slice(-blocks * BLOCK_DIMENSIONS, None), slice(-BLOCK_DIMENSIONS, None)
    share = _NETWORK_WEIGHT * plda.between[old].sum() / blocks / added.between[new].sum()
    return replace(
        plda,
        mean=np.concatenate([plda.mean, added.mean]),
        transform=linalg.block_diag(plda.transform[:, old], added.transform[:, new] * np.sqrt(share)),
        between=np.concatenate([plda.between[old], added.between[new] * share]),
        systems=linalg.block_diag(plda.systems[old, old], added.systems[new, new] * share),
    )


def refit_plda(prior: Plda, data: Labelled, speakers: int) -> Plda:
    """Move a fitted PLDA toward a small set, as far as the set's size warrants."""
    segments, voices = prior.stats_of(data.stored, data.seconds), compact(data.voices)
    vectors, weights = segments.vectors, segments.weights
    shifts = _averages(vectors, weights, data.systems)
    unshifted = vectors - shifts[data.systems]
    centres = _averages(unshifted, weights, voices)
    share = speakers / (speakers + _PRIOR_SPEAKERS)
    within = (1 - share) * np.eye(len(prior.between)) + share * _scatter(unshifted, weights, voices)
    between = (1 - share) * np.diag(prior.between) + share * centres.T @ centres / len(centres)
    systems = (1 - share) * prior.systems + share * shifts.T @ shifts / len(shifts)
    spreads, axes = (each.astype(np.float32) for each in linalg.eigh(between, within))
    systems = (axes.T @ systems @ axes).astype(np.float32)
    return replace(prior, transform=prior.transform @ axes, between=spreads, systems=systems)


def _averages(vectors: Floats, weights: Floats, groups: Indices) -> Floats:
    return SufficientStats(vectors * weights[:, None], weights).grouped(groups).vectors


def _scatter(vectors: Floats, weights: Floats, groups: Indices) -> Floats:
    residuals = (vectors - _averages(vectors, weights, groups)[groups]) * np.sqrt(weights)[:, None]
    scatter: Floats = residuals.T @ residuals / max(1, len(groups) - groups.max() - 1)
    return scatter


def _reliability(
    plda: Plda, vectors: Floats, weights: Floats, voices: Indices, cues: Floats
) -> tuple[Floats, Floats]:
    """Regress how much of its voice each segment shows, and how far it strays, on its cues."""
    totals = np.bincount(voices, weights)[voices]
    others = _averages(vectors, weights, voices)[voices] * totals[:, None] - vectors * weights[:, None]
    others /= np.maximum(totals - weights, 1e-3)[:, None]
    shown = np.sum(vectors * others, axis=1) / (np.sum(others**2, axis=1) + 1e-6)
    change = _log_linear(cues, shown)
    change[0] -= np.mean(cues @ change)
    strayed = np.mean((vectors / np.exp(cues @ change)[:, None] - others) ** 2, axis=1)
    precision = -_log_linear(cues, strayed)
    precision[0] -= np.mean(cues @ precision)
    return (plda.gain + change).astype(np.float32), precision.astype(np.float32)


def _log_linear(cues: Floats, values: Floats) -> Floats:
    """Coefficients for which exp(cues @ coefficients) is the expected value: a gamma regression."""
    coefficients = np.zeros(cues.shape[1])
    coefficients[0] = np.log(max(values.mean(), 1e-3))
    for _ in range(6):
        errors = (values / np.exp(cues @ coefficients) - 1).clip(-5, 5)
        coefficients += np.linalg.lstsq(cues, errors, rcond=1e-6)[0]
    return coefficients
