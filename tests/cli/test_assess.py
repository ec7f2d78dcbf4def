"""Judging another diarizer's labels, and being judged against a reference."""

import json
import re

import numpy as np
import pytest
from scipy import signal

from streamclust import Segment, Stream, assess
from streamclust.audio.wav import wav_bytes
from streamclust.errors import InputError
from streamclust.offline.rttm import Span, error_rates, rttm_line
from tests.synthetic import conversation, turn
from tests.turns import write_session

TURNS = conversation(3, 6)
VOICES = [voice for voice, _ in TURNS]
LINES = [rttm_line("call", 5 * place, 5 * place + 4, f"é{voice}") for place, voice in enumerate(VOICES)]


@pytest.fixture
def call(tmp_path):
    path = tmp_path / "call.wav"
    path.write_bytes(wav_bytes(np.concatenate([np.pad(samples, (0, 8000)) for _, samples in TURNS])))
    return path


def rttm(call, text, encoding="utf-8"):
    (path := call.with_suffix(".rttm")).write_bytes(text.encode(encoding))
    return path


def judged(labels):
    return assess(zip((samples for _, samples in TURNS), labels, strict=True))


def test_right_labels_are_told_from_mixed_and_split_ones():
    right, mixed = judged(VOICES), judged([min(voice, 1) for voice in VOICES])
    split = judged([(voice, place // 6) for place, voice in enumerate(VOICES)])
    assert right.quality.usable and not mixed.quality.usable and not split.quality.usable
    assert mixed.quality.acp < mixed.quality.asp and split.quality.asp < split.quality.acp
    assert [(each.speaker, each.segments, each.usable) for each in mixed.speakers] == [
        ("0", 6, True),
        ("1", 12, False),
    ]


@pytest.mark.parametrize(
    ("labelled", "cause"),
    [
        ([(b"text", "a")], "segment '0': not audio"),
        ([(turn(0), None)], "has no label"),
        ([(Segment(turn(0), "x"), "a"), (Segment(turn(1), "x"), "b")], "'x' is there twice"),
    ],
)
def test_bad_segments_are_named(labelled, cause):
    with pytest.raises(InputError, match=cause):
        assess(labelled)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\ufeff" + "\r\n".join([*reversed(LINES), ""]).replace(" ", "\t"),
        "\n".join(
            [";; a comment", rttm_line("other", 0, 999, "x"), *(line.removesuffix(" <NA>") for line in LINES)]
        ),
    ],
    ids=["clean", "saved on Windows, unsorted", "of two recordings"],
)
def test_a_recording_is_assessed_by_its_rttm(cli, call, text):
    event = json.loads(cli("assess", call, rttm(call, text), "--json").out)
    assert event["labels"] == {str(place + 1): f"é{voice}" for place, voice in enumerate(VOICES)}
    assert event["quality"]["usable"] and [each["seconds"] for each in event["speakers"]] == [24] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,speaker\n0,4,a", "no SPEAKER lines"),
        (LINES[0].replace(" ", ","), "line 1"),
        (LINES[0].replace("4.000", "4,000"), "line 1"),
        (LINES[0].replace("4.000", "nan"), "line 1"),
        (LINES[0].replace("é0", "Engine 4"), "without spaces"),
        (rttm_line("call", 80, 4000, "a"), "the audio ends at 90.0 s"),
        (rttm_line("a", 0, 4, "a") + "\n" + rttm_line("b", 0, 4, "a"), "none is called 'call'"),
    ],
)
def test_a_bad_rttm_is_refused_with_its_cause(cli, call, text, cause):
    outcome = cli("assess", call, rttm(call, text))
    assert (outcome.code, outcome.out) == (1, "") and cause in outcome.err


def test_a_session_is_assessed_by_any_column(cli, tmp_path):
    session = write_session(tmp_path / "session", TURNS)
    head, *rows = (session / "session.csv").read_text().splitlines()
    (session / "session.csv").write_text("\n".join([f"{head},Their Label", *(f"{row},all" for row in rows)]))
    assert re.search(r"3 speakers by given\nUsable", cli("assess", session).out)
    assert re.search(r"1 speaker by given\nNot usable", cli("assess", session, "--column", "their label").out)
    assert "fill in a column 'none'" in cli("assess", session, "--column", "none").err


def test_der_counts_what_is_missed_added_and_confused_outside_the_collar():
    rates = error_rates(
        [Span(0, 10.5, "a"), Span(20, 30.5, "b")],
        [Span(0, 8.25, "x"), Span(12, 13, "x"), Span(20, 24.25, "x"), Span(24.25, 30.5, "y")],
    )
    assert rates == pytest.approx(
        {"DER": 0.35, "missed detection": 0.1, "false alarm": 0.05, "confusion": 0.2}
    )


def test_diarize_gives_der_against_a_reference(cli, call):
    def confusion(lines):
        outcome = cli("diarize", call, "--reference", rttm(call, "\n".join(lines)))
        return float(re.search(r"DER [\d.]+%, .* confusion ([\d.]+)%", outcome.err)[1])

    assert confusion(LINES) < 10 and confusion([re.sub(r"é\d", "one", line) for line in LINES]) > 50


@pytest.mark.parametrize("rate", [16000, 44100])
def test_an_array_is_heard_at_its_own_rate(rate):
    stream, fast = Stream(), signal.resample_poly(turn(0), rate, 8000)
    assert stream.add(Segment(turn(0), "slow")).duration == 4
    label = stream.add(Segment(fast, sample_rate=rate))
    assert (label.duration, label.duplicate_of) == (pytest.approx(4, abs=0.001), "slow")
    assert "sample rate, 16 Hz" in stream.add(Segment(turn(1)[:99], sample_rate=16)).reason
