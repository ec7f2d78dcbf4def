"""Fitting the verifier, on people who are enrolled from a talkgroup's own turns or on another channel."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamclust.arrays import Floats
from streamclust.backend.plda import Plda
from streamclust.backend.verifier import Verifier, verifier_features
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.errors import TrainingError
from streamclust.labels import members, numbered
from streamclust.mlp import Mlp
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.regression import averaged, cross_entropy, fit_logistic, fit_mlp
from streamclust.training.scripts import draw_script
from streamclust.training.simulation import Voice

_SAME_CHANNEL_SHARE = 0.5  # of sessions, whose people are enrolled from the session itself
_ENROLLED_SHARE = 0.6  # of such a session's voices
_MOST_ENROLLED_TURNS = 12
_UNADAPTED_SHARE = 0.1  # of sessions, heard as a stream hears its first turn
_TARGETS = 12  # trials of one session
_IMPOSTORS = 10  # for each target, since a name rests on the rare high scores of strangers
_PULL_TO_PRIOR = 1.0  # for each speaker


class _Spoken(NamedTuple):
    voice: Voice
    voiceprint: Voiceprint


def fit_verifier(
    plda: Plda,
    talkgroups: Sequence[EmbeddedTraffic],
    enrolments: Sequence[EmbeddedTraffic],
    sessions: int,
    rng: Generator,
    prior: Verifier | None = None,
) -> Verifier:
    """With a `prior`, its scores are only scaled and shifted, as far as the speakers warrant."""
    found = [
        trials
        for traffic in talkgroups
        if traffic.in_domain
        for _ in range(sessions)
        for trials in _trials(plda, traffic, enrolments, rng)
    ]
    if not found:
        raise TrainingError("the speakers for the estimator have too little speech")
    features = np.vstack(found)
    targets = (np.arange(len(features)) % (1 + _IMPOSTORS) == 0).astype(np.float32)
    if prior is None:
        committee = [fit_mlp(features, targets[:, None], [32], 3000, rng, decay=2e-4) for _ in range(3)]
        return Verifier(_rescaled(averaged(committee), 1, np.log(_IMPOSTORS)))
    speakers = len({voice.speaker for traffic in talkgroups for voice in traffic.voices})
    unchanged, importance = Mlp((np.ones((1, 1)),), (np.zeros(1),)), np.where(targets, _IMPOSTORS, 1)
    line = fit_logistic(
        prior.mlp.log_odds(features), targets, importance, cross_entropy, _PULL_TO_PRIOR / speakers, unchanged
    )
    return Verifier(_rescaled(prior.mlp, line.weights[0].item(), line.biases[0].item()))


def _rescaled(mlp: Mlp, slope: float, offset: float) -> Mlp:
    weights, biases = mlp.weights[-1] * slope, mlp.biases[-1] * slope + float(offset)
    return replace(mlp, weights=(*mlp.weights[:-1], weights), biases=(*mlp.biases[:-1], biases))


def _trials(
    plda: Plda, traffic: EmbeddedTraffic, enrolments: Sequence[EmbeddedTraffic], rng: Generator
) -> Iterator[Floats]:
    """The features of one session's trials: each target, and then its impostors."""
    script, voices = draw_script(traffic, rng), list(dict.fromkeys(traffic.voices))
    spoken = [_Spoken(voices[voice], turn.voiceprint) for turn, voice in zip(*script, strict=True)]
    elsewhere = [each for each in enrolments if each.voices[0].speed_percent == voices[0].speed_percent]
    if elsewhere and rng.random() > _SAME_CHANNEL_SHARE:
        other = elsewhere[rng.integers(len(elsewhere))]
        enrolled, _ = _enrol(list(map(_Spoken, other.voices, other.voiceprints)), 1, rng)
    else:
        enrolled, spoken = _enrol(spoken, _ENROLLED_SHARE, rng)
    if not (enrolled and (spoken := spoken[: round(len(spoken) ** rng.uniform(0, 2))])):
        return
    labels = numbered(each.voice for each in spoken)
    adaptation = plda.adapt(plda.stats([each.voiceprint for each in spoken]), labels)
    # One turn, a whole speaker, and a part of one.
    heard = [
        _pooled([spoken[place] for place in rng.permutation(group)[:size]])
        for group in members(labels)
        for size in (1, len(group), 1 + int(len(group) ** rng.random()))
    ]
    features = verifier_features(
        plda,
        plda.unadapted if rng.random() < _UNADAPTED_SHARE else adaptation,
        *([each.voiceprint for each in side] for side in (heard, enrolled)),
    )
    same = np.array([[one.voice == other.voice for other in enrolled] for one in heard])
    if not same.all():
        for target in rng.permutation(features[same])[:_TARGETS]:
            yield np.vstack([target, rng.choice(features[~same], _IMPOSTORS)])


def _enrol(spoken: Sequence[_Spoken], share: float, rng: Generator) -> tuple[list[_Spoken], list[_Spoken]]:
    """A share of the voices, each pooled from a few turns; and the turns that are left."""
    chosen = [
        rng.permutation(group)[: round(_MOST_ENROLLED_TURNS ** rng.random())].tolist()
        for group in members(numbered(each.voice for each in spoken))
        if rng.random() < share
    ]
    used = set().union(*chosen)
    left = [each for place, each in enumerate(spoken) if place not in used]
    return [_pooled([spoken[place] for place in group]) for group in chosen], left


def _pooled(spoken: Sequence[_Spoken]) -> _Spoken:
    return _Spoken(spoken[0].voice, Voiceprint.pool([each.voiceprint for each in spoken]))
