"""Each recorder's files, as `replay` and the watcher read them."""

import json
import os
import time

import pytest

from streamclust.sources import trunk_recorder
from streamclust.sources.session import read_session
from streamclust.sources.talkgroups import Talkgroups
from tests.sources.recorders import START, call_path, ffmpeg, hiss, hiss_wav, metadata, write_call
from tests.sources.test_watch import Watch
from tests.synthetic import turn_wav

WAV = hiss_wav()
AT_8 = "20270115_080000"  # START, in UTC


@pytest.fixture(autouse=True)
def chicago():
    """Six hours behind UTC in January."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CST6CDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


LOCAL = START + 6 * 3600


def write(root, name, written=1, **tags):
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    options = [word for tag in tags.items() for word in ("-metadata", "=".join(tag))]
    path.write_bytes(ffmpeg(hiss(), *options, to=path) if tags else WAV)
    os.utime(path, (written, written))


def heard(root):
    """The same by both routes."""
    replayed, watched = (
        [(item.stream, item.segment.time, item.segment.radio_id, item.segment.radio_alias) for item in items]
        for items in (read_session(root), Watch(root).run(30))
    )
    assert replayed == watched
    return replayed


NAMES = {
    f"{AT_8}_County_North_T-Control__TO_P101-[101--102]_FROM_7001.mp3": ("County-101", "7001", None),
    f"{AT_8}_County_North_T-Control__TO_P101_[101,_102]_FROM_0.mp3": ("County-101", None, None),
    f"{AT_8}_County_North_T-Control__TO_101_781824_840_55_FROM_7_781824_840_9.mp3": ("County-101", "7", None),
    f"{AT_8}_County_North_T-Control__TO_101_c_FROM_7001_V2.mp3": ("County-101", "7001", None),
    f"{AT_8}Lake_County_Main_T-Control__TO_101.mp3": ("Lake County-101", None, None),
    f"{AT_8}Lake_Transit_Depot_T-Control__TO_101.mp3": ("Lake Transit-101", None, None),
    f"{AT_8}_Analog_Town_Fire-Dispatch__TO_1.mp3": ("Analog-Town_Fire-Dispatch", None, None),
    f"{AT_8}_County_North_T-Control__TO_1.mp3": ("County-1", None, None),
    f"{AT_8}County_Main_CAR_TO_CAR__TO_205_FROM_7002.mp3": ("County Main CAR-205", "7002", None),
    f"{AT_8}_11111_P25_293_GROUP_TGT_101_SRC_7001.wav": ("P25_293-101", "7001", None),
    f"{AT_8}_11111_P25_BEE00123293_1_5_GROUP_TGT_101_SRC_0.wav": ("P25_BEE00.123-101", None, None),
    f"{AT_8}_11111_DMR_CC_1_PRIVATE_TGT_7002_SRC_7001.wav": ("DMR_CC_1-private", "7001", None),
    f"{AT_8}_11111_M17_CAN_0__TGT_BROADCAST_SRC_N0CALL.wav": ("M17_CAN_0-BROADCAST", "N0CALL", None),
    "20270115/080000_004_P25_BEE00.123-1.1_0__Group_101[Fire]_7001.wav": ("P25_BEE00.123-101", "7001", None),
    "20270115/080000_004_DMR(BS)_12-3_DCC1_Slot2_GC_9[A_1_2]_7[E_9].mp3": ("DMR(BS)_12-9", "7", "E_9"),
    "1001/20270115080000.WAV": ("allstar-1001", None, None),
    "1002/2027011508000042.wav": ("allstar-1002", None, None),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_gives_the_stream_the_time_and_the_radio(tmp_path, name):
    write(tmp_path, name)
    stream, radio, alias = NAMES[name]
    assert heard(tmp_path) == [(stream, LOCAL, radio, alias)]


def test_a_folder_for_a_year_is_no_allstar_node(tmp_path):
    write(tmp_path, "2027/20270115080000.wav")
    assert heard(tmp_path) == [("default", None, None, None)]


@pytest.mark.parametrize(
    ("names", "comment", "stream"),
    [
        ("County_North_Hill_T-Control__TO_101", "System:County;Site:North Hill;", "County-101"),
        (
            "Lake_County_T-Control__TO_101",
            "Date:2027-01-15 08:00:00.000;System:Lake County;",
            "Lake County-101",
        ),
        ("Lake-County_Main_T-Control__TO_101", "System:Lake County;Site:Main;", "Lake-County-101"),
        ("Town_Hill_Fire__TO_1", "System:Town;Site:Hill;Name:Fire;Decoder:NBFM;", "Town-Hill_Fire"),
        ("Town_Hill_Works__TO_1", "System:Town;Site:Hill;Name:Works;Decoder:DMR;", "Town-1"),
    ],
)
def test_sdrtrunks_tags_give_the_exact_system_and_the_alias(tmp_path, names, comment, stream):
    write(tmp_path, f"{AT_8}_{names}_FROM_7001.mp3", comment=comment, artist="7001 Engine 9")
    assert heard(tmp_path) == [(stream, LOCAL, "7001", "Engine 9")]


def test_a_uniden_scanner_says_it_all_in_tags(tmp_path):
    write(tmp_path, "2027-01-15_08-00-00.wav", artist="County", title="Fire Dispatch", encoded_by="UID:7001")
    assert heard(tmp_path) == [("County-Fire Dispatch", LOCAL, "7001", None)]


def test_a_tag_that_is_not_utf8_costs_only_its_odd_letters(tmp_path):
    write(tmp_path, "2027-01-15_08-00-00.wav", artist="Zoë", title=os.fsdecode("Cañon".encode("latin-1")))
    assert heard(tmp_path) == [("Zoë-Ca\ufffdon", LOCAL, None, None)]


@pytest.mark.parametrize(("written", "moment"), [(1, START), (START + 5, START), (LOCAL + 5, LOCAL)])
def test_airband_is_in_utc_unless_the_files_date_shows_local_time(tmp_path, written, moment):
    write(tmp_path, f"tower_{AT_8}.mp3", written)
    assert heard(tmp_path) == [("tower", moment, None, None)]


@pytest.mark.parametrize("moment", [1_825_569_000, 1_825_572_600])
def test_the_hour_that_comes_twice_is_told_by_the_files_date(tmp_path, moment):
    write(tmp_path, "20271107_013000_County_North_T-Control__TO_101.mp3", moment + 5)
    assert heard(tmp_path)[0][1] == moment


def test_the_zone_and_the_sites_can_be_set(cli, tmp_path):
    for voice, name in enumerate([f"{AT_8}_N_A_B__TO_101.wav", f"{AT_8}_S_A_B__TO_101.wav", f"x_{AT_8}.mp3"]):
        (tmp_path / name).write_bytes(turn_wav(voice))
        os.utime(tmp_path / name, (1, 1))
    events = cli("replay", tmp_path, "--json", "--time-zone", "Europe/Berlin", "--system", "county=N,S").out
    labels = [event for event in map(json.loads, events.splitlines()) if event["type"] == "label"]
    assert [(label["stream"], label["time"]) for label in labels] == [
        (stream, START - 3600) for stream in ("county-101", "county-101", "x")
    ]
    assert "not a known zone" in cli("replay", tmp_path, "--time-zone", "Berlin").err


def test_rules_see_the_members_of_a_patch_and_an_ignored_call_is_not_decoded(tmp_path, monkeypatch):
    write_call(tmp_path, metadata(talkgroup=65001, patched_talkgroups=[101, 102, 65001]), WAV)
    write(tmp_path, f"{AT_8}_county_North_T-Control__TO_P65001_[101,_102].mp3")

    def streams(*settings):
        return [item.stream for item in read_session(tmp_path, talkgroups=Talkgroups.parse(*settings))]

    assert streams() == ["county-65001"] * 2
    assert streams(["fire=102"], ["101"]) == ["fire"] * 2
    assert streams(["fire=102", "patch=65001"]) == ["patch"] * 2
    monkeypatch.delattr(trunk_recorder, "decode")
    assert streams([], ["county:102"]) == []


def test_a_radios_alias_is_the_users_or_else_the_one_from_the_air(tmp_path):
    call = metadata([0, 0.3, 0.6])
    call["srcList"][0] |= {"tag": "Engine 9", "tag_ota": "E9 OFFICER"}
    call["srcList"][1] |= {"tag_ota": "E4 "}
    write_call(tmp_path, call, WAV)
    assert [alias for *_, alias in heard(tmp_path)] == ["Engine 9", "E4", None]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "tag", [b'Fire "North"', b'"A", "B"', b"EMS\\Fire\\", b'12" line', b"a\tb", b"Z\xfcrich"]
)
def test_a_tag_that_was_not_escaped_costs_nothing(tmp_path, tag, indent):
    call = metadata([0, 0.5], talkgroup_tag="TAG")
    call["srcList"][1]["tag"] = "TAG"
    path = write_call(tmp_path, call, WAV).with_suffix(".json")
    path.write_bytes(json.dumps(call, indent=indent).encode().replace(b"TAG", tag))
    assert [each[:3] for each in heard(tmp_path)] == [
        ("county-101", START, "7001"),
        ("county-101", START + 10, "7002"),
    ]


@pytest.mark.parametrize("copies", [["raw"], ["m4a"], ["wav", "m4a"], ["wav", "raw", "m4a"]])
def test_a_call_is_read_once_from_whichever_copies_are_kept(tmp_path, copies):
    wav = write_call(tmp_path, metadata(), WAV)
    wav.unlink()
    paths = {"wav": wav, "raw": wav.with_suffix(".raw.wav"), "m4a": wav.with_name(f"101-{START}.m4a")}
    for copy in copies:
        paths[copy].write_bytes(WAV)
    assert heard(tmp_path) == [("county-101", START, "7001", None)]


def test_a_raw_file_is_read_with_nothing_beside_it(tmp_path):
    call_path(tmp_path, metadata(), ".raw.wav").write_bytes(WAV)
    assert [item.stream for item in read_session(tmp_path)] == ["county-101"]


def test_radios_whose_positions_are_all_zero_are_not_guessed(tmp_path):
    write_call(tmp_path, metadata([0, 0, 0]), WAV)
    assert heard(tmp_path) == [("county-101", START, None, None)]


def test_replay_counts_the_files_that_it_passes_over(cli, tmp_path):
    for name in "a.sln", "b.sln":
        (tmp_path / name).touch()
    assert "passed over 2 files with no known audio suffix (2 .sln)" in cli("replay", tmp_path).err
    (tmp_path / "c.wav").write_bytes(turn_wav(0))
    outcome = cli("replay", tmp_path)
    assert (outcome.code, "passed over 2 files" in outcome.err) == (0, True)
