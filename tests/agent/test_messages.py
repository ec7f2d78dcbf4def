"""The readers of messages, their schemas, and the order of acknowledgements."""

import base64
import codecs
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclust.agent.mqtt.intake import Acknowledgements
from streamclust.agent.mqtt.readers import MAX_META_BYTES, StreamReader
from streamclust.agent.topics import Topics
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival
from streamclust.stream.engine import Stream
from tools.write_schemas import FOLDER, schemas

AUDIO = bytes(range(256))
ENCODED = base64.b64encode(AUDIO).decode()


def reader(ending):
    return StreamReader(f"radio/one/{ending}", Topics("radio/one").parse(f"radio/one/{ending}"))


def segment(**fields):
    return json.dumps({"audio_base64": ENCODED} | fields).encode()


@pytest.mark.parametrize(
    "payload",
    [
        segment(id="7", time=1_800_000_000),
        segment(id=7, time="1800000000", radio_id="", unknown=1),
        segment(id="7", time="2027-01-15 09:00:00+01:00", audio_base64=base64.encodebytes(AUDIO).decode()),
        codecs.BOM_UTF8 + segment(id="7", time="2027-01-15T08:00:00Z") + b"\r\n",
    ],
)
def test_a_segment_as_people_write_it_reads_the_same(payload):
    (arrival,) = reader("fire/segment").read(payload)
    read = arrival.segment
    assert (read.audio, read.id, read.time, read.radio_id) == (AUDIO, "7", 1.8e9, None)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"audio_base64": "@@@@"}, "audio_base64: not base64"),
        ({"time": "15/01/2027"}, "time"),
        ({"time": float("nan")}, "time"),
        ({"time": True}, "time"),
        ({"meta": "x" * MAX_META_BYTES}, "meta is larger"),
    ],
)
def test_a_faulty_segment_is_refused_under_its_own_id(fields, cause):
    payload = segment(id="mine", **fields)
    with pytest.raises(InputError, match=cause):
        reader("fire/segment").read(payload)
    assert reader("fire/segment").refuse(payload, cause)[0].id == "mine"


def test_leaving_out_the_name_does_not_take_it_away():
    with pytest.raises(InputError, match="name needs name"):
        reader("fire/control").read(b'{"action": "name", "speaker": "S1"}')


TEXT = st.text(st.characters(), max_size=80) | st.text(st.characters(categories=["Cs", "Cc"]), max_size=2)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
FIELDS = ("id", "time", "radio_id", "meta", "request_id", "speaker", "name", "into")
DOCUMENTS = st.builds(
    lambda base, fields: json.dumps(base | fields).encode(),
    st.fixed_dictionaries(
        {"action": st.sampled_from(["list", "name", "enrol", "merge", "forget"])}
        | {"audio_base64": st.sampled_from([ENCODED, [ENCODED]])}
    ),
    st.dictionaries(st.sampled_from([*FIELDS, "action", "audio_base64"]), VALUES, max_size=3),
)
PAYLOADS = st.one_of(
    DOCUMENTS,
    st.builds(lambda document, length: document[:-length], DOCUMENTS, st.integers(1, 40)),
    VALUES.map(lambda value: json.dumps(value).encode()),
    st.binary(),
    st.just(b'{"audio_base64": "", "meta": ' + b"[" * 5000),
)
LEVELS = st.text(st.characters(codec="utf-8", exclude_characters="/"), max_size=140)


@settings(max_examples=400)
@given(
    st.just("fire") | LEVELS,
    st.sampled_from(["segment", "control"]) | LEVELS.map("audio/{}".format),
    PAYLOADS,
)
def test_any_message_gets_exactly_one_answer_in_strict_json(stream, ending, payload):
    try:
        (item,) = reader(f"{stream}/{ending}").read(payload)
    except InputError as error:
        (item,) = reader(f"{stream}/{ending}").refuse(payload, str(error))
    answer = Stream(stream).add(item.segment) if isinstance(item, Arrival) else getattr(item, "control", item)
    assert isinstance(json.loads(answer.to_json(), parse_constant=pytest.fail), dict)


@given(st.permutations(range(6)))
def test_acknowledgements_keep_the_order_of_arrival_and_never_run_ahead(order):
    packets, acknowledged = [9, 3, 9, 1, 65535, 2], []
    acks = Acknowledgements(acknowledged.append)
    settlers = [acks.owe(packet) for packet in packets]
    for count, index in enumerate(order, 1):
        settlers[index]()
        assert acknowledged == packets[: min(order[count:], default=len(packets))]


def test_the_published_schemas_are_current():
    published = {path.name: json.loads(path.read_text()) for path in FOLDER.iterdir()}
    assert published == schemas(), "run tools/write_schemas.py"
