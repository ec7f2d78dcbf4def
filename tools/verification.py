"""Measure how well people who were enrolled from clean speech are verified on P25 dispatch traffic.

    python -m tools.verification SPEECH_DIR P25_DIR WORK_DIR

The speakers are split in two, as in tools/cross_validate.py. For each half, all classifiers are fitted to
the other half. Sessions are made from each speaker's longest P25 recording, and people are enrolled from
the clean speech of another one.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from streamclust import People, Stream, StreamSettings, load_model
from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.model import Model
from streamclust.sources.session import read_session
from streamclust.stream.frontend import embed_segments
from tools.cross_validate import folds
from tools.yardstick import duty, render

SEEDS = range(6)
ENROLLED = 10  # people in a session's list, or all who can be for the error rates
FALSE_SHARE = 0.01


def voiceprints(model: Model, clean: Path, p25: Path, speakers: list[str]) -> dict[str, Voiceprint]:
    found = {}
    for name in speakers:
        on_air = max((p25 / name).iterdir(), key=lambda path: path.stat().st_size).name
        if others := [path for path in sorted((clean / name).iterdir()) if path.name != on_air]:
            people = People(model)
            people.enrol(name, [others[0].read_bytes()])
            found[name] = people.watchlist.voiceprints[name]
    return found


def play(model: Model, session: Path, known: dict[str, Voiceprint], counts: Counter, scores: dict) -> None:
    """Half the session's voices are on a list, which others make up to its length."""
    truth = json.loads(session.with_suffix(".truth.json").read_text())
    present = [name for name in dict.fromkeys(truth.values()) if name in known]
    listed, people = (
        [*present[::2], *(name for name in known if name not in present)][:ENROLLED],
        People(model),
    )
    for name in listed:
        people.add(name, known[name])
    stream = Stream(people=people, settings=StreamSettings())
    for embedded in embed_segments(model.extractor, [item.segment for item in read_session(session)]):
        stream.feed(embedded)
    result = stream.plan().run()
    clustering, score = stream.apply(result), model.backend.scores(result.assigner.adaptation)
    for speaker in clustering.speakers:
        heard = Counter(truth[id] for id, label in clustering.labels.items() if label == speaker.speaker)
        ((voice, _),) = heard.most_common(1)
        for name, value in zip(
            known, score([stream.voiceprint(speaker.speaker)], [*known.values()])[0], strict=True
        ):
            for gate in ["every speaker"] + ["usable speakers"] * speaker.usable:
                scores[gate, name == voice].append(value)
        if speaker.usable:
            counts["enrolled" if voice in listed else "strangers"] += 1
            counts["verified"] += speaker.name == voice
            counts["named strangers"] += bool(speaker.name) and voice not in listed
            counts["false"] += speaker.name not in (None, voice)
            counts["false trials"] += len(listed) - (voice in listed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("speech", "p25", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    counts, scores, radio = Counter(), defaultdict(list), render.load_speakers(args.p25)
    for folder, tested in folds(args.speech, args.p25, args.work):
        model = load_model(folder)
        known = voiceprints(model, args.speech, args.p25, tested.speakers)
        duty.UNIT_COUNTS = [count for count in duty.UNIT_COUNTS if count + 2 < len(tested.speakers)]
        for seed in SEEDS:
            out = args.work / f"{folder.name}-sessions-{seed}"
            duty.render({name: radio[name][:1] for name in tested.speakers}, out, seed, as_is=True)
            for count in duty.UNIT_COUNTS:
                play(model, out / f"duty-{count:02d}", known, counts, scores)
    print("With default settings:", dict(counts))
    for gate in ("usable speakers", "every speaker"):
        targets, impostors = (np.array(scores[gate, same]) for same in (True, False))
        found = np.mean(targets > np.quantile(impostors, 1 - FALSE_SHARE))
        equal = min(max(np.mean(targets < bar), np.mean(impostors >= bar)) for bar in targets)
        print(f"{gate} ({len(targets)}): {found:.1%} at {FALSE_SHARE:.0%} false; equal error {equal:.1%}")


if __name__ == "__main__":
    main()
