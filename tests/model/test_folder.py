import json
from dataclasses import fields, make_dataclass, replace

import numpy as np
import pytest

from streamclust.arrays import Floats
from streamclust.errors import ModelError
from streamclust.model import folder
from streamclust.model.archive import fingerprint_of, put_together, take_apart
from streamclust.model.folder import ARRAYS, CARD, MANIFEST, SHIPPED, copy_model, load_model, save_model
from streamclust.model.schema import FEATURES_VERSION, FORMAT, SCHEMA


@pytest.fixture
def copy(tmp_path):
    copy_model(SHIPPED, tmp_path)
    return tmp_path


def edit_manifest(path, change):
    manifest = json.loads((path / MANIFEST).read_text())
    change(manifest)
    (path / MANIFEST).write_text(json.dumps(manifest))


def test_the_shipped_model_is_small_and_credits_its_speech():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6
    assert "LibriSpeech" in (SHIPPED / CARD).read_text()


def test_a_new_back_end_changes_the_fingerprint_and_not_that_of_the_extractor(tmp_path):
    model = load_model()
    assert save_model(tmp_path / "same", model.extractor, model.backend, "").fingerprint == model.fingerprint
    backend = replace(model.backend, plda=replace(model.backend.plda, between=model.backend.plda.between * 2))
    other = save_model(tmp_path / "other", model.extractor, backend, "")
    assert other.fingerprint != model.fingerprint
    assert other.extractor_fingerprint == model.extractor_fingerprint


def test_the_shipped_model_has_the_present_format_and_features():
    manifest = json.loads((SHIPPED / MANIFEST).read_text())
    assert (manifest["format"], manifest["backend"]["features_version"]) == (FORMAT, FEATURES_VERSION)


@pytest.mark.parametrize("kind", SCHEMA)
def test_the_schema_has_a_key_for_every_field(kind):
    assert sorted(SCHEMA[kind].values()) == sorted(field.name for field in fields(kind))


def test_renaming_a_field_changes_neither_the_files_nor_the_fingerprint(monkeypatch):
    renamed = make_dataclass("Renamed", [("axes", Floats), ("centre", Floats)])
    monkeypatch.setitem(SCHEMA, renamed, {"mean": "centre", "matrix": "axes"})
    extractor, blobs = load_model().extractor, {}
    whitening = put_together(renamed, take_apart(extractor.whitening, "whitening", blobs), blobs)
    assert whitening.centre is extractor.whitening.mean
    assert fingerprint_of(replace(extractor, whitening=whitening)) == load_model().extractor_fingerprint


def saved_with_features(version, path):
    model = load_model()
    backend = replace(model.backend, plda=replace(model.backend.plda, between=model.backend.plda.between * 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder, "FEATURES_VERSION", version)
        return save_model(path, model.extractor, backend, "").folder


def test_only_classifiers_of_older_features_give_way_to_the_shipped_ones(tmp_path):
    shipped = load_model().backend
    older = load_model(saved_with_features(FEATURES_VERSION - 1, tmp_path / "older")).backend
    assert older.linkage is shipped.linkage
    assert np.array_equal(older.plda.between, shipped.plda.between * 2)
    assert load_model(saved_with_features(FEATURES_VERSION, tmp_path)).backend.linkage is not shipped.linkage


def test_later_features_are_refused_with_the_remedy(tmp_path):
    with pytest.raises(ModelError, match=r"features version 99.*upgrade streamclust"):
        load_model(saved_with_features(99, tmp_path))


def test_another_front_end_is_refused(copy):
    edit_manifest(copy, lambda manifest: manifest["extractor"]["front_end"].update(low_hz=300))
    with pytest.raises(ModelError, match="does not match its fingerprint"):
        load_model(copy)


def test_a_later_format_is_refused_with_the_remedy(copy):
    edit_manifest(copy, lambda manifest: manifest.update(format=99))
    with pytest.raises(ModelError, match=r"format 99.*upgrade streamclust"):
        load_model(copy)


@pytest.mark.parametrize("name", [ARRAYS, MANIFEST])
@pytest.mark.parametrize("spoil", [lambda data: data[:100], lambda data: data[:500] + bytes(99) + data[599:]])
def test_a_damaged_file_is_refused(copy, name, spoil):
    (copy / name).write_bytes(spoil((copy / name).read_bytes()))
    with pytest.raises(ModelError, match="damaged"):
        load_model(copy)


def test_a_pickle_is_never_opened(copy):
    np.savez(copy / ARRAYS, anything=np.array([{}], object))
    with pytest.raises(ModelError, match="allow_pickle=False"):
        load_model(copy)


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        load_model(tmp_path)
