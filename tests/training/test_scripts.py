import numpy as np
import pytest

from streamclust.quality.purity import purities
from streamclust.training.embedded import EmbeddedTraffic
from streamclust.training.scripts import draw_script
from streamclust.training.simulation import Voice
from tests.windows import voiceprint


@pytest.fixture(scope="module")
def scripts():
    said = [(voice, number) for voice in range(10) for number in range(40 if voice < 2 else 8)]
    voices = [Voice(str(voice)) for voice, _ in said]
    traffic = EmbeddedTraffic([voiceprint(*each, 1.0 + each[1] % 2) for each in said], voices, [])
    rng = np.random.default_rng(0)
    return [script for _ in range(200) if len((script := draw_script(traffic, rng)).turns) >= 20]


def test_times_rise_or_are_absent_and_voiceprints_stay_finite(scripts):
    times = [[turn.time for turn in script.turns] for script in scripts]
    timed = [each for each in times if set(each) != {None}]
    assert 0 < len(timed) < len(times)
    assert all(np.all(np.diff(each) > 0) for each in timed)
    assert all(np.isfinite(turn.voiceprint.vector).all() for script in scripts for turn in script.turns)


def test_radio_ids_run_from_absent_and_useless_to_all_but_perfect(scripts):
    ids = [[turn.radio_id for turn in script.turns] for script in scripts]
    worth = [purities(each, script.voices).k for each, script in zip(ids, scripts, strict=True) if any(each)]
    assert len(worth) < 0.8 * len(scripts)
    assert min(worth) < 0.35
    assert max(worth) > 0.95
