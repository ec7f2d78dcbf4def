from streamclust.dashboard.clips import Clips
from streamclust.stream.events import ClusteringEvent, LabelEvent
from streamclust.stream.reports import NO_QUALITY
from streamclust.stream.segment import Segment


def add(clips, id, speaker="S1", stream="fire", **fields):
    label = LabelEvent(stream=stream, id=id, status="labelled", speaker=speaker, **fields)
    clips.add(label, Segment(bytes(100_000)))


def follow(clips, labels, retired):
    common = {"stream": "fire", "revision": 1, "method": "vb", "quality": NO_QUALITY, "speakers": []}
    clips.follow(ClusteringEvent(**common, labels=labels, changed={}, retired=retired))


def kept(clips, ids, stream="fire"):
    return "".join(id for id in ids if clips.find(stream, id))


def test_the_oldest_audio_of_any_stream_makes_way():
    clips = Clips(max_bytes=350_000)
    add(clips, "a", stream="police")
    for id in "bcccde":
        add(clips, id)
    assert (kept(clips, "a", "police"), kept(clips, "bcde")) == ("", "cde")
    clips.forget("fire", "cde")
    assert clips.bytes == 0


def test_audio_goes_with_its_speaker_through_corrections_and_merges():
    clips = Clips()
    for id, speaker in {"a": "S1", "b": "S2", "c": "S3", "d": "S3", "e": None}.items():
        add(clips, id, speaker)
    add(clips, "f", "S3", duplicate_of="c")
    add(clips, "a", stream="police")
    follow(clips, {"c": "S1"}, retired={"S2": "S1"})
    assert kept(clips, "abcdef") == "abcdef"
    follow(clips, {}, retired={"S1": None})
    assert (kept(clips, "abcdef"), kept(clips, "a", "police")) == ("de", "a")
