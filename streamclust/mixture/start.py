"""Where learning starts.

The paper does not say, and it matters: a speaker's Gaussians fit the blocks that they start with so well
that few blocks ever move. So blocks are first grouped by one Gaussian for each group.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.cluster.vq import kmeans, vq

from streamclust.arrays import Floats, Indices
from streamclust.mixture.learning import Statistics, outer

_PRIOR_FRAMES = 3  # of unit variance, in each group: a second of speech hardly fills a covariance


def starts(blocks: Sequence[Floats], most_speakers: int, gaussians: int) -> Iterator[Statistics]:
    """For each number of speakers, from the most down to one."""
    moments = _by_sound(blocks, gaussians)
    for labels in _groupings(moments.sum(axis=1)):
        groups = np.unique(labels)
        if len(groups) <= most_speakers:
            shares = np.equal.outer(labels, groups).astype(float)
            yield Statistics(shares, np.tensordot(shares.T, moments, 1))


def _by_sound(blocks: Sequence[Floats], gaussians: int) -> Floats:
    """Each block's moments, apart for each of the recording's main sounds."""
    frames = np.vstack(blocks)
    sample = frames[:: len(frames) // 5000 + 1]
    centres = kmeans(sample, sample[np.linspace(0, len(sample) - 1, gaussians).astype(int)])[0]
    moments = []
    for block in blocks:
        rows = np.insert(block.astype(float), 0, 1, axis=1)
        member = np.equal.outer(np.arange(gaussians), vq(block, centres)[0])
        moments.append((member[:, None] * rows.T) @ rows)
    return np.array(moments)


def _groupings(moments: Floats) -> Iterator[Indices]:
    """From every block alone to all together, each time joining the two groups that lose least by it."""
    moments, costs, labels = moments.copy(), _cost(moments), np.arange(len(moments))
    losses = np.array([_cost(each + moments) for each in moments]) - costs - costs[:, None]
    np.fill_diagonal(losses, np.inf)
    yield labels
    for _ in range(len(moments) - 1):
        kept, gone = np.unravel_index(losses.argmin(), losses.shape)
        labels = np.where(labels == gone, kept, labels)
        moments[kept] += moments[gone]
        costs[kept] = _cost(moments[kept])
        losses[gone] = losses[:, gone] = np.inf
        others = np.setdiff1d(labels, [kept])
        losses[kept, others] = losses[others, kept] = (
            _cost(moments[kept] + moments[others]) - costs[kept] - costs[others]
        )
        yield labels


def _cost(moments: Floats) -> Floats:
    """Minus twice the log likelihood under one Gaussian, less a constant for each frame."""
    counts, sums = moments[..., :1, :1], moments[..., 0, 1:]
    scatter = moments[..., 1:, 1:] - outer(sums) / counts + _PRIOR_FRAMES * np.eye(sums.shape[-1])
    cost: Floats = counts[..., 0, 0] * np.linalg.slogdet(scatter / (counts + _PRIOR_FRAMES))[1]
    return cost
