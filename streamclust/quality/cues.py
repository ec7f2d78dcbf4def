"""What can be seen of a clustering's quality without the truth."""

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices
from streamclust.clustering import variational
from streamclust.clustering.labels import compact
from streamclust.clustering.window import Window
from streamclust.embedding.geometry import mean_by_cluster, membership
from streamclust.embedding.space import squashed
from streamclust.quality.validity import validity

_VALIDITY_SAMPLE = 300  # segments; the paper's features cost the square of their number


def cluster_cues(window: Window, labels: Indices) -> Floats:
    """One row for each cluster."""
    member = membership(labels)
    sizes = member.sum(axis=1)
    shared = [np.log(len(window)), np.log(len(sizes)), *window.adaptation.cues]
    shared += [np.log(window.segments.weights).mean(), *window.conditions.mean(axis=0)]
    columns = [
        np.log(sizes),
        1 / sizes,
        mean_by_cluster(np.log(window.segments.weights), labels),
        *_segment_cues(window, labels),
        *_shape_cues(window, labels, member),
        *_neighbour_cues(window, labels, sizes),
        *(np.full(len(sizes), value) for value in shared),
    ]
    return np.column_stack(columns).astype(np.float32)


def layout_cues(window: Window, labels: Indices) -> Floats:
    """The window's make-up, and the paper's twelve features."""
    sizes = np.bincount(labels)
    make_up = [np.log(len(labels)), len(labels) ** -0.5, np.log(len(sizes)), sizes.max() / len(labels)]
    make_up += [len(sizes) / len(labels), len(sizes) == 1, *window.adaptation.cues]
    sample = np.linspace(0, len(labels) - 1, min(len(labels), _VALIDITY_SAMPLE)).astype(int)
    features = validity(window.directions[sample], compact(labels[sample]))
    return np.array([*make_up, *np.log1p(features)], np.float32)


def window_cues(layout: Floats, sizes: Indices, purity: Floats, coverage: Floats) -> Floats:
    """The estimates for the clusters, summed up, before the layout's cues."""
    shares = sizes / sizes.sum()
    acp, asp = shares @ purity, shares @ coverage
    # With few large clusters, one wrong guess about one of them moves K a long way.
    doubt = np.sqrt(shares**2 @ (purity * (1 - purity) + coverage * (1 - coverage)))
    return np.array([*_logit(np.array([acp, asp, np.sqrt(acp * asp)])), acp, asp, doubt, *layout], np.float32)


def _logit(probabilities: Floats) -> Floats:
    return special.logit(probabilities.clip(0.002, 0.998))


def _segment_cues(window: Window, labels: Indices) -> list[Floats]:
    """How firmly the segments belong, each judged against its cluster without itself."""
    ratios = variational.held_out_ratios(window.space, window.segments, labels)
    prior, own = variational.size_odds(labels), (np.arange(len(labels)), labels)
    sizes = np.bincount(labels)
    cues = []
    for sharpness in (1.0, 0.5):
        # A lone segment's own place is that of a new voice.
        odds = np.column_stack([sharpness * ratios + prior, np.zeros(len(labels), np.float32)])
        shares = np.exp(np.maximum(odds - odds.max(axis=1, keepdims=True), -30))
        shares /= shares.sum(axis=1, keepdims=True)
        shares[own] += shares[:, -1] * (sizes[labels] == 1)
        table = mean_by_cluster(shares, labels)[:, :-1]
        coverage = np.sum(table**2 * sizes[:, None] / (sizes @ table + 1e-6), axis=1)
        cues += [_logit(table.diagonal()), _logit(coverage)]
    fit = ratios[own].copy()
    ratios[own] = -30
    margin = fit - ratios.max(axis=1)
    mean_fit, mean_margin, misfits = mean_by_cluster(
        np.column_stack([fit, squashed(margin), fit < 0]), labels
    ).T
    spread = np.sqrt(mean_by_cluster((fit - mean_fit[labels]) ** 2, labels))
    return [*cues, squashed(mean_fit), squashed(spread), mean_margin, misfits]


def _shape_cues(window: Window, labels: Indices, member: Floats) -> list[Floats]:
    """Whether a cluster is wider than one voice, or falls into two."""
    segments, sizes = window.segments, member.sum(axis=1)
    centres = segments.grouped(labels).vectors
    strays = (segments.vectors - centres[labels]) ** 2 * segments.weights[:, None]
    telling = window.space.between / window.space.between.sum()
    widths = [np.log((member @ each + 1) / sizes) for each in (strays.mean(axis=1), strays @ telling)]
    sides, gain, same_voice = variational.split_evidence(window.space, segments, labels)
    balance = np.abs(member @ sides / sizes - 0.5)
    # The average of several voices lies nearer the middle than any one of them.
    reach = np.log(
        np.mean(centres**2 / (window.space.between + 1 / (member @ segments.weights)[:, None]), 1) + 1e-3
    )
    return [*widths, squashed(gain), (gain / sizes).clip(-3, 3), squashed(same_voice), balance, reach]


def _neighbour_cues(window: Window, labels: Indices, sizes: Floats) -> list[Floats]:
    """Whether other clusters hold more of the same voice."""
    groups = window.segments.grouped(labels)
    ratios = window.space.voice_ratios(groups, groups)
    np.fill_diagonal(ratios, -300)
    nearest = ratios.argmax(axis=1)
    elsewhere = [special.expit((ratios - doubt) / 2) @ sizes for doubt in (0, 4, 8)]
    return [
        squashed(ratios.max(axis=1).clip(-30)),
        np.log(sizes[nearest] / sizes),
        *(sizes / (sizes + each) for each in elsewhere),
    ]
