import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclust.audio.decode import decode
from streamclust.audio.limits import MAX_JSON_BYTES
from streamclust.sources.arrival import Arrival
from streamclust.sources.talkgroups import Talkgroups
from streamclust.sources.trunk_recorder import MAX_TRANSMISSIONS, read_call_message
from streamclust.stream.names import check_stream_name
from tests.sources.recorders import START, ffmpeg, hiss, hiss_wav, message, metadata

WAV = hiss_wav(3)


def read(payload, talkgroups=None):
    return read_call_message(payload, "radio/audio", talkgroups or Talkgroups())


def spans(items):
    return [(item.segment.source.start, item.segment.source.end, item.segment.radio_id) for item in items]


def test_a_call_is_cut_at_pos_and_keeps_what_the_recorder_knew():
    first, second = read(message(metadata([0, 1.25]), WAV))
    assert spans([first, second]) == [(0, 1.25, "7001"), (1.25, 3, "7002")]
    assert np.array_equal(second.segment.samples(), decode(WAV)[10_000:])
    assert (second.stream, second.segment.id) == ("county-101", f"101-{START}_851012500-2")
    assert (second.segment.time, second.segment.source.topic) == (START + 10, "radio/audio")
    assert second.segment.meta["talkgroup_tag"] == "Fire Dispatch"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (metadata([0, 2, 3, 7.5]), [(0, 2, "7001"), (2, 3, "7002")]),
        (metadata([2, 0]), [(0, 2, "7002"), (2, 3, "7001")]),
        (metadata([0, 0, 1]), [(0, 1, "7002"), (1, 3, "7003")]),
        (metadata([1]), [(0, 1, None), (1, 3, "7001")]),
        (metadata([0, 1], radios=[-1, 0]), [(0, 1, None), (1, 3, None)]),
        (metadata(["0.00", "1.5"], radios=["5", "6"], talkgroup="101"), [(0, 1.5, "5"), (1.5, 3, "6")]),
        (metadata(srcList=[], call_length=0), [(0, 3, None)]),
        ({"talkgroup": 101, "a_new_field": {}}, [(0, 3, None)]),
    ],
    ids=["past the end", "unsorted", "no length", "late start", "no radio", "strings", "empty", "no list"],
)
def test_odd_transmission_lists(call, expected):
    assert spans(read(message(call, WAV))) == expected


def test_m4a_is_read_when_there_is_no_wav(tmp_path):
    m4a = ffmpeg(hiss(3), "-ar", "16000", to=tmp_path / "call.m4a")
    first, second = read(message(metadata([0, 1]), m4a=m4a))
    assert len(first.segment.samples()) == 8000
    assert second.segment.source.end == pytest.approx(3, abs=0.15)


def test_pos_is_in_seconds_at_any_rate():
    wav = ffmpeg(hiss(3), "-ar", "192000", "-f", "wav")
    assert spans(read(message(metadata([0, 1]), wav))) == [(0, 1, "7001"), (1, 3, "7002")]


def test_an_ignored_talkgroup_gives_nothing():
    assert read(message(metadata(), WAV), Talkgroups.parse(ignore=["101"])) == []


@pytest.mark.parametrize(
    ("payload", "stream", "cause"),
    [
        (message(metadata(encrypted=1), WAV), "county-101", "encrypted"),
        (message(metadata()), "county-101", "no audio"),
        (message(metadata(), b"not audio at all"), "county-101", "decoded"),
        (message(metadata(), b"abc").replace(b"YWJj", b"Y"), "county-101", "base64"),
        (message({"short_name": "county"}, WAV), "trunk-recorder", "talkgroup"),
        (message(metadata([0] * (MAX_TRANSMISSIONS + 1)), WAV), "trunk-recorder", "srcList"),
        (message(metadata(), WAV)[:-9], "trunk-recorder", "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_call_is_rejected_with_its_cause(payload, stream, cause):
    (label,) = read(payload)
    assert (label.status, label.stream) == ("rejected", stream)
    assert cause in label.reason


def test_a_message_past_the_limit_is_rejected():
    (label,) = read(bytes(MAX_JSON_BYTES + 1))
    assert "limit" in label.reason


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(10**60, 10**400) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
NUMBERS = st.floats() | st.floats(-1, 4) | st.integers(-1, 10**80)
TRANSMISSIONS = st.lists(st.fixed_dictionaries({"pos": NUMBERS}, optional={"src": NUMBERS, "time": NUMBERS}))


def assert_fit_to_publish(items):
    assert items
    for item in items:
        check_stream_name(item.stream)
        if isinstance(item, Arrival):
            item.segment.check()
        else:
            assert json.loads(item.to_json())["reason"]


@given(st.dictionaries(st.sampled_from(sorted(metadata())), ANY_JSON, max_size=3))
def test_any_metadata_gives_segments_or_a_rejection(changes):
    assert_fit_to_publish(read(message(metadata() | changes, WAV)))


@given(TRANSMISSIONS)
def test_any_transmission_list_gives_segments_or_a_rejection(sources):
    assert_fit_to_publish(read(message(metadata(srcList=sources), WAV)))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 3)))
def test_the_cuts_cover_the_audio_once(positions):
    pieces = [item.segment.samples() for item in read(message(metadata(positions), WAV))]
    assert all(len(piece) for piece in pieces)
    assert np.array_equal(np.concatenate(pieces), decode(WAV))


@given(st.integers(0, 900), st.integers(0, 20), st.binary(max_size=8))
def test_a_damaged_message_gives_segments_or_a_rejection(place, lost, noise):
    whole = message(metadata([0, 0.01]), hiss_wav(0.02))
    assert_fit_to_publish(read(whole[:place] + noise + whole[place + lost :]))
