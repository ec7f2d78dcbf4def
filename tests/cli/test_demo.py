import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from rich.console import Console

from streamclust import Stream
from streamclust.cli.commentary import Commentary
from streamclust.cli.demo import SAMPLE
from streamclust.dashboard.settings import DEFAULT_ADDRESS
from streamclust.sources.session import read_session
from tools.mosquitto import PATIENCE

DEMO = [sys.executable, "-m", "streamclust", "demo"]


def test_the_sample_is_small_and_has_its_truth():
    assert sum(path.stat().st_size for path in SAMPLE.iterdir()) <= 1_500_000
    assert len({item.speaker for item in read_session(SAMPLE)}) == 7


def test_it_says_why_a_clustering_is_not_usable(capsys):
    # Not through the daemon, whose first clustering may come when there is speech enough.
    commentary, first = Commentary(Console(width=200)), next(iter(read_session(SAMPLE)))
    stream = Stream()
    commentary.turn(stream.add(first.segment), first.speaker, "")
    commentary.other(stream.recluster())
    assert "not usable: too little speech" in capsys.readouterr().out


def test_it_labels_the_sample_ends_by_itself_and_leaves_nothing(tmp_path):
    env = os.environ | {"HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    del env["STREAMCLUST_HTTP"]
    result = subprocess.run(DEMO, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.findall(r"^(\d{3}) +S\d+ ", result.stdout, re.MULTILINE) == [f"{n:03d}" for n in range(1, 101)]
    assert "mqtt://127.0.0.1:" in result.stdout
    assert re.search(r"http://(127\.0\.0\.1:\d+)/", result.stdout)[1] != DEFAULT_ADDRESS
    assert "synthetic" in result.stdout
    assert re.search(r"estimated K \d\.\d\d, true K \d\.\d\d", result.stdout)
    assert not re.search(r"not usable$", result.stdout, re.MULTILINE)
    assert float(re.search(r"True K (\S+) against", result.stdout)[1]) >= 0.8
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("cue", "code"), [(b"re-clustered", 130), (b"--broker", 0)], ids=["midway", "at the end"]
)
def test_on_a_terminal_it_runs_until_interrupted(cue, code):
    ours, theirs = pty.openpty()
    speed = "12" if code else "0"
    with subprocess.Popen([*DEMO, "--speed", speed], stdout=theirs, stderr=subprocess.PIPE) as demo:
        os.close(theirs)
        try:
            shown = b""
            while cue not in shown:
                shown += (more := os.read(ours, 4096))
                assert more
            demo.send_signal(signal.SIGINT)
            assert (demo.communicate(timeout=PATIENCE)[1].strip(), demo.returncode) == (b"", code)
        finally:
            demo.kill()
            os.close(ours)


def test_without_its_extra_it_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "amqtt.broker", None)
    outcome = cli("demo")
    assert outcome.code == 1
    assert "the 'demo' extra" in outcome.err
