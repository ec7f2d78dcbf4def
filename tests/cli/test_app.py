import subprocess
import sys


def test_help_lists_the_commands_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "streamclust", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    listed = {line.split()[0] for line in result.stdout.split("Commands:")[1].strip().splitlines()}
    assert listed == {"demo", "serve", "replay", "send", "mic", "diarize", "speakers", "train"}
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "av", "paho", "sounddevice"}


def test_an_error_is_one_line_that_cannot_act_on_the_terminal(cli):
    outcome = cli("replay", "no\nsuch\x1b[2J")
    assert (outcome.code, outcome.out) == (1, "")
    assert outcome.err == "streamclust: no\\nsuch\\x1b[2J: no such file or folder\n"
