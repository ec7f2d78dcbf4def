import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclust.errors import InputError
from streamclust.sources.talkgroups import Talkgroups
from streamclust.stream.names import check_stream_name


def test_each_system_and_talkgroup_has_its_own_stream():
    assert Talkgroups().stream("county", "101") == "county-101"
    assert Talkgroups().stream("", "tower") == "tower"


def test_groups_and_ignored_talkgroups():
    talkgroups = Talkgroups.parse(["fire = 101, county:102"], ["900,city:101"])
    assert talkgroups.stream("county", "101") == talkgroups.stream("county", "102") == "fire"
    assert talkgroups.stream("city", "102") == "city-102"
    assert talkgroups.stream("county", "900") is None
    assert talkgroups.stream("city", "101") is None


@pytest.mark.parametrize(
    ("groups", "ignore", "cause"),
    [
        (["101,102"], [], "STREAM=TALKGROUP"),
        (["fire="], [], "talkgroups are written"),
        (["a/b=1"], [], "stream name"),
        (["fire=1", "ems=1"], [], "talkgroup 1"),
        (["fire=1"], ["1"], "talkgroup 1"),
        ([], ["1,,2"], "talkgroups are written"),
    ],
)
def test_a_bad_setting_names_its_fault(groups, ignore, cause):
    with pytest.raises(InputError, match=cause):
        Talkgroups.parse(groups, ignore)


@given(st.lists(st.text("_a/+#\n\udc80", max_size=4) | st.text(min_size=120, max_size=140), unique=True))
def test_any_system_name_gives_a_valid_stream_of_its_own(systems):
    streams = {Talkgroups().stream(system, "1") for system in systems}
    assert len(streams) == len(systems)
    for stream in streams:
        check_stream_name(stream)


def test_the_sites_of_a_system_share_its_streams_and_its_rules():
    talkgroups = Talkgroups.parse(["fire=county:102"], ["south:102"], ["county = north, south"])
    assert talkgroups.stream("north", "101") == talkgroups.stream("south", "101") == "county-101"
    assert [talkgroups.stream(site, "102") for site in ("north", "south", "city")] == [
        "fire",
        None,
        "city-102",
    ]


@pytest.mark.parametrize(
    ("systems", "cause"),
    [(["north,south"], "NAME=SITE"), (["=a"], "NAME=SITE"), (["a=x", "b=x"], "two systems")],
)
def test_a_bad_system_names_its_fault(systems, cause):
    with pytest.raises(InputError, match=cause):
        Talkgroups.parse(systems=systems)
