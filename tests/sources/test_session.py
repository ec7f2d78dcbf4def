import json
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclust.audio.limits import MAX_BYTES
from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival
from streamclust.sources.session import read_session
from streamclust.sources.talkgroups import Talkgroups
from streamclust.stream.names import check_stream_name
from tests.sources.recorders import START, call_path, hiss_wav, metadata, write_call

WAV = hiss_wav()
CLEAN = """file,id,time,stream,radio_id,speaker
b.wav,007,1800000000.5,fire,41,Zoë
sub/a.wav,008,1800000042,ems,,Two
"""
ROWS = [("b.wav", "007", 1800000000.5, "fire", "41", "Zoë"), ("a.wav", "008", 1800000042, "ems", None, "Two")]


def add_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(WAV)
    return folder


def read_rows(folder, table):
    add_files(folder, "b.wav", "sub/a.wav")
    (folder / "session.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    return [
        (each.source.path.rsplit("/")[-1], each.id, each.time, item.stream, each.radio_id, item.speaker)
        for item in read_session(folder)
        for each in [item.segment]
    ]


def names(session):
    return [(item.stream, item.segment.id) for item in session]


SAVED_FORMS = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal comma": "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "titles and empty rows": "Night shift,,\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
    "headings as typed": CLEAN.replace("file,id", "File,ID").replace("radio_id", "Radio ID"),
    "empty and other columns": CLEAN.replace("\n", ",,\n").replace("speaker,", "speaker,notes"),
    "a whole number with a point": CLEAN.replace(",41,", ",41.0,"),
    "backslashes": CLEAN.replace("/", "\\"),
    "ISO time": CLEAN.replace("1800000042", "2027-01-15T09:00:42+01:00"),
    "every digit in exponent form": CLEAN.replace("1800000042", "1.800000042000e+09"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read_rows(tmp_path, SAVED_FORMS[form]) == ROWS


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("", "column named 'file'"),
        ("file,time\nb.wav,46392.33333\nb.wav,46392.5", "spreadsheet's days"),
        ("file\n", "lists no audio"),
        (CLEAN.replace("file", "path"), "column named 'file'"),
        (CLEAN.replace("stream", "streams"), "rename the column 'streams'"),
        (CLEAN.replace("radio_id", "id"), "two columns are named 'id'"),
        (CLEAN.replace("b.wav", "c.wav"), "line 2: there is no file 'c.wav'"),
        (CLEAN.replace("b.wav", ""), "line 2: the 'file' cell is empty"),
        (CLEAN.replace("0.5", "0,5"), "line 2: more cells than columns"),
        (CLEAN.replace("Zoë", '"Zoë'), "check the quotes"),
        (CLEAN.replace("1800000042", "1.8E+09"), "line 3: .* has lost digits"),
        (CLEAN.replace("1800000042", "1800000042000"), "line 3: .* not milliseconds"),
        (CLEAN.replace("1800000042", "01/02/2027 08:00"), "line 3: time '01/02/2027 08:00'"),
        (CLEAN.replace("1800000042", '"1,234"'), "line 3: time '1,234'"),
        (CLEAN.replace("1800000042", "nan"), "line 3: time 'nan'"),
        (CLEAN.replace("ems", "ems/1"), "line 3: a stream name"),
        (CLEAN.replace("008", "8" * 65), "line 3: a segment id"),
    ],
    ids=lambda value: "",
)
def test_a_faulty_or_ambiguous_table_names_the_cause(tmp_path, table, cause):
    with pytest.raises(InputError, match=f"session.csv.*{cause}"):
        read_rows(tmp_path, table)


def test_a_time_with_no_zone_is_local_and_a_clock_time_is_seconds(tmp_path):
    rows = read_rows(tmp_path, "file,time\nb.wav,2027/1/15 8:00:42\nb.wav,1:02:03.5")
    assert [row[2] for row in rows] == [time.mktime((2027, 1, 15, 8, 0, 42, 0, 0, -1)), 3723.5]


def test_a_speaker_is_the_same_in_any_case_or_spacing(tmp_path):
    rows = read_rows(tmp_path, "file,speaker\nb.wav,Engine 4\nb.wav,engine  4\nb.wav,Engine 5")
    assert [row[-1] for row in rows] == ["Engine 4", "Engine 4", "Engine 5"]


def test_a_table_under_a_slightly_wrong_name_is_not_passed_over(tmp_path):
    table = add_files(tmp_path, "a.wav") / "session.csv.txt"
    table.write_text("file,id\na.wav,listed")
    with pytest.raises(InputError, match=r"save it as session\.csv"):
        read_session(tmp_path)
    table.rename(tmp_path / "Session.CSV")
    assert names(read_session(tmp_path)) == [("default", "listed")]


def test_without_a_table_audio_files_come_in_natural_order(tmp_path):
    add_files(tmp_path, "t10.wav", "T2.WAV", "t1.wav", "t1.flac", "._t1.wav", ".trash/t0.wav", "notes.txt")
    (tmp_path / "t10.json").write_text('{"text": "what a transcriber heard"}')
    assert names(read_session(tmp_path, "mine")) == [("mine", id) for id in ("t1", "t1", "T2", "t10")]


def test_a_folder_with_nothing_to_read_is_refused(tmp_path):
    with pytest.raises(InputError, match="no audio files"):
        read_session(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        read_session(tmp_path / "absent")


def test_a_file_past_the_limit_is_rejected_and_the_rest_are_read(tmp_path):
    with (add_files(tmp_path, "b.wav") / "a.wav").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    label, arrival = read_session(tmp_path)
    assert "limit" in label.reason
    assert arrival.segment.audio == WAV


def test_a_trunk_recorder_folder_gives_each_call_once_in_order_of_time(tmp_path):
    late, early = metadata([0, 0.5], start_time=START + 60), metadata(talkgroup=202)
    folder = write_call(tmp_path, late, WAV).parent
    write_call(tmp_path, early, WAV)
    for suffix in ".m4a", ".raw.wav", "-1.wav":
        call_path(tmp_path, late, suffix).write_bytes(WAV)
    add_files(folder, f"101-{START + 60}_851012500.wav", f"101-{START + 70}.250_851012500.0.wav")
    assert names(read_session(tmp_path)) == [
        ("county-202", f"202-{START}_851012500-1"),
        ("county-101", f"101-{START + 60}_851012500-1"),
        ("county-101", f"101-{START + 60}_851012500-2"),
    ]


def test_a_call_under_the_users_own_pattern_is_known_by_its_json(tmp_path):
    add_files(tmp_path, "Fire 0800.wav", "Fire 0800.raw.wav", "Fire 0800.m4a")
    (tmp_path / "Fire 0800.json").write_text(json.dumps(metadata([0, 0.5])))
    for path in tmp_path, tmp_path / "Fire 0800.wav", tmp_path / "Fire 0800.json":
        assert [(item.stream, item.segment.radio_id) for item in read_session(path)] == [
            ("county-101", "7001"),
            ("county-101", "7002"),
        ]


def test_calls_that_lack_a_part(tmp_path):
    calls = [metadata(start_time=START + number) for number in range(3)]
    paths = [write_call(tmp_path, call, WAV) for call in calls]
    paths[0].with_suffix(".json").write_text('{"freq": 85')
    paths[1].with_suffix(".json").unlink()
    paths[2].unlink()
    damaged, no_json, no_audio = read_session(tmp_path)
    assert "JSON" in damaged.reason
    assert (no_json.stream, no_json.segment.time) == ("county-101", START + 1)
    assert "no audio file" in no_audio.reason


SDRTRUNK_TIME = datetime(2027, 1, 15, 8).timestamp()


@pytest.mark.parametrize(
    ("name", "stream", "moment", "radio"),
    [
        ("20270115_080000_County_North_Control__TO_101_FROM_7001.mp3", "County-101", SDRTRUNK_TIME, "7001"),
        ("20270115_080000County_South_T-Ch_2__TO_101_V2.mp3", "County-101", SDRTRUNK_TIME, None),
        ("20270115_080000_County_N_C__TO_101_FROM_7_WITH_TONES.wav", "County-101", SDRTRUNK_TIME, "7"),
        ("west_tower_20270115_080000.mp3", "west_tower", START, None),
        ("scan_20270115_080000_118100000.mp3", "scan_118100000", START, None),
    ],
)
def test_sdrtrunk_and_airband_names(tmp_path, name, stream, moment, radio):
    (item,) = read_session(add_files(tmp_path, name, "tower_20270115_080100.mp3.tmp"))
    assert (item.stream, item.segment.time, item.segment.radio_id) == (stream, moment, radio)


def test_groups_and_ignores_apply_to_every_recorder(tmp_path):
    add_files(
        tmp_path, "20270115_080000_A_B_C__TO_101.mp3", "tower_20270115_080000.mp3", "atis_20270115_080000.mp3"
    )
    write_call(tmp_path, metadata(), WAV)
    session = read_session(tmp_path, talkgroups=Talkgroups.parse(["all=101,tower"], ["atis"]))
    assert [item.stream for item in session] == ["all"] * 3


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return add_files(tmp_path_factory.mktemp("session"), "b.wav", "sub/a.wav")


def assert_read_or_refused(folder, table):
    (folder / "session.csv").write_bytes(table)
    try:
        items = list(read_session(folder))
    except InputError as error:
        assert "session.csv" in str(error)
        return
    for item in items:
        check_stream_name(item.stream)
        item.segment.check()


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 12),
    st.binary(max_size=4) | st.sampled_from([b'"', b"\0", b"\r"]),
)
def test_a_damaged_table_is_read_or_refused(scratch, place, lost, noise):
    assert_read_or_refused(scratch, CLEAN.encode()[:place] + noise + CLEAN.encode()[place + lost :])


@given(
    st.sampled_from(["b.wav", "007", "1800000000.5", "fire", "41", "Zoë"]),
    st.text() | st.text("0123456789.,:-+eET ") | st.text("a", min_size=300) | st.datetimes().map(str),
)
def test_any_cell_is_read_or_refused(scratch, cell, text):
    assert_read_or_refused(scratch, CLEAN.replace(cell, f'"{text}"').encode())


NAME_PARTS = [
    "20270115_080000",
    "00000000_999999",
    "_TO_",
    "_FROM_",
    "101-1800000000_851012500",
    "-call_1",
    "_",
    "#\n",
    "x" * 70,
]


@given(
    st.lists(st.sampled_from(NAME_PARTS), min_size=1, max_size=5)
    .map("".join)
    .filter(lambda stem: len(stem) < 240)
)
def test_any_file_name_gives_a_valid_segment(tmp_path_factory, stem):
    (item,) = read_session(add_files(tmp_path_factory.mktemp("named"), f"{stem}.mp3"))
    assert isinstance(item, Arrival)
    check_stream_name(item.stream)
    item.segment.check()
