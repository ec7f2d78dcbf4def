"""Rerun the experiments of Cohen and Lapidot (2020).

    python -m tools.papers.cohen_lapidot TRAIN_DIR DEV_DIR OUT_DIR [--trials 1000]

The protocol needs two sets of over 60 speakers that the extractor has not met. So the training speakers with
the most speech are kept from the extractor, and shuffled with the dev speakers into those two sets.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.random import Generator

from streamclust.quality.validity import Validity
from streamclust.training.corpus import Corpus, read_corpus
from streamclust.training.regression import fit_logistic, squared_error
from streamclust.training.workers import Workers, start_workers
from tools.papers import baseline
from tools.papers.page import Page
from tools.papers.trial import METHODS, Clustering, Trials

SET_SPEAKERS = 64
SIZES_EVERY = 5  # test trials; trying every codebook size costs several times what the rest does
BANDS = ((2, 5), (6, 10), (11, 19), (20, 30), (31, 45), (46, 60))  # of speakers
ALL_FEATURES = tuple(range(len(Validity._fields)))


def prepare(train: Corpus, dev: Corpus, rng: Generator, workers: Workers) -> list[Trials]:
    """The trials for fitting the regression, and those for testing it."""
    longest_first = sorted(train, key=lambda name: -max(map(len, train[name])))
    lent = max(0, 2 * SET_SPEAKERS - len(dev))
    variability, scorer = baseline.fit({name: train[name] for name in longest_first[lent:]}, rng, workers)
    people = [*dev.values(), *(train[name] for name in longest_first[:lent])]
    jobs = [(people[index], 100, index) for index in rng.permutation(len(people))]
    segments = workers.map("Features", baseline.features, jobs, len(jobs))
    voices = [baseline.ivectors(variability, each) for each in segments if each]
    return [Trials(voices[half::2], scorer) for half in (0, 1)]


def column(clusterings: list[Clustering], field: str) -> np.ndarray:
    return np.array([getattr(each, field) for each in clusterings])


def regression(examples: list[Clustering], chosen=ALL_FEATURES):
    """Equation 18, as a function from clusterings to their estimated K."""
    inputs = column(examples, "features")[:, chosen]
    fitted = fit_logistic(inputs, column(examples, "k"), np.ones(len(inputs)), squared_error, pull=0)
    return lambda clusterings: fitted(column(clusterings, "features")[:, chosen])[:, 0]


def error(estimate, clusterings: list[Clustering]) -> float:
    """Equation 19."""
    return float(100 * np.sqrt(np.mean((estimate(clusterings) - column(clusterings, "k")) ** 2)))


def correlation(estimate, clusterings: list[Clustering]) -> float:
    return float(np.corrcoef(estimate(clusterings), column(clusterings, "k"))[0, 1])


def write_tables(page: Page, estimates: dict, fitting: dict, testing: dict) -> None:
    def table(title: str, figure, names) -> None:
        rows = ([name, *(figure(estimates[name], each) for each in testing.values())] for name in names)
        page.table(title, ["Fitted to", *(f"Tested on {method}" for method in METHODS)], rows)

    table("Table 1: error in points, fitted to one method", error, METHODS)
    table("Table 2: error in points, fitted to several", error, ["PLDA and VQ", "All"])
    table("Table 3: correlation, fitted to one method", correlation, METHODS)
    table("Table 4: correlation, fitted to all", correlation, ["All"])
    means = {method: column(fitting[method], "k").mean() for method in METHODS}
    page.table(
        "Table 5: error in points, against always giving the mean",
        ["", *METHODS],
        [
            ["Logistic regression", *(error(estimates[method], testing[method]) for method in METHODS)],
            [
                "The mean K",
                *(error(lambda _, mean=means[method]: mean, testing[method]) for method in METHODS),
            ],
        ],
    )
    with page.plot("Figures 10 and 12: true against estimated K", "estimates", len(METHODS)) as panels:
        for axes, (method, tested) in zip(panels, testing.items(), strict=True):
            for name in (method, "All"):
                axes.scatter(
                    column(tested, "k"), estimates[name](tested), 4, alpha=0.4, label=f"fitted to {name}"
                )
            axes.axline((0.7, 0.7), slope=1, color="black", linewidth=0.8)
            axes.set(title=method, xlabel="true K", ylabel="estimated K")
            axes.legend(markerscale=3)


def write_feature_search(page: Page, fitting: list[Clustering], testing: list[Clustering]) -> None:
    chosen, rows = [], []
    while rest := [feature for feature in ALL_FEATURES if feature not in chosen]:
        chosen.append(min(rest, key=lambda feature: error(regression(fitting, [*chosen, feature]), fitting)))
        estimate = regression(fitting, list(chosen))
        rows.append(
            [len(chosen), Validity._fields[chosen[-1]], error(estimate, fitting), error(estimate, testing)]
        )
    page.table(
        "Figure 7: greedy feature search, for PLDA",
        ["Features", "Added", "Error in fitting", "In testing"],
        rows,
    )


def write_codebook_sizes(page: Page, estimate, trials: list[list[Clustering]]) -> None:
    sweeps = [trial[len(METHODS) :] for trial in trials]
    systems = {name: [trial[index] for trial in trials] for index, name in enumerate(METHODS[:2])}
    systems["VQ estimated"] = [sweep[estimate(sweep).argmax()] for sweep in sweeps]
    systems["VQ best"] = [max(sweep, key=lambda each: each.k) for sweep in sweeps]
    speakers = column(systems["PLDA"], "speakers")
    bands = {f"{low} to {high}": (low <= speakers) & (speakers <= high) for low, high in BANDS}
    bands = {name: band for name, band in bands.items() if band.any()}

    def by_band(values: np.ndarray) -> list[float]:
        return [float(values[band].mean()) for band in bands.values()]

    for title, field in (("K", "k"), ("Size-weighted K", "weighted_k")):
        rows = ([name, *by_band(column(found, field))] for name, found in systems.items())
        page.table(f"{title} by the number of speakers", ["", *bands], rows)
    with page.plot("Figures 13 and 14: K and clusters against speakers", "speakers", 2) as panels:
        for axes, field, label in zip(panels, ("k", "clusters"), ("K", "clusters"), strict=True):
            for (name, found), mark in zip(systems.items(), "os^v", strict=True):
                axes.plot(by_band(speakers), by_band(column(found, field)), marker=mark, label=name)
            axes.set(xlabel="speakers", ylabel=label)
        panels[1].axline((2, 2), slope=1, color="black", linewidth=0.8)
        panels[1].legend()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("train", "dev", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--trials", type=int, default=1000, help="for fitting, and as many for testing")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    with start_workers() as workers:
        for_fitting, for_testing = prepare(
            *(read_corpus([each], workers) for each in (args.train, args.dev)), rng, workers
        )
        seeds = range(args.trials)
        first = workers.map("Fitting trials", for_fitting.run, ((seed, False) for seed in seeds), args.trials)
        jobs = ((args.trials + seed, seed % SIZES_EVERY == 0) for seed in seeds)
        second = workers.map("Test trials", for_testing.run, jobs, args.trials)
    fitting, testing = (
        {method: [trial[index] for trial in trials] for index, method in enumerate(METHODS)}
        for trials in (first, second)
    )
    estimates = {method: regression(fitting[method]) for method in METHODS}
    for name, methods in (("PLDA and VQ", ("PLDA", "VQ")), ("All", METHODS)):
        pooled = [each for method in methods for each in fitting[method]]
        estimates[name] = regression([pooled[index] for index in rng.permutation(len(pooled))[: args.trials]])
    swept = second[::SIZES_EVERY]
    page = Page(
        args.out,
        "cohen-lapidot",
        "Cohen and Lapidot, rerun",
        f"Written by `tools.papers.cohen_lapidot`. {args.trials:,} trials drew on {len(for_fitting.voices)} "
        f"speakers for fitting, and as many on {len(for_testing.voices)}\nothers for testing. "
        f"{len(swept):,} of those tried every codebook size. K is unweighted unless said.",
    )
    write_tables(page, estimates, fitting, testing)
    write_feature_search(page, fitting["PLDA"], testing["PLDA"])
    write_codebook_sizes(page, estimates["VQ"], swept)


if __name__ == "__main__":
    main()
