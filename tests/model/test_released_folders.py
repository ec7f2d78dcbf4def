"""Model folders that the first release wrote."""

import json

import numpy as np
import pytest

from streamclust import Stream
from streamclust.errors import ModelError
from streamclust.model.folder import ARRAYS, MANIFEST, load_model, save_model
from streamclust.quality.purity import purities
from tests.released.files import manifest_of, new_speech, released_model


@pytest.mark.parametrize("kind", ["default", "scratch", "fused"])
def test_it_keeps_its_extractor_plda_and_limits_and_takes_the_shipped_classifiers(kind, tmp_path):
    model, shipped = load_model(released_model(kind, tmp_path / "old")), load_model().backend
    assert model.extractor_fingerprint == manifest_of(kind)["extractor_fingerprint"]
    assert model.fingerprint == manifest_of(kind)["fingerprint"]
    with np.load(model.folder / ARRAYS) as arrays:
        assert np.array_equal(model.backend.plda.transform, arrays["judge.plda.transform"])
        assert np.array_equal(model.backend.out_of_domain.lowest, arrays["judge.familiarity.lowest"])
    for classifier in ("linkage", "arrival", "estimator"):
        assert getattr(model.backend, classifier) is getattr(shipped, classifier)

    stream = Stream(model=model)
    assert {stream.add(segment).status for _, segment in new_speech()[:4]} == {"labelled"}
    assert len(stream.recluster().labels) == 4

    refitted = save_model(tmp_path / "new", model.extractor, model.backend, "")
    assert refitted.extractor_fingerprint == model.extractor_fingerprint


def test_the_first_default_still_tells_voices_apart(tmp_path):
    stream, turns = Stream(model=load_model(released_model("default", tmp_path / "old"))), new_speech()
    for _, segment in turns:
        stream.feed(segment)
    labels = stream.recluster().labels
    assert purities([labels[segment.id] for _, segment in turns], [who for who, _ in turns]).k > 0.9


def test_a_change_to_the_classifiers_that_it_no_longer_uses_still_counts_as_damage(tmp_path):
    folder, manifest = released_model("scratch", tmp_path / "old"), manifest_of("scratch")
    del manifest["judge"]["kinship"]
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="does not match its fingerprint"):
        load_model(folder)
