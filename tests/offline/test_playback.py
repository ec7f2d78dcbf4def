import numpy as np

from streamclust import Arrival, People, Segment, Stream, StreamSettings
from streamclust.offline.playback import play
from streamclust.stream.events import rejected
from tests.sources.recorders import ffmpeg
from tests.synthetic import conversation


def test_hearing_in_batches_changes_no_event_and_no_voiceprint():
    segments = [Segment(samples) for _, samples in conversation(voices=4, turns_each=10, seconds=2)]
    segments[5:5] = Segment(b"junk"), Segment(np.zeros(8000)), segments[0]
    alone = Stream()
    expected = [event for segment in segments for event in alone.feed(segment)]

    unread, streams = rejected("other", "1", "unreadable"), {}
    items = [unread, *(Arrival(alone.name, segment) for segment in segments)]
    played = [event for event, _ in play(items, People(), StreamSettings(), streams)]

    assert played[: len(expected) + 1] == [unread, *expected]
    for batched, single in zip(streams[alone.name].window(), alone.window(), strict=True):
        assert np.array_equal(batched.voiceprint.vector, single.voiceprint.vector)


def test_small_files_of_long_sound_are_not_held_all_at_once():
    flac = ffmpeg(np.zeros(300 * 8000), "-f", "flac")
    waiting = iter([Arrival("a", Segment(flac, id=str(number))) for number in range(32)])
    next(play(waiting, People(), StreamSettings()))
    assert len(list(waiting)) == 31
