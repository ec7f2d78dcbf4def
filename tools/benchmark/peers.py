"""K and CPU time beside three diarizers on sherpa-onnx's embeddings, each at its best setting for a track."""

import csv
import json
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import sherpa_onnx
import soundfile
import spectralcluster
from scipy import signal
from scipy.cluster import hierarchy

from streamclust import assess, load_model
from streamclust.embedding.geometry import unit_length
from streamclust.quality.purity import purities
from streamclust.training.workers import start_workers
from tools.benchmark.traffic import TIMED
from tools.trials import read_embedded, session_of
from tools.yardstick.score import k_value

RATE = 16000
TIMINGS = 15  # of each, in turn, so that a busy spell of the machine falls on both
COSINES = np.arange(0.4, 0.85, 0.02).round(2)
PERCENTILES = (0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)


def read(session: Path) -> list[np.ndarray]:
    """At the network's rate, so that neither decoding nor resampling is charged to sherpa-onnx."""
    with (session / "session.csv").open() as table:
        clips = [soundfile.read(session / row["file"], dtype="float32") for row in csv.DictReader(table)]
    return [signal.resample_poly(samples, RATE, rate) for samples, rate in clips]


def embed(onnx: Path, clips: list[np.ndarray]) -> np.ndarray:
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(onnx), 1)
    )
    embeddings = []
    for samples in clips:
        stream = extractor.create_stream()
        stream.accept_waveform(RATE, samples)
        stream.input_finished()
        embeddings.append(extractor.compute(stream))
    return unit_length(np.array(embeddings, np.float32))


def speaker_manager(embeddings: np.ndarray, cosine: float) -> list[str]:
    """After each segment, its speaker is registered anew with the mean of all of theirs."""
    manager, sums, labels = sherpa_onnx.SpeakerEmbeddingManager(embeddings.shape[1]), {}, []
    for embedding in embeddings:
        name = manager.search(embedding.tolist(), cosine) or str(len(sums))
        sums[name] = sums.get(name, 0) + embedding
        manager.remove(name)
        manager.add(name, sums[name].tolist())
        labels.append(name)
    return labels


def average_linkage(embeddings: np.ndarray, cosine: float) -> np.ndarray:
    return hierarchy.fcluster(hierarchy.linkage(embeddings, "average", "cosine"), 1 - cosine, "distance")


def spectral(percentile: float) -> spectralcluster.MultiStageClusterer:
    """The library's Turn-to-Diarize settings, with room for sixty speakers."""
    refinement = spectralcluster.RefinementOptions(
        p_percentile=percentile,
        thresholding_soft_multiplier=0.01,
        thresholding_type=spectralcluster.ThresholdType.Percentile,
        thresholding_with_binarization=True,
        thresholding_preserve_diagonal=True,
        symmetrize_type=spectralcluster.SymmetrizeType.Average,
        refinement_sequence=spectralcluster.configs.TURNTODIARIZE_REFINEMENT_SEQUENCE,
    )
    main = spectralcluster.SpectralClusterer(
        min_clusters=2,
        max_clusters=70,
        refinement_options=refinement,
        laplacian_type=spectralcluster.LaplacianType.GraphCut,
        row_wise_renorm=True,
        custom_dist="cosine",
    )
    return spectralcluster.MultiStageClusterer(main)


def spectral_stream(embeddings: np.ndarray, percentile: float) -> np.ndarray:
    clusterer = spectral(percentile)
    return [clusterer.streaming_predict(embedding) for embedding in embeddings][-1]


def spectral_sweep(embeddings: np.ndarray) -> list[np.ndarray]:
    """The last labels of `spectral_stream` at each setting. What it stores on the way depends on none."""
    clusterer, centroids = spectral(PERCENTILES[0]), []

    def keep_apart(rows: np.ndarray) -> np.ndarray:
        centroids[:] = [rows]
        return np.arange(len(rows))

    clusterer.main.predict = keep_apart
    for embedding in embeddings:
        nearest = clusterer.streaming_predict(embedding)
    return [spectral(each).main.predict(centroids[0])[nearest.astype(int)] for each in PERCENTILES]


PEERS = {
    "sherpa-onnx's speaker manager": (speaker_manager, COSINES),
    "SpectralCluster, streaming": (spectral_stream, PERCENTILES),
    "Average linkage, offline": (average_linkage, COSINES),
}


def replay(session: Path) -> dict[str, str]:
    command = [sys.executable, "-m", "streamclust", "replay", session, "--json"]
    return json.loads(subprocess.check_output(command).splitlines()[-1])["labels"]


def sweeps_of(onnx: Path, session: Path) -> list[list]:
    """Each peer's labels at each of its settings."""
    embeddings = embed(onnx, read(session))
    return [
        spectral_sweep(embeddings)
        if cluster is spectral_stream
        else [cluster(embeddings, each) for each in settings]
        for cluster, settings in PEERS.values()
    ]


def score(onnx: Path, session: Path) -> list[list[float]]:
    """K at each setting: ours, then each peer's."""
    truth, sweeps = json.loads(session.with_suffix(".truth.json").read_text()), sweeps_of(onnx, session)
    named = [[dict(zip(truth, map(str, labels), strict=True)) for labels in sweep] for sweep in sweeps]
    return [[k_value(labels, truth, truth) for labels in sweep] for sweep in ([replay(session)], *named)]


def cpu_seconds(work, *arguments):
    def spent() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, result = spent(), work(*arguments)
    return spent() - before, result


def cpu(folder: Path, onnx: Path) -> Iterator[str]:
    clips, timings = read(folder / TIMED), []
    for _ in range(TIMINGS):
        embedding = cpu_seconds(embed, onnx, clips)[0]
        timings.append((cpu_seconds(replay, folder / TIMED)[0], embedding))
    ours, embedding = np.median(timings, axis=0)
    shares = ", ".join(f"{one / other:.3f}" for one, other in timings)
    yield f"{TIMED}: a whole replay takes {ours:.1f} s of CPU, and sherpa-onnx's embeddings {embedding:.1f} s"
    yield f"  their ratio is {ours / embedding:.3f}; run by run, {shares}"


def accuracy(folder: Path, onnx: Path) -> Iterator[str]:
    """The peers take no radio ids, so the tracks that have them are left out."""
    sessions = sorted(path for path in folder.iterdir() if path.is_dir() and "id-" not in path.name)
    with start_workers() as workers:
        scores = workers.map("Sessions", partial(score, onnx), sessions, len(sessions))
    tracks = np.array([session.name.split("-")[0] for session in sessions])
    yield f"| | {' | '.join(np.unique(tracks))} |"
    for place, (name, (_, settings)) in enumerate({"streamclust": (None, ["default"]), **PEERS}.items()):
        ks = np.array([each[place] for each in scores])
        means = (ks[tracks == track].mean(axis=0) for track in np.unique(tracks))
        yield f"| {name} | {' | '.join(f'{k.max():.3f} at {settings[k.argmax()]}' for k in means)} |"


def assessed(folder: Path, onnx: Path) -> Iterator[str]:
    """How well `assess` estimates K for the peers' labels, at every third of their settings."""
    model, rows = load_model(), defaultdict(list)
    for path in sorted(path for path in folder.glob("*.truth.json") if "id-" not in path.name):
        embedded, truth = read_embedded(path)
        segments = [replace(each.segment, voiceprint=each.voiceprint) for each in embedded]
        for name, sweep in zip(PEERS, sweeps_of(onnx, session_of(path)), strict=True):
            for labels in sweep[::3]:
                event = assess(zip(segments, labels, strict=True), model)
                true_k, quality = (
                    purities(event.labels.values(), map(truth.get, event.labels)).k,
                    event.quality,
                )
                rows[path.name.split("-")[0], name].append((true_k, quality.k, quality.k_low, quality.usable))
    yield "| Track | Peer | True K | rmse | Bias | Correlation | low_holds | Usable; wrongly so |"
    for (track, name), each in rows.items():
        true, k, low, usable = np.array(each).T
        error = f"{100 * np.sqrt(np.mean((k - true) ** 2)):.1f} | {100 * np.mean(k - true):+.1f}"
        gate = f"{usable.sum():.0f} of {len(each)}; {usable[true < 0.8].sum():.0f}"
        bound = f"{np.corrcoef(k, true)[0, 1]:.2f} | {np.mean(true >= low):.2f}"
        yield f"| `{track}` | {name} | {true.mean():.2f} | {error} | {bound} | {gate} |"
