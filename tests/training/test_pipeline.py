import shutil

import numpy as np
import pytest

from streamclust import Segment, Stream
from streamclust.audio.wav import wav_bytes
from streamclust.backend.two_covariance import TwoCovariancePlda
from streamclust.errors import ModelError, TrainingError
from streamclust.model.conversion import Conversion
from streamclust.model.folder import CARD, NETWORK, load_model
from streamclust.quality.purity import purities
from streamclust.training.corpus import read_corpus
from streamclust.training.fusion import fetch_network
from streamclust.training.pipeline import TrainConfig, train
from streamclust.training.recipe import Recipe
from streamclust.training.workers import start_workers
from tests.programs import ffmpeg
from tests.released.files import released_model
from tests.speech import conversation, shared_path, turn
from tests.turns import write_session

TINY = Recipe(
    60, 80, gaussians=16, rank=20, network_dimensions=20, calibration_systems=4, sessions_per_system=3
)


@pytest.fixture(scope="module")
def workers():
    ffmpeg()
    with start_workers(2) as started:
        yield started


def speakers(folder, voices, seconds=12):
    for voice in voices:
        (folder / f"voice {voice}" / "day").mkdir(parents=True)
        (folder / f"voice {voice}" / "day" / "talk.WAV").write_bytes(wav_bytes(turn(voice, 0, seconds)))
        (folder / f"voice {voice}" / "._talk.WAV").write_bytes(b"what macOS leaves on a memory stick")
    return folder


def k_of(model):
    stream, turns = Stream(model=model), conversation(2, 8)
    for number, (_, samples) in enumerate(turns):
        stream.feed(Segment(samples, id=str(number)))
    labels = stream.recluster().labels
    return purities([labels.get(str(number)) for number in range(16)], [voice for voice, _ in turns]).k


def neighbour_accuracy(model):
    """How often a turn's best match among four voices is its own. It leaves out the tiny, crude estimator."""
    voices, clips = zip(*conversation(4, 5), strict=True)
    turns = model.backend.plda.stats([model.extractor.embed(each) for each in clips])
    ratios = TwoCovariancePlda(model.backend.plda.between).ratios(turns, turns)
    np.fill_diagonal(ratios, -np.inf)
    return np.mean(np.take(voices, ratios.argmax(axis=1)) == voices)


def test_a_model_trained_from_nothing_tells_other_speakers_apart(tmp_path, workers):
    config = TrainConfig(
        [speakers(tmp_path / "speech", range(8, 38))], tmp_path / "model", credits="Thanks to all."
    )
    model = train(config, TINY, workers)
    assert model.extractor_fingerprint != load_model().extractor_fingerprint
    assert neighbour_accuracy(model) > 0.7  # chance is 0.21
    assert Stream(model=model).feed(Segment(turn(0)))[0].speaker == "S1"
    assert (model.folder / CARD).read_text().endswith("Thanks to all.\n")


def test_a_network_is_added_to_an_ivector_whose_voiceprints_carry_over(tmp_path, workers):
    base, radio = (
        load_model(released_model("default", tmp_path / "base")),
        speakers(tmp_path / "radio", range(8, 36), 7),
    )
    model = train(TrainConfig([], tmp_path / "model", as_is=[radio], base=base, tdnn_steps=20), TINY, workers)
    assert model.extractor.embed(turn(0)).halves > 0
    assert neighbour_accuracy(model) > 0.8
    assert Conversion.between(base.extractor, model.extractor).route == "imputed"
    assert not list(model.folder.glob("checkpoint*"))


def test_a_fine_tuned_network_stays_near_the_one_that_it_started_from(tmp_path, workers):
    radio, base = speakers(tmp_path / "radio", range(8, 36), 7), load_model()
    model = train(TrainConfig([], tmp_path / "model", as_is=[radio], base=base, tdnn_steps=20), TINY, workers)
    before, after = (each.extractor.embed(turn(0)).block("tdnn") for each in (base, model))
    assert not np.array_equal(before, after)
    assert np.corrcoef(before, after)[0, 1] > 0.9
    assert k_of(model) > 0.9
    assert Conversion.between(base.extractor, model.extractor).route == "imputed"


def test_a_refit_keeps_the_extractor_and_follows_its_seed(tmp_path, workers):
    radio, base = speakers(tmp_path / "radio", range(8, 15), 20), load_model()
    first, again, other = (
        train(TrainConfig([], tmp_path / name, as_is=[radio], base=base, seed=seed), TINY, workers)
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert first.extractor_fingerprint == base.extractor_fingerprint
    assert base.fingerprint != first.fingerprint == again.fingerprint != other.fingerprint
    assert k_of(first) > 0.9


def test_a_refit_reads_the_rows_of_a_session_that_name_a_speaker(tmp_path, workers):
    session = write_session(
        tmp_path / "session", [(voice, turn(voice, n)) for n in range(4) for voice in range(8, 15)]
    )
    table = session / "session.csv"
    table.write_text(table.read_text().replace("voice-14", "").replace("voice-8", "Voice-8", 1))
    corpus = read_corpus([session], workers)
    assert {name: len(each) for name, each in corpus.items()} == {
        f"voice-{voice}": 4 for voice in range(8, 14)
    }
    model = train(TrainConfig([], tmp_path / "model", as_is=[table], base=load_model()), TINY, workers)
    assert k_of(model) > 0.9
    stream = Stream(model=model)
    stream.people.enrol("Desk", [turn(0, number) for number in range(10, 14)])
    for _, samples in conversation(2, 8):
        stream.feed(Segment(samples))
    assert [each.name for each in stream.recluster().speakers] == ["Desk", None]
    table.write_text("file\n000.wav\n")
    with pytest.raises(TrainingError, match="names no speakers"):
        read_corpus([session], workers)


def test_a_fused_model_works_and_refuses_a_changed_network(tmp_path, workers):
    network = fetch_network(str(shared_path("models/campplus.onnx")))
    radio = speakers(tmp_path / "radio", range(8, 36), 7)
    model = train(
        TrainConfig([], tmp_path / "model", as_is=[radio], base=load_model(), network=network), TINY, workers
    )
    assert model.extractor.embed(turn(0)).vector.size > load_model().extractor.embed(turn(0)).vector.size
    assert neighbour_accuracy(model) > 0.8

    samples, listener = turn(0, 0, 9), model.extractor.begin()
    for chunk in np.array_split(samples, 11):
        listener.feed(chunk)
    np.testing.assert_allclose(listener.finish().vector, model.extractor.embed(samples).vector, atol=0.01)

    with (model.folder / NETWORK).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelError, match="not the file that the model was fitted to"):
        load_model(model.folder)


def test_what_cannot_be_trained_on_gets_one_line_naming_the_cause(tmp_path, cli):
    def refusal(*arguments):
        outcome = cli("train", *arguments, "--out", tmp_path / "model")
        assert outcome.code == 1
        return outcome.err.splitlines()[-1]

    ffmpeg()
    few = speakers(tmp_path / "few", range(4), 2)
    assert "no such folder" in refusal(tmp_path / "absent")
    assert "20 and 3 are the least" in refusal(few)
    assert "also under --calibrate" in refusal(few, "--calibrate", few)
    assert "no such file" in refusal(few, "--onnx", tmp_path / "absent.onnx")
    assert "in a second run" in refusal(few, "--onnx", shared_path("models/campplus.onnx"), "--tdnn-steps", 9)
    broken = shutil.copy(__file__, few / "voice 0" / "broken.mp3")
    assert "not an ONNX model" in refusal(few, "--onnx", broken)
    assert "broken.mp3: not audio" in refusal(few)
    (tmp_path / "model" / "notes.txt").touch()
    assert "exists already" in refusal(few)
