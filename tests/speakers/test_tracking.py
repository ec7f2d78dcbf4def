"""The rules for ids, on made-up clusterings. A voice is an axis, so who sounds like whom is plain."""

import numpy as np

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.speakers.gallery import SpeakerRecord
from streamclust.speakers.tracking import Names, match_ids
from streamclust.stream.rows import Turn


def sound(voice):
    return Voiceprint({}, np.eye(8, dtype=np.float16)[voice], 3.0)


def same_voice(these, those):
    return np.array([[40 * float(one.vector @ other.vector) - 20 for other in those] for one in these])


def match(*groups, speakers=(), curated=()):
    """Each group is (turns, present id, new cluster, true voice). Returns each group's id, and the match."""
    rows = [(number, *group[1:]) for number, group in enumerate(groups) for _ in range(group[0])]
    turns = [
        Turn(
            **dict.fromkeys(["time", "radio_id", "received"]),
            **dict.fromkeys(["speaker", "first_speaker", "announced"], id),
            id=f"{group}/{sequence}",
            sequence=100 + sequence,
            digest=str(sequence),
            status="labelled",
            revision=0,
            duration=3.0,
            voiceprint=sound(voice),
            signature=b"",
        )
        for sequence, (group, id, _, voice) in enumerate(rows)
    ]
    known = {turn.speaker: SpeakerRecord(id=turn.speaker) for turn in turns} | {
        each.id: each for each in speakers
    }
    named = {each.id for each in speakers if each.name}
    result = match_ids(
        turns, [row[2] for row in rows], known, curated, same_voice, Names(named, same_voice, 3)
    )
    return list({id.split("/")[0]: speaker for id, speaker in result.labels.items()}.values()), result


def absent(id, voice, **fields):
    return SpeakerRecord(**{"id": id, "voiceprint": sound(voice), "away": True, "segments": 5} | fields)


def test_ids_do_not_follow_the_numbers_of_the_clusters():
    ids, result = match((3, "S1", 1, 0), (4, "S2", 0, 1))
    assert (ids, result.merged) == (["S1", "S2"], {})


def test_in_a_split_the_larger_part_keeps_the_id():
    (smaller, larger), _ = match((3, "S1", 0, 0), (4, "S1", 1, 1))
    assert larger == "S1"
    assert smaller != "S1"


def test_a_stranger_who_outnumbers_a_voices_last_turns_does_not_get_its_id():
    past = Voiceprint({}, sound(0).vector, 12.0, 4)
    desk = SpeakerRecord(id="S1", name="Desk", voiceprint=past, segments=4)
    (own, strangers), _ = match((2, "S1", 0, 0), (4, "S1", 1, 1), speakers=[desk], curated={"S1"})
    assert strangers != own == "S1"


def test_in_a_merge_the_id_that_was_given_out_most_stays():
    ids, result = match((2, "S1", 0, 0), (5, "S2", 0, 0))
    assert (ids, result.merged) == (["S2", "S2"], {"S1": "S2"})


def test_an_id_with_a_long_past_outranks_a_young_one_of_the_same_voice():
    ids, result = match((1, "S1", 0, 0), (4, "S9", 0, 0), speakers=[absent("S1", 0, segments=50)])
    assert (ids, result.merged) == (["S1", "S1"], {"S9": "S1"})


def test_a_name_spreads_to_more_of_its_voice():
    ids, _ = match(
        (2, "S1", 0, 0), (9, "S2", 0, 0), speakers=[SpeakerRecord(id="S1", name="Desk")], curated={"S1"}
    )
    assert ids == ["S1", "S1"]


def test_a_name_does_not_spread_to_another_voice_that_shares_its_cluster():
    ids, result = match(
        (2, "S1", 0, 0), (9, "S2", 0, 1), speakers=[SpeakerRecord(id="S1", name="Desk")], curated={"S1"}
    )
    assert (ids, result.merged) == (["S1", "S2"], {})


def test_two_names_are_never_merged():
    speakers = [SpeakerRecord(id="S1", name="Desk"), SpeakerRecord(id="S2", name="Engine 4")]
    ids, result = match((3, "S1", 0, 0), (4, "S2", 0, 0), speakers=speakers, curated={"S1", "S2"})
    assert (ids, result.merged) == (["S1", "S2"], {})


def test_a_returning_voice_that_began_under_a_new_id_gets_its_old_one():
    ids, result = match((6, "S9", 0, 0), speakers=[absent("S1", 0), absent("S2", 1)])
    assert (ids, result.merged) == (["S1"], {"S9": "S1"})


def test_an_old_id_is_taken_back_from_a_stranger_and_lives_on():
    ids, result = match((3, "S1", 0, 1), speakers=[absent("S1", 0, name="Desk")], curated={"S1"})
    assert ids != ["S1"]
    assert (result.moved, result.merged) == ({"S1": ids[0]}, {})


def test_an_id_is_taken_from_a_voice_that_crept_in_but_not_on_the_word_of_one_old_segment():
    settled, _ = match((9, "S1", 0, 1), speakers=[absent("S1", 0, away=False, segments=20)])
    doubtful, _ = match((9, "S1", 0, 1), speakers=[absent("S1", 0, away=False, segments=1)])
    assert settled != doubtful == ["S1"]


def test_an_old_id_goes_to_one_cluster_only():
    ids, _ = match((3, "S8", 0, 0), (3, "S9", 1, 0), speakers=[absent("S1", 0)])
    assert ids == ["S1", "S9"]


def test_a_stray_that_has_just_left_the_window_does_not_take_over_its_voice():
    ids, _ = match((9, "S2", 0, 0), speakers=[absent("S1", 0, segments=1, sequence=105)])
    assert ids == ["S2"]
