import re

import numpy as np
import pytest
import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

from streamclust.audio.wav import wav_bytes
from tests import synthetic
from tests.sources.recorders import ffmpeg
from tests.speech import conversation, turn


def record(path, turns, pause):
    """Write the turns as one file, and return who speaks when."""
    truth, parts = Annotation(), []
    for voice, samples in turns:
        start = sum(map(len, parts)) / 8000
        truth[Segment(start, start + len(samples) / 8000)] = voice
        parts += [samples, np.zeros(int(8000 * pause))]
    soundfile.write(path, np.concatenate(parts), 8000)
    return truth


def error_rate(truth, rttm, tmp_path):
    (tmp_path / "out.rttm").write_text(rttm)
    (found,) = load_rttm(tmp_path / "out.rttm").values()
    return DiarizationErrorRate(collar=0.5)(truth, found, uem=Timeline([truth.get_timeline().extent()]))


def test_a_scanner_archive_gives_rttm_that_pyannote_reads_and_an_estimate(cli, tmp_path):
    truth = record(tmp_path / "night shift.flac", conversation(3, 6), pause=1.5)
    outcome = cli("diarize", tmp_path / "night shift.flac")
    assert outcome.code == 0
    assert error_rate(truth, outcome.out, tmp_path) < 0.1
    assert outcome.out.split()[1] == "night%20shift"
    assert re.search(r"Estimated K (0\.9|1\.00)", outcome.err) and "3 speakers" in outcome.err


@pytest.mark.parametrize("method", ["auto", "vb-gmm", "bic-gmm"])
def test_speakers_who_follow_each_other_with_no_pause_are_told_apart(cli, tmp_path, method):
    truth = record(tmp_path / "call.wav", conversation(4, 1, seconds=10), pause=0)
    outcome = cli("diarize", tmp_path / "call.wav", "--method", method)
    assert error_rate(truth, outcome.out, tmp_path) < 0.15


@pytest.mark.parametrize("method", ["auto", "vb-gmm", "bic-gmm"])
def test_one_short_turn_is_one_speaker(cli, tmp_path, method):
    (tmp_path / "word.wav").write_bytes(wav_bytes(turn(1, 1, 0.9)))
    (line,) = cli("diarize", tmp_path / "word.wav", "--method", method).out.splitlines()
    assert line.split()[7] == "S1"


def test_a_recording_may_be_longer_than_a_message(cli, tmp_path):
    truth = record(tmp_path / "quiet.flac", [(0, turn(0)), (1, turn(1))], pause=305)
    assert error_rate(truth, cli("diarize", tmp_path / "quiet.flac").out, tmp_path) < 0.15


@pytest.mark.parametrize("method", ["auto", "vb-gmm"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not audio"),
        (b"notes", "not audio"),
        (wav_bytes(np.zeros(0)), "no speech"),
        (wav_bytes(np.zeros(24000)), "no speech"),
    ],
    ids=["absent", "empty", "text", "no samples", "silence"],
)
def test_bad_input_gets_one_line_naming_the_file_and_the_cause(cli, tmp_path, method, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    outcome = cli("diarize", tmp_path / "bad.wav", "--method", method)
    (line,) = outcome.err.splitlines()
    assert (outcome.code, outcome.out) == (1, "")
    assert "bad.wav" in line and cause in line


def test_damage_is_told_of(cli, tmp_path):
    path = tmp_path / "a.mp3"
    whole = ffmpeg(np.concatenate([synthetic.turn(voice) for voice in range(5)]), "-b:a", "16k", to=path)
    assert "missing" not in cli("diarize", path).err
    path.write_bytes(whole[:16_500] + bytes(8000) + whole[24_500:])
    told = cli("diarize", path).err
    assert re.search(r"missing in 1 place, from 8 s on: 4\.\d s .* estimates", told)
    assert "Not usable: the file is damaged, so times from 8 s on may be off" in told
