import pytest

from streamclust.embedding.voiceprint import Voiceprint
from streamclust.model.folder import load_model
from streamclust.speakers.assigner import OnlineAssigner
from tests.windows import embedded, spoken, voiceprint


def assigner_of(turns, speakers, **absent):
    backend = load_model().backend
    return OnlineAssigner(backend.plda, backend.linkage, backend.arrival, turns, speakers, absent)


def four_known(**absent):
    turns, truth = spoken(4, 8)
    return assigner_of(turns, [f"S{voice}" for voice in truth], **absent)


def test_known_voices_get_their_speaker_and_three_strangers_in_four_get_none():
    known = four_known()
    assert [known.assign(embedded(voice, 9)).speaker for voice in range(4)] == ["S0", "S1", "S2", "S3"]
    strangers = [known.assign(embedded(voice, 0)) for voice in range(4, 20)]
    mistaken = [confidence for speaker, confidence in strangers if speaker]
    assert len(mistaken) <= 4


def test_no_stranger_is_taken_for_someone_as_surely_as_a_known_voice_is():
    known = four_known()
    strangers = [known.assign(embedded(voice, 0)) for voice in range(4, 20)]
    mistaken = [confidence for speaker, confidence in strangers if speaker]
    assert max(mistaken, default=0) < min(known.assign(embedded(voice, 9)).confidence for voice in range(4))


def test_the_second_voice_of_a_stream_is_new():
    fresh = assigner_of([], [])
    fresh.add("S1", embedded(0, 0))
    assert [fresh.assign(embedded(voice, 1)).speaker for voice in range(4)] == ["S1", None, None, None]


def test_an_absent_voice_is_known_until_it_is_dropped():
    known = four_known(away=Voiceprint.pool([voiceprint(5, number) for number in range(8)]))
    assert known.assign(embedded(5, 9)).speaker == "away"
    known.rename({"away": None})
    assert known.assign(embedded(5, 9)).speaker != "away"


def test_the_first_voice_is_new_for_certain():
    assert assigner_of([], []).assign(embedded(0, 0)) == (None, 1.0)


@pytest.fixture
def with_radios():
    turns, truth = spoken(4, 10)
    turns = [turn._replace(radio_id=f"radio {voice}") for turn, voice in zip(turns, truth, strict=True)]
    return assigner_of(turns, [f"S{voice}" for voice in truth])


def test_a_radio_that_has_proved_reliable_makes_a_short_turn_surer(with_radios):
    turns = [(voice, embedded(voice, number, 0.6)) for voice in range(4) for number in range(60, 64)]

    def support(radio_of):
        found = [
            (voice, with_radios.assign(turn._replace(radio_id=radio_of(voice)))) for voice, turn in turns
        ]
        return sum(each.confidence for voice, each in found if each.speaker == f"S{voice}") / len(found)

    assert support(lambda voice: f"radio {voice}") > max(0.9, support(lambda voice: None))


def test_a_clear_voice_overrules_its_radio(with_radios):
    borrowed = [embedded(voice, 11, radio_id=f"radio {(voice + 1) % 4}") for voice in range(4)]
    assert [with_radios.assign(turn).speaker for turn in borrowed] == ["S0", "S1", "S2", "S3"]


def test_a_renamed_speaker_keeps_its_voice_and_its_radio(with_radios):
    turn = embedded(2, 11, radio_id="radio 2")
    before = with_radios.assign(turn)
    with_radios.rename({"S2": "S9"})
    assert with_radios.assign(turn) == before._replace(speaker="S9")
