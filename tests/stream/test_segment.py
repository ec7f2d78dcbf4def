import hashlib

import numpy as np
import pytest

from streamclust import Method, Segment, Stream, StreamSettings
from streamclust.errors import InputError
from streamclust.stream.events import LabelEvent, Source, rejected
from streamclust.stream.names import check_stream_name


def test_bytes_without_an_id_are_known_by_their_sha256():
    assert Segment(b"audio").sent_id == hashlib.sha256(b"audio").hexdigest()[:16]


def test_numbers_serve_as_ids():
    segment = Segment(b"audio", id=0, radio_id=np.int64(7001))
    assert (segment.sent_id, segment.radio_id) == ("0", "7001")


@pytest.mark.parametrize(
    ("fields", "cause"), [({"audio": "a.wav"}, "read_bytes"), ({"time": "8:00"}, "epoch")]
)
def test_a_wrong_type_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        Segment(**{"audio": b"audio"} | fields)


def test_the_digest_of_samples_does_not_depend_on_their_layout():
    samples = np.linspace(-1, 1, 100, dtype=np.float32)
    layouts = [samples, samples.astype(float), samples.astype(">f4"), np.repeat(samples, 2)[::2]]
    assert len({Segment(each).digest for each in layouts}) == 1
    assert Segment(samples[1:]).digest != Segment(samples).digest


@pytest.mark.parametrize(
    "name", ["", "x" * 129, "a/b", "a+", "#", "_status", "a\nb", "\x85", "\ud800", "\uffff"]
)
def test_a_bad_stream_name_is_refused(name):
    with pytest.raises(InputError, match="a stream name must"):
        check_stream_name(name)


@pytest.mark.parametrize("name", ["x" * 128, "Feuerwehr Süd", "..", "a_b", "'; DROP TABLE"])
def test_any_other_text_names_a_stream(name):
    assert check_stream_name(name) is None


def test_a_rejection_is_valid_json_whatever_it_rejects():
    event = rejected("bad\0name", "\ud800" * 999, "no \udc80", Source(path="caf\udce9.wav"))
    assert LabelEvent.model_validate_json(event.to_json()) == event
    assert len(event.id) == 64


@pytest.mark.parametrize(
    "setting",
    [{"window": 0}, {"min_k": 80}, {"growth": float("nan")}, {"forget_after_days": 0}, {"method": "best"}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        StreamSettings(**setting)


def test_a_folder_in_place_of_a_model_is_named():
    with pytest.raises(InputError, match="load_model"):
        Stream("fire", "my-model")


def test_a_method_may_be_given_as_text():
    assert StreamSettings(method="vq").method is Method.VQ
