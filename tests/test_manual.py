"""The manual's examples work, and so does all that the first release's manual promised."""

import contextlib
import json
import pkgutil
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from streamclust import Stream
from streamclust.agent.messages import Control, SegmentMessage
from streamclust.cli.app import build_command
from streamclust.sources.sample import SAMPLE
from streamclust.stream.events import ClusteringEvent, LabelEvent, MatchEvent, TurnEvent
from tests.manual import examples, options, pages
from tests.synthetic import turn
from tools.write_schemas import schemas

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests" / "released" / "interface.json").read_text())


@pytest.mark.parametrize(
    "code", dict.fromkeys(examples(ROOT, "python") + RELEASED["python"]), ids=lambda code: code[-30:].strip()
)
def test_a_python_example_runs_and_leaves_two_speakers_or_more(code, monkeypatch, capsys):
    paths, stream = sorted(SAMPLE.glob("*.opus"))[:6], Stream("fire")
    for path in paths:
        stream.feed(path.read_bytes())
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["example", *map(str, paths)])
    # What the text around an example takes as given.
    given = {"Stream": Stream, "stream": stream, "model": None, "settings": None, "store": {}, "paths": paths}
    given["samples"] = np.concatenate([turn(0), np.zeros(8000, np.float32), turn(1)])
    with ThreadPoolExecutor(1) as given["executor"]:
        exec(code, given)
    printed = set(re.findall(r"\bS\d+\b", capsys.readouterr().out))
    assert len(printed if "print(" in code else given["stream"].speakers()) >= 2


def commands(shell_examples):
    lines = "".join(shell_examples).replace("\\\n", " ").splitlines()
    return [
        shlex.split(re.split(r" [>|] ", line)[0], comments=True)[1:]
        for line in lines
        if line.startswith("streamclust ")
    ]


@pytest.mark.parametrize(
    "words", commands(dict.fromkeys(examples(ROOT, "sh") + RELEASED["sh"])), ids=" ".join
)
def test_a_command_is_understood(words):
    command = build_command()
    while words[0] in getattr(command, "commands", {}):
        command, words = command.commands[words[0]], [*words[1:], "--help"]
    context = command.context_class(command)
    _, left_over, _ = command.make_parser(context).parse_args(words)
    assert left_over == []


def test_the_replay_of_the_sample_runs_as_written(cli):
    (words,) = {
        tuple(each) for each in commands(examples(ROOT, "sh")) if each[:2] == ["replay", "streamclust/sample"]
    }
    with contextlib.chdir(ROOT):
        outcome = cli(*words)
    assert (outcome.code, "True K" in outcome.out) == (0, True)


def test_the_json_examples_are_whole_messages():
    segment, label, turn, match, clustering = examples(ROOT, "json")
    assert json.loads(segment).keys() == SegmentMessage.model_fields.keys()
    for kind, text in (
        (LabelEvent, label),
        (TurnEvent, turn),
        (MatchEvent, match),
        (ClusteringEvent, clustering),
    ):
        assert json.loads(kind.model_validate_json(text).to_json()) == json.loads(text)
    (control,) = re.findall(r"/control -m '(.*)'", "".join(examples(ROOT, "sh")))
    assert Control.model_validate_json(control).action == "name"


@pytest.mark.parametrize("page", pages(ROOT), ids=lambda page: page.name)
def test_links_and_source_files_exist(page):
    text = page.read_text(encoding="utf-8")
    for file, _, anchor in (each.partition("#") for each in re.findall(r"\]\((?!http)([^)]+)\)", text)):
        target = page.parent / file if file else page
        assert target.exists()
        headings = (
            re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        )
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    for file in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert (ROOT / file).exists() or (ROOT / "streamclust" / file).exists()


def test_released_options_and_their_choices_remain():
    assert set(RELEASED["options"]) - set(options(build_command())) == set()


def test_released_names_and_import_paths_remain():
    for name in RELEASED["names"]:
        owner, _, member = name.rpartition(".")
        found = pkgutil.resolve_name(owner)
        assert hasattr(found, member) or member in getattr(found, "__annotations__", ()), name


def test_released_fields_of_messages_remain():
    for name, fields in RELEASED["fields"].items():
        assert set(fields) <= schemas()[name]["properties"].keys()
