"""The recipe that puts names on a transcript."""

import json
import subprocess
import sys

import numpy as np
import pytest

from service import name_transcript
from streamclust.audio.wav import wav_bytes
from tests.sources.recorders import message, metadata, write_call
from tests.synthetic import conversation


@pytest.mark.parametrize("source", ["--watch", "--trunk-recorder"])
def test_each_line_gets_the_speaker_who_has_most_of_its_time(
    cli, broker, subscriber, serve, tmp_path, source
):
    said = wav_bytes(np.concatenate([samples for _, samples in conversation(voices=2, turns_each=6)]))
    (tmp_path / "calls").mkdir()
    serve(source, tmp_path / "calls" if source == "--watch" else "tr")
    call = write_call(tmp_path / "calls", described := metadata(range(0, 48, 4), [7001, 7002] * 6), said)
    subscriber.publish("tr/audio", message(described, said))
    subscriber.wait("/turn", 12)
    assert subscriber.ask("county-101", action="name", speaker="S1", name="Desk")["ok"]
    turns = cli("history", "--json", "--broker", broker.url).out
    spans = [(0.2, 4.4, " Engine 4?"), (3.9, 7.5, " Go ahead."), (60, 61, " Thanks for watching.")]
    segments = [dict(zip(("start", "end", "text"), span, strict=True)) for span in spans]
    (transcript := tmp_path / f"{call.stem}.json").write_text(json.dumps({"segments": segments}))
    command = [sys.executable, name_transcript.__file__, transcript]
    printed = subprocess.run(command, input=turns, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["Desk: Engine 4?", "S2: Go ahead.", "?: Thanks for watching."]
