from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.folder import load_model
from streamclust.quality.roster import Roster
from tests.windows import spoken, voiceprint


def roster(**absent):
    voiceprints, truth = spoken(4, 8)
    return Roster(load_model().judge, voiceprints, [f"S{voice}" for voice in truth], absent)


def test_known_voices_get_their_speaker_and_a_stranger_none():
    known = roster()
    assert [known.assign(voiceprint(voice, 9))[0] for voice in range(4)] == ["S0", "S1", "S2", "S3"]
    strangers = [known.assign(voiceprint(voice, 0))[0] for voice in range(4, 8)]
    assert strangers.count(None) >= 3


def test_an_absent_voice_is_known_until_it_is_dropped():
    known = roster(away=Voiceprint.pool([voiceprint(5, number) for number in range(8)]))
    assert known.assign(voiceprint(5, 9))[0] == "away"
    known.drop("away")
    assert known.assign(voiceprint(5, 9))[0] != "away"


def test_the_first_voice_is_new_for_certain():
    assert Roster(load_model().judge, [], []).assign(voiceprint(0, 0)) == (None, 1.0)
