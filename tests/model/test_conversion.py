"""Voiceprints carried to another extractor, and whether their people are then recognised in new speech."""

from dataclasses import replace

import numpy as np
import pytest

from streamclust.backend.context import EmbeddedTurn
from streamclust.embedding.voiceprint import CONDITIONS, Voiceprint
from streamclust.errors import ModelError
from streamclust.model.conversion import Conversion
from streamclust.model.folder import load_model
from streamclust.sources.sample import SAMPLE
from streamclust.speakers.assigner import OnlineAssigner
from streamclust.speakers.tracking import SAME_VOICE
from tests.released.files import released_model
from tests.speech import turn

RECORDINGS = sorted(SAMPLE.glob("*.opus"))
VOICES = range(8)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return load_model(released_model("default", tmp_path_factory.mktemp("models") / "first")).extractor


def ratios(old, conversion):
    """Each voice's new speech (rows) against each one's carried voiceprint, as a stream compares them."""
    model = load_model()
    carried = [conversion(Voiceprint.pool([old.embed(turn(voice, n)) for n in range(4)])) for voice in VOICES]
    fresh = [[model.extractor.embed(turn(voice, n)) for n in range(4, 8)] for voice in VOICES]
    turns = [EmbeddedTurn(each) for own in fresh for each in own]
    speakers = [str(voice) for voice in VOICES for _ in fresh[voice]]
    backend = model.backend
    assigner = OnlineAssigner(backend.plda, backend.linkage, backend.arrival, turns, speakers)
    return assigner.same_voice([Voiceprint.pool(own) for own in fresh], carried)


def test_shared_blocks_are_copied_to_the_last_bit(first):
    shipped = load_model().extractor
    conversion = Conversion.between(shipped, first)
    carried = conversion(shipped.embed(turn(0)))
    assert (conversion.route, carried.halves) == ("copied", 0)
    assert np.array_equal(carried.vector, first.embed(turn(0)).vector)


def test_halves_stay_when_the_whole_voiceprint_does():
    shipped = load_model().extractor
    voiceprint = shipped.embed(turn(0))
    assert (
        Conversion.between(shipped, replace(shipped, imputation=None))(voiceprint).halves == voiceprint.halves
    )


def test_the_tdnn_block_is_imputed(first):
    shipped, voiceprint = load_model().extractor, first.embed(turn(0))
    conversion = Conversion.between(first, shipped)
    carried, size = conversion(voiceprint), first.whitening.dimensions
    assert (conversion.route, carried.halves) == ("imputed", 0)
    assert carried.speech_seconds == voiceprint.speech_seconds
    assert np.array_equal(np.delete(carried.vector, slice(size, -CONDITIONS)), voiceprint.vector)
    assert carried.vector[size:-CONDITIONS] == pytest.approx(shipped.imputation(voiceprint.vector), abs=0.01)


def test_imputed_voiceprints_match_their_own_people_and_nobody_else(first):
    matches = ratios(first, Conversion.between(first, load_model().extractor)) >= SAME_VOICE
    assert np.array_equal(matches, np.eye(len(VOICES), dtype=bool))


@pytest.fixture(scope="module")
def regressed(first):
    # Another front end leaves no block in common.
    other = replace(first, front_end=replace(first.front_end, low_hz=200.0, high_hz=3400.0))
    conversion = Conversion.between(other, load_model().extractor, RECORDINGS)
    assert conversion.route == "regressed"
    return ratios(other, conversion)


def test_regressed_voiceprints_match_their_own_people_best(regressed):
    assert regressed.argmax(axis=1).tolist() == list(VOICES)


@pytest.mark.xfail(reason="a regression fitted to seven synthetic voices leaves some real ones in doubt")
def test_regressed_voiceprints_match_well_enough_for_everyone_to_keep_their_id(regressed):
    assert np.diagonal(regressed).min() >= SAME_VOICE


def test_only_a_users_network_is_regressed_and_the_same_each_time(tmp_path, monkeypatch):
    monkeypatch.setattr("streamclust.model.conversion._FEWEST_VARIANTS", 1)
    old, new = (load_model(released_model(kind, tmp_path / kind)).extractor for kind in ("scratch", "fused"))
    voiceprint, size = old.embed(turn(0)), old.whitening.dimensions
    once, again = (Conversion.between(old, new, RECORDINGS[:1])(voiceprint).vector for _ in range(2))
    assert np.array_equal(once, again)
    assert once.shape == new.embed(turn(0)).vector.shape
    assert np.array_equal(np.delete(once, slice(size, -CONDITIONS)), voiceprint.vector)


def test_too_little_speech_for_a_regression_is_refused(tmp_path):
    old = load_model(released_model("scratch", tmp_path / "old")).extractor
    with pytest.raises(ModelError, match="cannot be carried over"):
        Conversion.between(old, load_model().extractor, RECORDINGS[:1])
