from streamclust.backend.context import EmbeddedTurn, Link, find_links, radio_numbers


def links(*turns):
    """Of (time, radio id) pairs, for turns of 2 s."""
    turns = [EmbeddedTurn(None, time, 2.0, radio) for time, radio in turns]
    return {
        (one, other, Link(kind))
        for one, other, kind in zip(*find_links(turns, radio_numbers(turns)), strict=True)
    }


def test_an_exchange_is_linked_and_a_turn_after_a_long_silence_is_not():
    found = links((0, None), (3, None), (6, None), (1000, None))
    assert found == {(0, 1, Link.NEXT), (1, 2, Link.NEXT), (0, 2, Link.REPLY)}


def test_a_late_answer_is_only_part_of_the_incident():
    found = links((0, None), (20, None), (60, None))
    assert found == {(0, 1, Link.INCIDENT), (1, 2, Link.INCIDENT), (0, 2, Link.INCIDENT)}


def test_without_times_the_order_links():
    assert links(*[(None, None)] * 3) == {(0, 1, Link.NEXT), (1, 2, Link.NEXT), (0, 2, Link.REPLY)}


def test_a_turn_from_the_past_is_no_answer():
    assert links((5000, None), (0, None)) == set()


def test_a_radio_links_each_use_to_the_next_however_far():
    found = links((0, "7"), (100, "7"), (1000, "8"), (2000, None), (3000, None), (9000, "7"))
    assert found == {(0, 1, Link.INCIDENT), (0, 1, Link.RADIO_SOON), (1, 5, Link.RADIO_LATER)}
