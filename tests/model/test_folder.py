import json
from dataclasses import replace

import numpy as np
import pytest

from streamclust.errors import ModelError
from streamclust.model.folder import ARRAYS, CARD, MANIFEST, SHIPPED, copy_model, load_model, save_model


@pytest.fixture
def copy(tmp_path):
    copy_model(SHIPPED, tmp_path)
    return tmp_path


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_the_shipped_model_is_small_and_credits_its_speech():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15e6
    assert "LibriSpeech" in (SHIPPED / CARD).read_text()


def test_a_new_judge_changes_the_fingerprint_and_not_that_of_the_extractor(tmp_path):
    model = load_model()
    assert save_model(tmp_path / "same", model.extractor, model.backend, "").fingerprint == model.fingerprint
    judge = replace(model.backend, plda=replace(model.backend.plda, between=model.backend.plda.between * 2))
    other = save_model(tmp_path / "other", model.extractor, judge, "")
    assert other.fingerprint != model.fingerprint
    assert other.extractor_fingerprint == model.extractor_fingerprint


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
