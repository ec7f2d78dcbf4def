"""What can be seen of a clustering's quality without the truth.

Beside how firmly each turn belongs, three checks come from outside the voices' scores: the halves of a
turn are one voice, so a cluster much wider than they are holds several; a voice seldom answers itself; and
radio ids, where the window shows that they mean something, should agree with the clusters.
"""

import numpy as np
from scipy import special

from streamclust.arrays import Floats, Indices
from streamclust.backend.context import Link
from streamclust.backend.scorer import Scorer, homes_of
from streamclust.backend.window import MOST_TURNS, Column, Window, mean_cosine, summary
from streamclust.clustering.bisection import bisected
from streamclust.embedding.geometry import mean_by_cluster, sum_by_cluster
from streamclust.labels import compact
from streamclust.quality.validity import validity

_COSINE_SAMPLE = 200  # segments that each is compared with
_VALIDITY_SAMPLE = 100  # segments; the paper's features cost the square of their number


def cluster_features(scorer: Scorer, labels: Indices) -> Floats:
    """One row for each cluster."""
    window, sizes = scorer.window, np.bincount(labels)
    tallies = sum_by_cluster(window.tallies, labels, len(sizes))
    columns = [
        np.log(sizes.clip(max=MOST_TURNS / 2)),
        1 / sizes,
        sizes / len(labels),
        np.full(len(sizes), np.log(min(len(sizes), 100))),
        mean_cosine(summary(tallies)),
        tallies[:, Column.LOG_SECONDS : Column.RADIO_USES] / sizes[:, None],
        *_cosine_features(window, labels, sizes),
        *_turn_features(scorer, labels, sizes),
        *_half_features(scorer, labels, sizes),
        *_link_features(window, labels, sizes),
        np.tile(window.features, (len(sizes), 1)),
    ]
    return np.column_stack(columns).astype(np.float32)


def layout_features(window: Window, labels: Indices) -> Floats:
    """The window's make-up, and the paper's twelve features."""
    sizes = np.bincount(labels)
    make_up = [len(labels) ** -0.5, np.log(min(len(sizes), 100)), sizes.max() / len(labels)]
    make_up += [len(sizes) / len(labels), len(sizes) == 1, *window.features[: -len(Link)]]
    sample = np.linspace(0, len(labels) - 1, min(len(labels), _VALIDITY_SAMPLE)).astype(int)
    features = validity(window.directions[sample], compact(labels[sample]))
    return np.array([*make_up, *np.log1p(features)], np.float32)


def window_features(layout: Floats, sizes: Indices, purity: Floats, coverage: Floats) -> Floats:
    """The estimates for the clusters, summed up, before the layout's features."""
    shares = sizes / sizes.sum()
    acp, asp = shares @ purity, shares @ coverage
    # With few large clusters, one wrong guess about one of them moves K a long way.
    doubt = np.sqrt(shares**2 @ (purity * (1 - purity) + coverage * (1 - coverage)))
    return np.array([*_logit(np.array([acp, asp, np.sqrt(acp * asp)])), acp, asp, doubt, *layout], np.float32)


def _logit(probabilities: Floats) -> Floats:
    return special.logit(probabilities.clip(0.002, 0.998))


def _cosine_features(window: Window, labels: Indices, sizes: Indices) -> list[Floats]:
    """Purity and coverage by plain cosines, for labellings too poor for the linkage's few candidates."""
    sample = np.random.default_rng(0).permutation(len(labels))[:_COSINE_SAMPLE]
    cosines = window.directions @ window.directions[sample].T
    cosines[sample, np.arange(len(sample))] = 0
    alike, own = np.clip((cosines - 0.2) * 4, 0, 1), labels[:, None] == labels[sample]
    scale = len(labels) / len(sample)
    inside, everywhere = 1 + scale * np.sum(alike * own, axis=1), 1 + scale * alike.sum(axis=1)
    squares = np.sum(cosines**2 * own, axis=1) / np.maximum(own.sum(axis=1), 1)
    means = mean_by_cluster(np.column_stack([inside / sizes[labels], inside / everywhere, squares]), labels)
    return [means[:, :2], _logit(means[:, :2]), np.sqrt(means[:, 2])]


def _turn_features(scorer: Scorer, labels: Indices, sizes: Indices) -> list[Floats]:
    """How firmly a cluster's turns belong to it, and how many of the others' may too."""
    candidates, chances, at_home = scorer.match_turns(labels)
    elsewhere, own = chances * ~at_home, scorer.belonging(labels)
    company = 1 + own * (sizes[labels] - 1)
    coverage = company / (company + np.sum(elsewhere * sizes[candidates], axis=1))
    means = mean_by_cluster(
        np.column_stack([own, coverage, elsewhere.max(axis=1), own < 0.5, _logit(own)]), labels
    )
    claimed = np.bincount(candidates.ravel(), elsewhere.ravel(), len(sizes))
    return [means, _logit(means[:, :3]), _logit(sizes / (sizes + claimed))]


def _half_features(scorer: Scorer, labels: Indices, sizes: Indices) -> list[Floats]:
    """Whether a cluster's best cut parts two voices, and whether other clusters hold more of either half."""
    pieces = bisected(scorer.window, labels)
    candidates, chances, at_home = scorer.match(pieces, labels)
    homes, piece_sizes = homes_of(pieces, labels), np.bincount(pieces)
    share, elsewhere = piece_sizes / sizes[homes], chances * ~at_home
    whole = np.where(share == 1, 1, np.sum(chances * at_home, axis=1))
    coverage = sizes[homes] / (sizes[homes] + np.sum(elsewhere * sizes[candidates], axis=1))
    columns = [whole, share + (1 - share) * whole, coverage, elsewhere.max(axis=1), share]
    means = sum_by_cluster(np.column_stack(columns), homes, len(sizes), share)
    return [means, _logit(means[:, :4])]


def _link_features(window: Window, labels: Indices, sizes: Indices) -> list[Floats]:
    """Whether a cluster's links stay inside it as their strengths would have it; and its radio ids."""
    earlier, later, kinds = window.links
    cells = np.concatenate([labels[earlier], labels[later]]) * len(Link) + np.tile(kinds, 2)
    inside = np.tile(labels[earlier] == labels[later], 2)
    counts, kept = (
        np.bincount(cells, each, len(sizes) * len(Link)).reshape(-1, len(Link)) for each in (None, inside)
    )
    keys, uses = np.unique(window.radios * len(sizes) + labels, return_counts=True)
    radios, owners = np.divmod(keys, len(sizes))
    uses, everywhere = uses * (radios > 0), np.bincount(window.radios)[radios]
    with_radio = np.bincount(owners, uses)
    purity = np.bincount(owners, uses**2) / np.maximum(with_radio, 1) ** 2
    coverage = np.bincount(owners, uses**2 / everywhere) / np.maximum(with_radio, 1)
    beyond_chance = (kept - counts * (sizes[:, None] - 1) / len(labels)) / (counts + 1)
    return [beyond_chance * window.features[-len(Link) :], purity, coverage]
