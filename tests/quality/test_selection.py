from unittest import mock

import numpy as np
import pytest

from streamclust import Segment, Stream, StreamSettings
from streamclust.audio.decode import decode
from streamclust.clustering import vq
from streamclust.clustering.method import Method
from streamclust.clustering.search import Start
from streamclust.clustering.searches import SEARCHES
from streamclust.model.folder import load_model
from streamclust.quality.purity import purities
from tests.speech import conversation, speaker_folders, turn
from tests.windows import embedded, spoken
from tools.unseen_channels import loud_pump, pump_and_beep


@pytest.fixture(scope="module")
def backend():
    return load_model().backend


def cluster_window(backend, turns, method):
    start = Start(np.arange(len(turns)), wide=True)
    proposals = SEARCHES[method](backend.scorer(turns, start.labels), start, np.random.default_rng(0))
    return backend.selector(0.8).choose(proposals)


def assess(backend, turns, labels, min_k):
    return backend.selector(min_k).assess(backend.scorer(turns, labels), labels, "given")


def last_clustering(clips):
    stream = Stream()
    for samples in clips:
        stream.feed(Segment(samples.astype(np.float32)))
    return stream.recluster()


@pytest.mark.parametrize("method", Method)
def test_every_method_tells_real_speakers_apart_and_knows_how_well(method):
    turns, truth = spoken(8, 20)
    stream = Stream(settings=StreamSettings(method=method))
    for number, each in enumerate(turns):
        stream.feed(Segment(turn(number % 8, number // 8, 3.0), voiceprint=each.voiceprint))
    clustering = stream.recluster()
    true_k = purities(clustering.labels.values(), truth).k
    assert true_k > (
        0.65 if method is Method.MEAN_SHIFT_EUCLIDEAN else 0.85
    )  # the paper drops it as the weakest
    assert clustering.quality.k == pytest.approx(true_k, abs=0.15)


def test_vq_keeps_the_size_with_the_highest_estimated_k(backend):
    with mock.patch.object(vq, "spread_codebook", wraps=vq.spread_codebook) as start:
        result = cluster_window(backend, spoken(8, 20)[0], Method.VQ)
    assert len({call.args[1] for call in start.call_args_list}) == len(result.candidates) > 5
    assert len({each.k for each in result.candidates}) > 5
    assert (result.k, len(result.purity)) == max((each.k, each.clusters) for each in result.candidates)


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("count", [1, 2])
def test_the_first_segments_get_a_finite_answer_that_is_not_usable(backend, method, count):
    result = cluster_window(backend, spoken(count, 1)[0], method)
    assert 0 <= result.k_low <= result.k <= 1
    assert not result.usable and "too little speech" in result.reason
    assert all(result.speaker_reasons)


SPOILT = {
    "one lump": np.zeros_like,
    "pairs merged": lambda truth: truth // 2,
    "all apart": lambda truth: np.arange(len(truth)),
    "shuffled": np.sort,
}


@pytest.mark.parametrize("spoil", SPOILT.values(), ids=SPOILT)
def test_a_poor_labelling_is_not_usable(backend, spoil):
    turns, truth = spoken(8, 20)
    result = assess(backend, turns, spoil(truth), 0.8)
    assert not result.usable and all(result.speaker_reasons)


RUNS_HIGH = pytest.mark.xfail(reason="the estimate of a random labelling is over 0.1 too high")


@pytest.mark.parametrize(
    "spoil", [pytest.param(name, marks=[RUNS_HIGH] * (name == "shuffled")) for name in SPOILT]
)
def test_a_poor_labelling_is_estimated_as_poor(backend, spoil):
    turns, truth = spoken(8, 20)
    labels = SPOILT[spoil](truth)
    assert assess(backend, turns, labels, 0.8).k < purities(labels, truth).k + 0.1


def test_min_k_moves_the_gate(backend):
    turns, truth = spoken(8, 20)
    result = assess(backend, turns, truth, 0.8)
    assert result.usable and result.reason is None and not any(result.speaker_reasons)
    assert "K may be as low as" in assess(backend, turns, truth, result.k_low + 0.001).reason


def test_one_person_talking_200_times_is_one_speaker():
    folder = max(speaker_folders(), key=lambda each: sum(path.stat().st_size for path in each.iterdir()))
    speech = np.concatenate([decode(path.read_bytes()) for path in sorted(folder.iterdir())])
    clustering = last_clustering(np.array_split(speech, 200))
    assert len(clustering.labels) > 190
    assert len(clustering.speakers) == 1


def test_thirty_people_talking_once_are_told_apart_and_none_has_said_enough_to_be_usable(backend):
    result = cluster_window(backend, [embedded(voice, 0) for voice in range(30)], Method.AUTO)
    true_k = purities(result.labels, range(30)).k
    assert true_k >= 0.8
    assert result.k_low <= true_k
    assert all(result.speaker_reasons)


def test_people_who_share_a_machine_and_a_beep_are_told_apart_and_the_bound_holds():
    rng, turns = np.random.default_rng(0), conversation(5, 12)
    clustering = last_clustering(pump_and_beep(samples, np.zeros(7), rng) for _, samples in turns)
    true_k = purities(clustering.labels.values(), [voice for voice, _ in turns]).k
    assert true_k >= 0.8
    assert clustering.quality.k_low <= true_k


def test_audio_unlike_anything_in_training_clears_both_flags():
    rng = np.random.default_rng(0)
    clustering = last_clustering(loud_pump(samples, np.zeros(7), rng) for _, samples in conversation(4, 8))
    assert "unlike anything" in clustering.quality.reason
    assert not clustering.quality.usable and not any(speaker.usable for speaker in clustering.speakers)
    assert clustering.quality.k_low <= clustering.quality.k / 2
