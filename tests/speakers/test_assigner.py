from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.folder import load_model
from streamclust.speakers.assigner import Roster
from tests.windows import spoken, voiceprint


def roster(**absent):
    voiceprints, truth = spoken(4, 8)
    return Roster(load_model().backend, voiceprints, [f"S{voice}" for voice in truth], absent)


def test_known_voices_get_their_speaker_and_most_strangers_none():
    known = roster()
    assert [known.assign(voiceprint(voice, 9))[0] for voice in range(4)] == ["S0", "S1", "S2", "S3"]
    strangers = [known.assign(voiceprint(voice, 0)) for voice in range(4, 20)]
    mistaken = [confidence for speaker, confidence in strangers if speaker]
    assert len(mistaken) <= 8
    assert max(mistaken, default=0) < min(known.assign(voiceprint(voice, 9))[1] for voice in range(4))


def test_the_second_voice_of_a_stream_is_new():
    fresh = Roster(load_model().backend, [], [])
    fresh.add("S1", voiceprint(0, 0))
    assert [fresh.assign(voiceprint(voice, 1))[0] for voice in range(4)] == ["S1", None, None, None]


def test_an_absent_voice_is_known_until_it_is_dropped():
    known = roster(away=Voiceprint.pool([voiceprint(5, number) for number in range(8)]))
    assert known.assign(voiceprint(5, 9))[0] == "away"
    known.drop("away")
    assert known.assign(voiceprint(5, 9))[0] != "away"


def test_the_first_voice_is_new_for_certain():
    assert Roster(load_model().backend, [], []).assign(voiceprint(0, 0)) == (None, 1.0)
