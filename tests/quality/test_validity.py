from itertools import combinations, permutations

import numpy as np
import pytest

from streamclust.quality.validity import validity

VECTORS = np.random.default_rng(0).standard_normal((14, 6))


def test_the_features_equal_the_papers_equations_written_out():
    labels = np.array([0] * 6 + [1] * 4 + [2] * 3 + [3])
    groups = [VECTORS[labels == label] for label in range(4)]
    means, distance = [group.mean(axis=0) for group in groups], lambda a, b: np.linalg.norm(a - b)

    def pearson(a, b):
        return (1 - np.corrcoef(a, b)[0, 1]) / 2

    pairs = list(permutations(range(4), 2))
    within = [[distance(*pair) for pair in combinations(group, 2)] for group in groups[:3]]
    between = [[distance(a, b) for a in groups[i] for b in groups[j]] for i, j in pairs]
    r_w = [sum(pearson(vector, mean) for vector in group) for group, mean in zip(groups, means, strict=True)]
    r_b = {(i, j): pearson(means[i], means[j]) for i, j in pairs}
    expected = [
        *(summary([summary(each) for each in within]) for summary in (np.min, np.max, np.mean)),
        *(summary([summary(each) for each in between]) for summary in (np.min, np.max, np.mean)),
        max(distance(means[i], means[j]) for i, j in pairs),
        np.mean([max((r_w[i] + r_w[j]) / r_b[i, j] for j in range(4) if j != i) for i in range(4)]),
        min(r_b.values()) / max(r_w),
        sum(r_w) / 2,
        4 ** (2 / 6) * sum(r_w) / 2,
        np.average(
            [r_b[pair] for pair in pairs], weights=[len(groups[i]) * len(groups[j]) for i, j in pairs]
        ),
    ]
    assert validity(VECTORS, labels) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "labels", [[0], [0] * 14, range(14)], ids=["one segment", "one cluster", "singletons"]
)
def test_what_the_paper_leaves_undefined_is_finite(labels):
    assert np.isfinite(validity(VECTORS[: len(labels)], np.array(labels))).all()
