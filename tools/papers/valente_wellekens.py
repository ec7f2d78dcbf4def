"""Rerun the experiments of Valente and Wellekens (2004).

    python -m tools.papers.valente_wellekens SPEECH_DIR OUT_DIR [--conversations 20]

Purities count 10 ms frames of speech, and are weighted by size.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamclust import load_model
from streamclust.arrays import quiet_products
from streamclust.mixture.bayes import SPREAD, gaussians_kept, posterior
from streamclust.mixture.blocks import read_blocks
from streamclust.mixture.likelihood import LAMBDA, bic, most_likely
from streamclust.mixture.sweep import speakers_of, sweep
from streamclust.quality.purity import purities
from streamclust.training.corpus import read_corpus
from streamclust.training.workers import start_workers
from tools.papers import conversations
from tools.papers.conversations import Conversation
from tools.papers.page import Page

LAMBDAS = sorted({0.2, 0.4, 0.8, 1.0, 1.5, 2.0, LAMBDA})
SPREADS = sorted({1.0, 5.0, 30.0, 200.0, 1000.0, SPREAD})
LONG_SPEAKERS = (8, 14, 21)
ROWS = (
    "(a) ML, known",
    "(b) ML, best",
    "(c) ML, by BIC",
    "(d) VB, known",
    "(e) VB, best",
    "(f) VB, by free energy",
)


class Score(NamedTuple):
    clusters: float
    acp: float
    asp: float
    k: float


class Outcome(NamedTuple):
    rows: list[Score]
    by_lambda: list[Score]
    by_spread: list[Score]
    sizes: np.ndarray  # of VB's chosen clusters: frames, and Gaussians kept


@quiet_products
def experiment(conversation: Conversation, spreads: list[float]) -> Outcome:
    extractor = load_model().extractor
    blocks = read_blocks([conversation.samples], extractor.front_end, extractor.detector)
    rows = [block.rows for block in blocks]
    truth = np.concatenate([conversation.truth[block.start : block.end] for block in blocks])

    def score(fit) -> Score:
        labels = np.repeat(speakers_of(rows, fit), [block.end - block.start for block in blocks])
        return Score(len(set(labels)), *purities(labels, truth))

    def known_and_best(fits) -> list[Score]:
        scores = [score(fit) for fit in fits]
        return [scores[-len(set(truth))], max(scores, key=lambda each: each.k)]

    likely = list(sweep(rows, most_likely))
    by_lambda = [score(max(likely, key=partial(bic, weight=weight))) for weight in LAMBDAS]
    sweeps = {spread: list(sweep(rows, partial(posterior, spread=spread))) for spread in spreads}
    chosen = {spread: max(fits, key=lambda fit: fit.objective) for spread, fits in sweeps.items()}
    table = [*known_and_best(likely), by_lambda[LAMBDAS.index(LAMBDA)]]
    table += [*known_and_best(sweeps[SPREAD]), score(chosen[SPREAD])]
    statistics = chosen[SPREAD].statistics
    sizes = np.column_stack([statistics.moments[..., 0, 0].sum(axis=1), gaussians_kept(statistics)])
    return Outcome(table, by_lambda, [score(fit) for fit in chosen.values()], sizes[sizes[:, 1] > 0])


def write(page: Page, short: dict[str, list[Outcome]], long: dict[str, list[Outcome]]) -> None:
    def table(title: str, groups: dict[str, list[Outcome]], field: str, names) -> None:
        means = np.hstack(
            [np.mean([getattr(each, field) for each in group], axis=0) for group in groups.values()]
        )
        header = ["", *(cell for name in groups for cell in (f"{name}: clusters", "acp", "asp", "K"))]
        page.table(title, header, ([name, *row] for name, row in zip(names, means.tolist(), strict=True)))

    table("Table 1: short conversations", short, "rows", ROWS)
    table("Table 2: long conversations", long, "rows", ROWS)
    table("The effect of b_0, on row (f)", short, "by_spread", [f"{spread:g}" for spread in SPREADS])
    with page.plot("Figures 1 and 2: the effect of lambda, on row (c)", "lambda", 2) as (quality, count):
        for name, group in (short | long).items():
            clusters, _, _, k = np.mean([each.by_lambda for each in group], axis=0).T
            style = "o-" if name in short else "s--"
            quality.plot(LAMBDAS, k, style, label=name + ", long" * (name in long))
            count.plot(LAMBDAS, clusters, style)
        quality.set(xlabel="lambda", ylabel="K")
        count.set(xlabel="lambda", ylabel="clusters")
        quality.legend(fontsize=8)
    with page.plot(
        "Figure 3: Gaussians kept against cluster size, in the long conversations", "gaussians"
    ) as (axes,):
        axes.scatter(*np.vstack([each.sizes for group in long.values() for each in group]).T)
        axes.set(xlabel="frames in the cluster", ylabel="Gaussians kept", xscale="log", ylim=(0, None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--conversations", type=int, default=20, help="of each short kind")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    with start_workers() as workers:
        corpus = read_corpus([args.speech], workers)
        short = {
            name: workers.map(
                name,
                partial(experiment, spreads=SPREADS),
                (make(corpus, rng) for _ in range(args.conversations)),
                args.conversations,
            )
            for name, make in (("4 speakers", conversations.even), ("7 speakers", conversations.uneven))
        }
        talks = [conversations.long(corpus, count, rng) for count in LONG_SPEAKERS]
        outcomes = workers.map("Long", partial(experiment, spreads=[SPREAD]), talks[::-1], len(talks))[::-1]
    minutes = ", ".join(f"{len(talk.truth) / 6000:.0f}" for talk in talks)
    page = Page(
        args.out,
        "valente-wellekens",
        "Valente and Wellekens, rerun",
        f"Written by `tools.papers.valente_wellekens`. Short: means over {args.conversations} "
        "conversations of 4 speakers "
        f"with 10 s each,\nand of 7 with 4 to 40 s. Long: one conversation each, of {minutes} minutes. "
        f"Lambda is {LAMBDA:g} and b_0 is {SPREAD:g} unless varied.",
    )
    write(
        page,
        short,
        {f"{count} speakers": [each] for count, each in zip(LONG_SPEAKERS, outcomes, strict=True)},
    )


if __name__ == "__main__":
    main()
