import numpy as np
import pytest

from streamclust.audio.features import HOP
from streamclust.training.channel import Radio, hop_power
from streamclust.training.codecs import CODECS, available_codecs
from streamclust.training.simulation import cut_pieces
from tests.programs import ffmpeg
from tests.synthetic import turn


def test_any_radio_gives_sound_in_range_and_marks_where_the_speaker_is():
    rng = np.random.default_rng(0)
    for _ in range(60):
        heard = Radio.draw(rng, harshness=rng.random()).transmit(turn(0, 1, 2), rng, crowd=turn(1))
        assert 0.05 < np.abs(heard.samples).max() < 1
        assert len(heard.samples) == HOP * len(heard.speech)
        assert 40 < heard.speech.sum() < 260


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: f"{codec.encoder} {codec.options}")
def test_a_codec_returns_each_clip_in_step_with_its_original(codec):
    ffmpeg()
    if codec not in available_codecs():
        pytest.skip(f"this ffmpeg lacks {codec.encoder}")
    clips = [turn(voice, 0, 3) for voice in (0, 1)]
    for before, after in zip(clips, codec.transcode(clips), strict=True):
        sent, received = (np.abs(hop_power(each)) ** 0.5 for each in (before, after))
        fits = {lag: np.corrcoef(sent, np.roll(received, lag))[0, 1] for lag in range(-20, 21)}
        assert abs(max(fits, key=fits.get)) <= 1
        assert fits[0] > 0.7


def test_pieces_never_share_audio():
    joined = np.concatenate(cut_pieces([np.arange(200_000)], 99, np.random.default_rng(0)))
    assert len(np.unique(joined)) == len(joined) > 190_000
