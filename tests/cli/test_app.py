import re
import subprocess
import sys
import tomllib
from pathlib import Path


def test_help_lists_the_commands_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "streamclust", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    listed = {line.split()[0] for line in result.stdout.split("Commands:")[1].strip().splitlines()}
    assert listed == {
        "demo",
        "serve",
        "replay",
        "send",
        "mic",
        "diarize",
        "assess",
        "speakers",
        "train",
        "people",
        "history",
        "streams",
        "backup",
        "restore",
    }
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "av", "paho", "sounddevice"}


def test_an_error_is_one_line_that_cannot_act_on_the_terminal(cli):
    outcome = cli("replay", "no\nsuch\x1b[2J")
    assert (outcome.code, outcome.out) == (1, "")
    assert outcome.err == "streamclust: no\\nsuch\\x1b[2J: no such file or folder\n"


def test_a_missing_argument_is_named(cli):
    outcome = cli("replay")
    assert (outcome.code, "Missing argument" in outcome.err) == (2, True)


def test_version_is_the_projects(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert cli("--version").out == f"streamclust {project['version']}\n"


def test_serves_help_has_its_options_in_groups(cli):
    _, *parts = re.split(r"^(\w[\w ]+):$", cli("serve", "--help").out, flags=re.MULTILINE)
    groups = {
        title: re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)
        for title, text in zip(parts[::2], parts[1::2], strict=True)
    }
    assert "--ca-file" in groups["The broker"]
    assert groups["Other options"] == ["--log-format", "--log-level", "--config", "--help"]


def test_train_without_its_extra_names_the_extra(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    outcome = cli("train", tmp_path, "--out", tmp_path / "model")
    assert (outcome.code, "the 'train' extra" in outcome.err) == (1, True)
