"""Real traffic, whose truth is the radio id. Only the tempering of `confidence` was fitted to it."""

import functools
import json
from dataclasses import replace

import numpy as np
import pytest

from streamclust import Stream, load_model
from streamclust.audio.limits import SAMPLE_RATE
from streamclust.sources.session import read_session
from streamclust.stream.frontend import embed_segments
from tests.speech import shared_path
from tools.yardstick.score import summarise

SESSIONS = ["bart0", "bart1", "howard1", "howard3"]


@functools.cache
def heard(name):
    segments = [item.segment for item in read_session(shared_path(f"radio/realid-{name}"))]
    return embed_segments(load_model().extractor, segments)


def run(name, radio_of, embedded=None):
    stream, events = Stream(), []
    for each in embedded or heard(name):
        events += stream.feed(each._replace(segment=replace(each.segment, radio_id=radio_of(each.segment))))
    events += [stream.recluster()] if events[-1].type == "label" else []
    truth = json.loads(shared_path(f"radio/real-{name}.truth.json").read_text())
    return [event.model_dump() for event in events], truth


def figures(radio_of):
    return summarise([run(name, radio_of) for name in SESSIONS])


@pytest.fixture(scope="module")
def without_ids():
    return figures(lambda segment: None)


def test_voices_and_turn_taking_alone_give_good_labels_and_a_bound_that_holds(without_ids):
    assert without_ids["K"] >= 0.78
    assert without_ids["low_holds"] >= 0.85


@pytest.mark.parametrize(
    ("figure", "least", "most"),
    [("rmse", 0, 9), ("spk_pure", 0.93, 1), ("spk_cover", 0.35, 1), ("sure_right", 0.92, 1)],
)
def test_without_ids_the_estimates_are_as_true_as_with_them(without_ids, figure, least, most):
    assert least <= without_ids[figure] <= most


def test_unreliable_radio_ids_raise_k():
    found = figures(lambda segment: segment.radio_id)
    assert found["K"] >= 0.86
    assert found["rmse"] <= 9
    assert found["gate_right"] >= 0.9
    assert found["sure_right"] >= 0.92
    assert found["low_holds"] >= 0.85
    assert found["spk_pure"] >= 0.93 and found["spk_cover"] >= 0.35


@pytest.mark.parametrize("radios", [1, 20, 10_000])
def test_useless_radio_ids_do_no_harm(without_ids, radios):
    rng = np.random.default_rng(0)
    assert figures(lambda segment: str(rng.integers(radios)))["K"] >= without_ids["K"] - 0.02


@pytest.mark.parametrize("name", ["howard1", "howard3"])
def test_the_dispatcher_is_usable_and_every_other_verdict_has_its_reason(name):
    speakers = run(name, lambda segment: None)[0][-1]["speakers"]
    assert max(speakers, key=lambda speaker: speaker["segments"])["usable"]
    assert all(speaker["usable"] != bool(speaker["reason"]) for speaker in speakers)


def test_a_squelch_tone_on_half_the_turns_changes_nothing():
    def with_tone(segment):
        samples = segment.samples()
        tone = np.sin(2 * np.pi * 127.3 * np.arange(len(samples)) / SAMPLE_RATE) * 2**0.5
        return replace(segment, audio=(samples + 0.1 * samples.std() * tone).astype(np.float32))

    halved = (
        np.random.default_rng(0).random(len(segments := [each.segment for each in heard("howard1")])) < 0.5
    )
    toned = embed_segments(
        load_model().extractor, [with_tone(s) if on else s for s, on in zip(segments, halved, strict=True)]
    )
    before, after = (summarise([run("howard1", lambda segment: None, each)])["K"] for each in (None, toned))
    assert after >= before - 0.02
