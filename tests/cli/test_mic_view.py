import io

import numpy as np
import pytest
from rich.console import Console

from streamclust.cli.live.conversation import Conversation
from streamclust.cli.live.lines import Lines
from streamclust.cli.live.meter import Meter
from streamclust.cli.live.view import View
from streamclust.model.folder import load_model
from streamclust.quality.result import OUT_OF_DOMAIN
from streamclust.sources.live.cutter import TurnCutter
from streamclust.stream.events import ClusteringEvent, LabelEvent, Quality, Speaker


def label(number, speaker):
    facts = {"duration": 3.0, "confidence": 0.9, "meta": {"start": 5.0 * number}}
    return LabelEvent(stream="s", id=str(number), status="labelled", speaker=speaker, **facts)


def clustering(labels, name=None, reason=None):
    return ClusteringEvent(
        stream="s",
        revision=1,
        method="vb",
        quality=Quality(k=0.91, acp=0.9, asp=0.9, k_low=0.84, usable=not reason, reason=reason),
        speakers=[Speaker(speaker="S1", name=name, segments=2, seconds=6, purity=1, usable=True)],
        labels=labels,
        changed=labels,
        retired={},
    )


def screen(events, width=80, height=24, title="desk"):
    conversation = Conversation("s", TurnCutter(load_model()), None, None, None)
    for event in events:
        conversation.transcript.take(event)
    console = Console(file=io.StringIO(), width=width, height=height, color_system=None)
    console.print(View(conversation, title))
    return console.file.getvalue()


def test_a_correction_shows_beside_its_turn():
    shown = screen([label(0, "S1"), label(1, "S2"), clustering({"0": "S1", "1": "S1"})])
    (line,) = (line for line in shown.splitlines() if "0:05" in line)
    assert "0:05 S1" in line
    assert "was S2" in line
    assert "Estimated K 0.91, very likely 0.84 or more" in shown
    assert "Usable" in shown


@pytest.mark.parametrize(("width", "height"), [(80, 24), (44, 14), (160, 50)])
def test_the_latest_turn_and_the_verdict_stay_in_sight(width, height):
    events = [label(number, f"S{number + 1}") for number in range(60)]
    shown = screen([*events, clustering({"0": "S1"}, reason="too little speech")], width, height)
    assert len(shown.splitlines()) == height
    assert "4:55 S60" in shown
    assert "Needs more turns: too little speech" in shown


def test_audio_out_of_domain_is_not_told_to_talk_more():
    assert "Not usable: the audio is unlike" in screen([clustering({"0": "S1"}, reason=OUT_OF_DOMAIN)])


def test_names_stay_text():
    shown = screen([label(0, "S1"), clustering({"0": "S1"}, name="[red]\x1b")], title="[/b]\x1b[2J")
    assert "\x1b" not in shown
    assert "[red]\\x1b" in shown
    assert "[/b]\\x1b[2J" in shown


def test_without_a_screen_each_correction_is_one_line(capsys):
    lines = Lines()
    for event in label(1, "S2"), clustering({"1": "S1", "other": "S3"}), clustering({"1": "S1"}):
        lines(event)
    printed = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert printed == ["0:05   3.0 s  S2  0.90", "corrected: the turn at 0:05 is S1, not S2"]


def test_the_meter_gives_the_level_and_notices_clipping_and_muting():
    meter, tone = Meter(), np.sin(np.arange(8000))
    meter.feed(tone / 10)
    assert (round(meter.level_db), meter.advice) == (-20, None)
    meter.feed(np.clip(3 * tone, -1, 1))
    assert "clipping" in meter.advice
    meter.feed(np.zeros(10 * 8000))
    assert meter.advice is None
    meter.feed(np.zeros(30 * 8000))
    assert "only silence" in meter.advice
    assert not meter.only_silence
