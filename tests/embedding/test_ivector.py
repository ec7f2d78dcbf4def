import numpy as np
from scipy import special, stats

from streamclust.audio.observations import observe
from streamclust.model.folder import load_model
from tests.synthetic import turn


def test_the_ivector_is_the_posterior_mean_written_out_plainly():
    extractor = load_model().extractor
    variability, background = extractor.variability, extractor.variability.background
    rows, speech, _ = observe(turn(0, seconds=2), extractor.front_end, extractor.detector)
    rows, ubm = rows[speech], background.ubm

    densities = stats.norm.logpdf(rows[:, None, background.choosing], ubm.means, ubm.deviations).sum(axis=2)
    shares = special.softmax(densities + np.log(ubm.weights), axis=1)
    precision, evidence = np.eye(variability.rank), np.zeros(variability.rank)
    for gaussian, loadings in enumerate(variability.loadings.astype(float)):
        offset = shares[:, gaussian] @ (rows[:, background.measured] - background.means[gaussian])
        precision += shares[:, gaussian].sum() * loadings.T @ loadings
        evidence += loadings.T @ background.whiteners[gaussian].astype(float) @ offset

    statistics = background.statistics(rows)
    found = variability.ivectors(statistics.counts[None], statistics.offsets[None])[0]
    np.testing.assert_allclose(found, np.linalg.solve(precision, evidence), atol=5e-3)
