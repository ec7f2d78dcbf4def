"""Figures and exports from events written out here, so that the right answers are known."""

import csv

import pytest

from streamclust.cli.summary import against_truth, print_estimate, print_summary
from streamclust.cli.terminal import plain_console
from streamclust.offline.exports import write_csv, write_rttm
from streamclust.stream.events import ClusteringEvent, LabelEvent, Quality, Speaker
from streamclust.stream.transcript import Transcript


def label(id, speaker="S1", **fields):
    return LabelEvent(
        **{"stream": "s", "id": id, "status": "labelled", "speaker": speaker, "duration": 2, **fields}
    )


def clustering(labels, k=0.9, k_low=0.8, usable=True):
    quality = Quality(k=k, acp=k, asp=k, k_low=k_low, usable=usable, reason=None if usable else "too few")
    speakers = [
        Speaker(speaker=id, name=None, segments=1, seconds=1, purity=1, usable=id == "S1")
        for id in sorted(set(labels.values()))
    ]
    fields = {"quality": quality, "speakers": speakers, "labels": labels, "changed": {}, "retired": {}}
    return ClusteringEvent(stream="s", revision=1, method="vq", **fields)


def test_a_turn_that_has_left_the_window_follows_a_merge_and_outlives_its_voice():
    transcript = Transcript()
    for event in label("a", "S2"), label("b", "S3"), label("c", "S1"):
        transcript.take(event)
    transcript.take(clustering({"c": "S1"}).model_copy(update={"retired": {"S2": "S1", "S3": None}}))
    assert [turn.speaker for turn in transcript.turns] == ["S1", "S3", "S1"]


def test_the_lower_bound_is_never_rounded_up_to_the_gate(capsys):
    print_estimate(plain_console(), clustering({"a": "S1"}, k_low=0.7996, usable=False))
    assert "(very likely 0.79 or more), 1 speaker by" in capsys.readouterr().out


def test_the_gate_is_scored_against_the_truth():
    transcript, ids = Transcript(), [str(number) for number in range(20)]
    for id in ids:
        transcript.take(label(id), "ann" if int(id) < 10 else "bob")
    right = {id: "S1" if int(id) < 10 else "S2" for id in ids}
    transcript.take(clustering({"0": "S1"}, usable=False))  # too small to count
    transcript.take(clustering(right, k=1))
    transcript.take(clustering(right, k=1, usable=False))
    transcript.take(clustering(dict.fromkeys(ids, "S1"), k=0.88))  # true K is sqrt(0.5)
    assert [line.strip() for line in against_truth(transcript, min_k=0.8)] == [
        "True K 0.71 against estimated 0.88, 2 true speakers",
        "Estimate: off by 0.10 (RMS); its lower bound held in 2 of 3 clusterings",
        "Gate: 1 of 2 usable clusterings had a true K of 0.8 or more",
        "1 of 2 with a true K of 0.9 or more were called usable",
        "Usable speakers: hold 20 of 20 turns, 10 of them from their main voice",
    ]


@pytest.mark.parametrize(("truth", "expected"), [(None, None), ("ann", "on the 1 of 2 turns")])
def test_turns_without_a_truth_are_not_scored(truth, expected):
    transcript = Transcript()
    transcript.take(label("a"), truth)
    transcript.take(label("b"))
    transcript.take(clustering({"a": "S1", "b": "S1"}))
    lines = list(against_truth(transcript, 0.8))
    assert expected in lines[0] if expected else not lines


def test_users_text_is_shown_as_it_is(capsys):
    transcript = Transcript()
    transcript.take(label("a"), "[/b]:fire:\x1b[2J")
    transcript.take(clustering({"a": "S1"}, usable=False))
    print_summary(plain_console(), "[red]x", transcript, 0.8)
    out = capsys.readouterr().out
    assert "Stream [red]x: 1 labelled" in out
    assert "[/b]:fire:\\x1b[2J (1)" in out
    assert "Not usable: too few" in out


@pytest.fixture
def corrected():
    transcript = Transcript()
    for event in (
        label("a", "S1", time=100),
        label("=b", "S2", time=105.5),
        label("=b", "S2", time=105.5),
        label("copy", "S2", time=106, status="duplicate", duplicate_of="=b"),
        label("hiss", None, time=110, status="no_speech", reason="only noise"),
        label("c", "S3"),
        clustering({"=b": "S1", "c": "S3"}),  # "a" has left the window
    ):
        transcript.take(event)
    return transcript


def test_rttm_holds_each_labelled_turn_once_under_its_final_speaker(tmp_path, corrected):
    write_rttm(tmp_path / "out.rttm", {"fire east": corrected})
    assert (tmp_path / "out.rttm").read_text().splitlines() == [
        "SPEAKER fire%20east 1 0.000 2.000 <NA> <NA> S1 <NA> <NA>",
        "SPEAKER fire%20east 1 5.500 2.000 <NA> <NA> S1 <NA> <NA>",
        "SPEAKER fire%20east 1 12.000 2.000 <NA> <NA> S3 <NA> <NA>",
    ]


def test_csv_holds_every_segment_and_no_formula(tmp_path, corrected):
    write_csv(tmp_path / "out.csv", {"s": corrected})
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [
        (row["id"], row["first_speaker"], row["speaker"], row["usable"], row["reason"]) for row in rows
    ] == [
        ("a", "S1", "S1", "true", ""),
        ("'=b", "S2", "S1", "true", ""),
        ("copy", "S2", "S1", "true", ""),
        ("hiss", "", "", "", "only noise"),
        ("c", "S3", "S3", "false", ""),
    ]
