from dataclasses import replace

import numpy as np

from streamclust import load_model
from streamclust.backend.linkage import Linkage
from tests.windows import scored, spoken


def at_home(matches):
    return np.sum(matches.probabilities * matches.at_home, axis=1)


def test_turns_match_their_own_voice_and_no_other():
    scorer, truth = scored(6, 8)
    matches = scorer.match(np.arange(48), truth)
    assert at_home(matches).min() > 0.5 > matches.probabilities[~matches.at_home].max()


def test_a_turn_does_not_vouch_for_itself():
    scorer, truth = scored(4, 8)
    labels = np.where(np.arange(32) == 0, 1, np.where(np.arange(32) == 2, 4, truth))  # one astray, one alone
    chances = at_home(scorer.match(np.arange(32), labels))
    assert chances[0] < 0.1
    assert chances[2] == 0


def test_a_turn_meets_its_home_as_if_it_stood_outside():
    turns, truth = spoken(3, 6)
    turns = [turn._replace(radio_id=str(number % 5)) for number, turn in enumerate(turns)]
    scorer, seen = load_model().backend.scorer(turns, truth), []

    class Watching(Linkage):
        def probabilities(self, comparison, pieces, clusters):
            seen.append(comparison.features[7, truth[7]])
            return np.zeros(comparison.valid.shape)

    for labels in (truth, np.where(np.arange(18) == 7, 3, truth)):
        replace(scorer, linkage=Watching(None)).match(np.arange(18), labels)
    # Beside the flag that says "at home", only the means over rivals may differ, as there is one slot more.
    assert 1 <= np.sum(~np.isclose(*seen, atol=1e-3)) <= 2
