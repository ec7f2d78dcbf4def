"""The paper's algorithms one vector at a time, as the reference for the vectorised ones."""

import numpy as np

from streamclust.clustering.mean_shift import MOST_ROUNDS, SETTLED


def mean_shift(points, neighbours_of):
    """The loop of Algorithms 1 and 2."""
    modes = []
    for position in points:
        for _ in range(MOST_ROUNDS):
            neighbours = neighbours_of(position)
            shift = np.mean(neighbours, axis=0) - position if neighbours else 0 * position
            position = position + shift
            if np.linalg.norm(shift) < SETTLED:
                break
        modes.append(position)
    return np.array(modes)


def within(points, radius):
    return lambda position: [point for point in points if np.linalg.norm(position - point) <= radius]


def best(points, score, count):
    def neighbours_of(position):
        scores = score(position)
        return [points[index] for index in np.argsort(scores)[-count:] if scores[index] >= 0]

    return neighbours_of


def merge(modes, distance):
    labels = list(range(len(modes)))
    for i, first in enumerate(modes):
        for j, second in enumerate(modes[:i]):
            if labels[i] != labels[j] and np.linalg.norm(first - second) < distance:
                labels = [labels[j] if label == labels[i] else label for label in labels]
    return np.array(labels)


def stochastic_vq(directions, codebook, rng, alpha=0.005, draws=20_000):
    """Algorithm 4."""
    codebook = codebook.copy()
    for index in rng.integers(len(directions), size=draws):
        nearest = np.argmax(codebook @ directions[index])
        moved = codebook[nearest] + alpha * (directions[index] - codebook[nearest])
        codebook[nearest] = moved / np.linalg.norm(moved)
    return np.argmax(directions @ codebook.T, axis=1)
