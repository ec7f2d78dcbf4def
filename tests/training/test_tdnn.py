import numpy as np
import pytest
import torch

from streamclust import load_model
from streamclust.audio.observations import observe
from streamclust.embedding.geometry import unit_length
from streamclust.embedding.tdnn import STRIDE
from streamclust.training.batches import Batches, network_input
from streamclust.training.corpus import Speech
from streamclust.training.crops import Crops
from streamclust.training.network import Run, Student, distil, fit_network
from streamclust.training.tdnn import TrainableTdnn
from streamclust.training.workers import start_workers
from tests.synthetic import turn


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)


@pytest.fixture(scope="module")
def crops():
    extractor, speech = load_model().extractor, Speech({}, {str(v): [turn(v, 0, 12)] for v in range(8)})
    with start_workers(1) as workers:
        return Crops.gather(
            speech, extractor.front_end, extractor.detector, 0, np.random.default_rng(0), workers
        )


def bands(voice, seconds):
    extractor = load_model().extractor
    heard = observe(turn(voice, 9, seconds), extractor.front_end, extractor.detector)
    return heard.bands[heard.speech]


def test_numpy_gives_what_the_trained_network_gives(crops, tmp_path):
    network = fit_network(crops, 4, 0, tmp_path / "checkpoint.pt", iter)
    for power in (bands(0, 0.5), bands(1, 6.0)):
        with torch.no_grad():
            expected = network(network_input(torch.from_numpy(power[::STRIDE]))[None])[0].numpy()
        np.testing.assert_allclose(
            unit_length(network.exported().embed_bands(power).vector), unit_length(expected), atol=1e-4
        )


def test_a_network_that_is_loaded_for_more_training_is_the_same_function(crops, tmp_path):
    shipped = load_model().extractor.tdnn
    loaded = fit_network(crops, 0, 0, tmp_path / "checkpoint.pt", iter, shipped).exported()
    before, after = (each.embed_bands(bands(0, 2.0)).vector for each in (shipped, loaded))
    np.testing.assert_allclose(after, before, atol=1e-3)


def test_a_resumed_run_ends_as_a_whole_one_does(crops, tmp_path, monkeypatch):
    monkeypatch.setattr("streamclust.training.network._CHECKPOINT_STEPS", 2)
    whole, taken = fit_network(crops, 4, 0, tmp_path / "whole.pt", iter), []
    fit_network(crops, 4, 0, tmp_path / "broken.pt", lambda steps: steps[:3])
    resumed = fit_network(crops, 4, 0, tmp_path / "broken.pt", lambda steps: taken.extend(steps) or steps)
    assert taken == [2, 3]
    np.testing.assert_array_equal(resumed.exported().exit.weights, whole.exported().exit.weights)


def test_a_student_comes_to_embed_as_its_teacher_does(crops, tmp_path):
    torch.manual_seed(0)
    batches = Batches(crops, torch.device("cpu"))
    teacher = fit_network(crops, 0, 0, tmp_path / "teacher.pt", iter, load_model().extractor.tdnn)
    student = Student(TrainableTdnn(dropout=0), teacher)
    assert student(batches, 64, 20, 0) > 0.9
    Run(100, 1280, 0, tmp_path / "student.pt", iter).fit(student, batches)
    assert student(batches, 64, 20, 1) < 0.6


def test_a_run_that_is_stopped_after_its_teacher_does_not_train_that_again(crops, tmp_path):
    batches, taken = Batches(crops, torch.device("cpu")), []

    def stopping(steps):
        if taken:
            raise KeyboardInterrupt
        taken.extend(steps)
        return steps

    def run(name, track):
        torch.manual_seed(0)
        return distil(batches, Run(2, 128, 0, tmp_path / f"{name}.student", track)).exported().exit.weights

    with pytest.raises(KeyboardInterrupt):
        run("broken", stopping)
    resumed = run("broken", lambda steps: taken.extend(steps) or steps)
    assert taken == [0, 1, 0, 1]
    np.testing.assert_array_equal(resumed, run("whole", iter))
