import numpy as np

from streamclust import load_model
from streamclust.audio.features import analyse, without_offset
from streamclust.mixture.blocks import read_blocks
from tests.synthetic import turn


def blocks_of(chunks):
    extractor = load_model().extractor
    return read_blocks(chunks, extractor.front_end, extractor.detector)


def test_blocks_hold_about_100_frames_and_none_spans_a_pause():
    blocks = blocks_of([turn(0, 0, 8), np.zeros(16000, np.float32), turn(1, 0, 8)])
    assert all(80 <= len(block.rows) <= 120 for block in blocks)
    assert not any(block.start < 990 and block.end > 810 for block in blocks)


def test_a_long_recording_has_the_frames_that_it_would_have_if_analysed_whole():
    samples, extractor = turn(0, 0, 70), load_model().extractor
    speech = extractor.detector.detect(analyse(without_offset(samples), extractor.front_end))
    blocks = blocks_of(np.array_split(samples, 37))
    assert [len(block.rows) for block in blocks] == [
        speech[block.start : block.end].sum() for block in blocks
    ]
    assert sum(len(block.rows) for block in blocks) == speech.sum()
