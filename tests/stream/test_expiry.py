import math

import pytest

from streamclust import Segment
from tests.stream.talk import new_stream, restarted, save, segment, speaker_of, talk
from tests.synthetic import turn

NOW = 1.8e9

DAY = 86400


def embed_segments(stream, voice, now):
    for number in range(5):
        stream.add(segment(voice, number), now)
    stream.recluster()
    return speaker_of(stream, voice)


def test_unnamed_voices_expire_from_the_gallery_and_the_window_and_named_ones_do_not():
    stream = new_stream(window=10)
    stream.name_speaker(named := embed_segments(stream, 0, NOW), "Desk")
    in_gallery, in_window, recent = (embed_segments(stream, voice, NOW + voice * DAY) for voice in (1, 2, 3))
    stream = restarted(stream, store := {})
    assert stream.next_expiry == NOW + 31 * DAY
    assert not stream.expire(NOW + 31 * DAY - 1)
    assert stream.expire(NOW + 32 * DAY)
    assert [each.speaker for each in stream.speakers()] == [named, recent]
    assert set(stream.clustering.labels.values()) == {recent}
    assert stream.clustering.retired[in_gallery] is stream.clustering.retired[in_window] is None
    assert not [key for _, key in save(stream, store) if key.startswith(("1/", "2/"))]
    assert stream.expire(NOW + 9999 * DAY)
    assert ([each.speaker for each in stream.speakers()], stream.next_expiry) == ([named], None)


@pytest.mark.parametrize("senders_time", [0.0, NOW + 9999 * DAY, None])
def test_the_senders_clock_has_no_say(senders_time):
    stream = new_stream(window=4)
    talk(stream, [0], range(4), time=senders_time)
    talk(stream, [1], range(4), time=senders_time)
    assert stream.next_expiry <= NOW  # it has yet to be told the time
    assert not stream.expire(NOW)
    assert not stream.expire(NOW + 29 * DAY)
    assert stream.expire(NOW + 30 * DAY)
    assert stream.speakers() == []


def test_speaking_keeps_a_voice_and_a_copy_does_not():
    stream = new_stream()
    embed_segments(stream, 0, NOW)
    stream.add(segment(0, 5), NOW + 10 * DAY)
    assert stream.add(Segment(turn(0, 1), "copy"), NOW + 20 * DAY).status == "duplicate"
    assert stream.next_expiry == NOW + 40 * DAY


def test_expiry_can_be_turned_off():
    stream = new_stream(forget_after_days=math.inf)
    embed_segments(stream, 0, NOW)
    assert (stream.next_expiry, stream.expire(1e18)) == (None, False)
