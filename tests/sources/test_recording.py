import csv
import resource
import shutil
import signal
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclust.errors import InputError
from streamclust.sources.arrival import Arrival
from streamclust.sources.recording import FORMAT_FILE, SessionRecorder
from streamclust.sources.session import read_session
from streamclust.stream.events import LabelEvent
from streamclust.stream.segment import Segment
from tests.released.files import HERE as RELEASED
from tests.sources.recorders import START, hiss_wav

ROOMY = 10**7


def record(recorder, id, seed=0, stream="fire", seconds=0.5, **fields):
    audio = hiss_wav(seconds, seed)
    label = LabelEvent(**{"stream": stream, "id": id, "status": "labelled", **fields})
    recorder.write(Arrival(stream, Segment(audio)), label)
    return audio


def ids(folder):
    return [item.segment.id for item in read_session(folder)]


@pytest.fixture
def recorder(tmp_path):
    with closing(SessionRecorder(tmp_path, ROOMY)) as recorder:
        yield recorder


def test_a_recording_reads_back_as_a_session(tmp_path, recorder):
    audio = record(recorder, "a", time=START + 0.25, radio_id="7001")
    record(recorder, "b", 1, stream="ems", status="no_speech")
    record(recorder, "c", 2, status="rejected")
    first, second = read_session(tmp_path)
    assert (first.stream, first.segment.time, first.segment.radio_id) == ("fire", START + 0.25, "7001")
    assert first.segment.audio == audio == recorder.find("fire", "a").read_bytes()
    assert (second.stream, second.segment.id, second.segment.time) == ("ems", "b", None)
    assert recorder.find("fire", "b") is None
    assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}


def test_recorded_times_of_day_are_not_taken_for_a_spreadsheets_dates(tmp_path, recorder):
    half_past_ten = 10.5 * 3600
    record(recorder, "a", time=half_past_ten)
    assert [item.segment.time for item in read_session(tmp_path)] == [half_past_ten]


def test_a_redelivery_is_kept_once_but_a_reused_id_loses_nothing(tmp_path, recorder):
    for seed in 0, 0, 1:
        audio = record(recorder, "a", seed)
    assert ids(tmp_path) == ["a", "a"]
    assert recorder.find("fire", "a").read_bytes() == audio


def test_the_oldest_go_at_the_cap_across_restarts(tmp_path):
    cap = 60_000
    for numbers in range(20), range(20, 23):
        with closing(SessionRecorder(tmp_path, cap)) as recorder:
            for number in numbers:
                record(recorder, str(number), number)
                assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= cap
            record(recorder, "larger than the cap", seconds=5)
            assert recorder.find("fire", "0") is None
    kept = ids(tmp_path)
    assert len(kept) >= 5
    assert kept == [str(number) for number in range(23 - len(kept), 23)]


def test_a_file_is_removed_with_its_row_and_what_had_the_same_id_stays(tmp_path, recorder):
    record(recorder, "1")
    record(recorder, "1", stream="ems")
    record(recorder, "1", seed=1)
    recorder.remove({recorder.find("fire", "1").name})
    assert [item.segment.audio for item in read_session(tmp_path)] == [hiss_wav(0.5, 0)] * 2
    assert len(list(tmp_path.glob("*.wav"))) == 2


def test_a_speaker_column_that_the_user_added_survives(tmp_path, recorder):
    record(recorder, "a")
    recorder.close()
    header, row = (tmp_path / "session.csv").read_text().splitlines()
    (tmp_path / "session.csv").write_text(f"{header},Speaker\n{row},Chief".replace(",", ";"))
    with closing(SessionRecorder(tmp_path, ROOMY)) as again:
        record(again, "b", 1)
    assert [item.speaker for item in read_session(tmp_path)] == ["Chief", None]


def test_a_failed_write_leaves_a_valid_session(tmp_path, recorder):
    record(recorder, "a", seconds=0.001)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "session.csv").stat().st_size + 5, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            record(recorder, "b", 1, seconds=0.001)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    record(recorder, "c", 2)
    assert ids(tmp_path) == ["a", "c"]


def test_a_folder_that_is_not_ours_alone_is_refused(tmp_path, recorder):
    with pytest.raises(InputError, match="another streamclust"):
        SessionRecorder(tmp_path, ROOMY)
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "session.csv").write_text("precious")
    with pytest.raises(InputError, match="holds other files"):
        SessionRecorder(tmp_path / "theirs", ROOMY)
    assert [path.read_text() for path in (tmp_path / "theirs").iterdir()] == ["precious"]


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    (tmp_path / FORMAT_FILE).write_text('{"format":1}')
    (tmp_path / "0000000001.wav").write_bytes(hiss_wav())
    (tmp_path / "session.csv").write_text(
        "file,id,time,stream,radio_id,duplicate_of\n0000000001.wav,'=a,,fire,,\n"
    )
    SessionRecorder(tmp_path, ROOMY).close()
    assert ids(tmp_path) == ["=a"]
    (tmp_path / FORMAT_FILE).write_text('{"format":2}')
    for opener in read_session, lambda folder: SessionRecorder(folder, ROOMY):
        with pytest.raises(InputError, match="upgrade streamclust"):
            opener(tmp_path)


@settings(max_examples=40)
@given(st.text("=-@'\",; .\\é\u2028a", min_size=1, max_size=8), st.floats(-1e13, 1e13))
def test_any_text_comes_back_and_is_no_formula_or_path(tmp_path_factory, text, moment):
    folder = tmp_path_factory.mktemp("recording")
    with closing(SessionRecorder(folder, ROOMY)) as recorder:
        record(recorder, f"../{text}", stream=text, radio_id=text, time=moment, seconds=0.01)
    (item,) = read_session(folder)
    assert (item.segment.id, item.stream, item.segment.radio_id) == (f"../{text}", text, text)
    assert item.segment.time == (pytest.approx(moment, abs=1e-6) if abs(moment) < 1e11 else None)
    assert item.segment.source.path == str(folder / "0000000001.wav")
    with (folder / "session.csv").open(encoding="utf-8") as file:
        assert not any(cell.startswith(("=", "-", "@")) for row in csv.reader(file) for cell in row)


def test_a_recording_of_the_first_release_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(RELEASED / "recording", tmp_path / "recording")
    with closing(SessionRecorder(folder, ROOMY)) as recorder:
        record(recorder, "later", time=1_800_000_009.0, radio_id="7003")
    segments = [item.segment for item in read_session(folder)]
    assert [(each.id, each.time, each.radio_id, len(each.samples())) for each in segments] == [
        ("=001", 1_800_000_000.25, "7001", 8000),
        ("=002", 1_800_000_001.25, "7002", 8000),
        ("later", 1_800_000_009.0, "7003", 4000),
    ]
