from functools import partial
from itertools import islice

import numpy as np
import pytest
from scipy import special, stats
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from streamclust import load_model
from streamclust.mixture import bayes
from streamclust.mixture.blocks import read_blocks
from streamclust.mixture.learning import batches, improve, learn
from streamclust.mixture.likelihood import bic, most_likely
from streamclust.mixture.start import starts
from tests.speech import turn


def speech(voices, seconds):
    extractor = load_model().extractor
    blocks = read_blocks(
        [turn(voice, 0, seconds) for voice in voices], extractor.front_end, extractor.detector
    )
    return [block.rows.astype(float) for block in blocks]


def three_clouds():
    rng = np.random.default_rng(0)
    centres = np.array([[4, 0, 0], [-3, 3, 1], [0, -4, -2]])
    return np.vstack(
        [
            rng.normal(size=(size, 3)) @ rng.normal(0, 0.6, (3, 3)) + rng.normal(centre, 0.4, (size, 3))
            for centre, size in zip(centres, (40, 60, 80), strict=True)
        ]
    )


def one_speaker(frames, learner):
    blocks = list(frames[:, None])
    return next(islice(improve(list(batches(blocks)), next(starts(blocks, 1, 3)), learner), 60, None))


@pytest.mark.parametrize("learner", [most_likely, bayes.posterior])
def test_the_likelihood_and_the_free_energy_never_fall(learner):
    blocks = speech(range(3), 6)
    for start in starts(blocks, 6, 4):
        objectives = [fit.objective for fit in islice(improve(list(batches(blocks)), start, learner), 25)]
        assert np.diff(objectives).min() > -1e-6
        assert objectives[-1] > objectives[0] + 10


def test_one_speaker_by_maximum_likelihood_agrees_with_scikit_learn():
    frames = three_clouds()
    theirs = GaussianMixture(3, tol=1e-10, reg_covar=0, random_state=0).fit(frames)
    ours = one_speaker(frames, most_likely)
    assert ours.objective == pytest.approx(theirs.score(frames) * len(frames))
    assert bic(ours, 1) == pytest.approx(-theirs.bic(frames) / 2)


def test_one_speaker_by_variational_bayes_agrees_with_scikit_learn():
    frames, spread = three_clouds(), 2.0
    theirs = BayesianGaussianMixture(
        n_components=3,
        weight_concentration_prior_type="dirichlet_distribution",
        weight_concentration_prior=bayes.CONCENTRATION,
        mean_precision_prior=bayes.MEAN_FRAMES,
        mean_prior=np.zeros(3),
        degrees_of_freedom_prior=3,
        covariance_prior=spread * np.eye(3),
        reg_covar=0,
        tol=1e-10,
        random_state=0,
    ).fit(frames)
    ours = one_speaker(frames, partial(bayes.posterior, spread=spread))

    precisions = -2 * ours.mixture.forms[0, :, 1:, 1:]
    order, their_order = np.argsort(ours.statistics.moments[0, :, 0, 0]), np.argsort(theirs.weights_)
    np.testing.assert_allclose(precisions[order], theirs.precisions_[their_order], atol=1e-4)
    # What scikit-learn leaves out of its bound: the normalisers of the priors and of the Gaussians.
    wishart = (
        9 / 2 * np.log(spread / 2) - special.gammaln([1.5, 1, 0.5]).sum() + 3 / 2 * np.log(bayes.MEAN_FRAMES)
    )
    dirichlet = special.gammaln(3 * bayes.CONCENTRATION) - 3 * special.gammaln(bayes.CONCENTRATION)
    constant = 3 * wishart + dirichlet - frames.size / 2 * np.log(2 * np.pi)
    assert ours.objective == pytest.approx(theirs.lower_bound_ + constant)


def test_with_one_gaussian_the_free_energy_is_the_exact_evidence():
    frames, evidence = three_clouds()[:12], 0.0
    scatter, total, count, freedom = bayes.SPREAD * np.eye(3), np.zeros(3), bayes.MEAN_FRAMES, 1
    for frame in frames:
        evidence += stats.multivariate_t(
            total / count, scatter * (count + 1) / count / freedom, freedom
        ).logpdf(frame)
        scatter = scatter + np.outer(frame - total / count, frame - total / count) * count / (count + 1)
        total, count, freedom = total + frame, count + 1, freedom + 1
    fit = learn(list(batches([frames])), next(starts([frames], 1, 1)), bayes.posterior)
    assert fit.objective == pytest.approx(evidence)


def test_variational_bayes_prunes_speakers_and_gaussians():
    blocks = speech(range(2), 15)
    fit = learn(list(batches(blocks)), next(starts(blocks, 15, 15)), partial(bayes.posterior, spread=30))
    kept = bayes.gaussians_kept(fit.statistics)
    assert 2 <= np.count_nonzero(kept) < 15
    assert kept.max() < 15
