"""Windows of real speech, already embedded."""

import functools

import numpy as np

from streamclust.backend.context import EmbeddedTurn
from streamclust.model.folder import load_model
from tests.speech import turn


@functools.cache
def voiceprint(voice, number, seconds=3.0):
    return load_model().extractor.embed(turn(voice, number, seconds))


def embedded(voice, number, seconds=3.0, **context):
    return EmbeddedTurn(voiceprint(voice, number, seconds), duration=seconds, **context)


def spoken(voices, turns_each, seconds=3.0):
    """The turns of voices speaking in rotation, and who spoke each."""
    order = [(voice, number) for number in range(turns_each) for voice in range(voices)]
    return [embedded(*each, seconds) for each in order], np.array([voice for voice, _ in order])


def scored(voices, turns_each):
    turns, truth = spoken(voices, turns_each)
    return load_model().backend.scorer(turns, truth), truth


def window(voices, turns_each):
    scorer, truth = scored(voices, turns_each)
    return scorer.window, truth
