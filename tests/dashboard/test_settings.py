import dataclasses

import pytest

from streamclust.dashboard.settings import DEFAULT_ADDRESS, HttpSettings
from streamclust.dashboard.web.port import listening
from streamclust.errors import InputError

ANY_PORT = HttpSettings("127.0.0.1", 0)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (DEFAULT_ADDRESS, HttpSettings("127.0.0.1", 8080, movable=True)),
        ("9000", HttpSettings("127.0.0.1", 9000)),
        ("http://localhost:9000/", HttpSettings("localhost", 9000)),
        ("[::1]:9000", HttpSettings("::1", 9000)),
        (" OFF", None),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, meant):
    assert HttpSettings.parse(typed) == meant


@pytest.mark.parametrize(
    "typed", ["", ":80", "localhost", "localhost:99999", "::1:80", "https://localhost:1"]
)
def test_any_other_is_refused_with_the_form(typed):
    with pytest.raises(InputError, match="HOST:PORT"):
        HttpSettings.parse(typed)


@pytest.mark.parametrize("address", ["0.0.0.0:8080", "[::]:8080", "radio.example:8080"])
def test_beyond_loopback_it_needs_a_good_token(address):
    for token, cause in ((None, "needs a token"), ("", "at least 16"), ("short", "at least 16")):
        with pytest.raises(InputError, match=cause):
            HttpSettings.parse(address, token)
    assert "x" * 16 not in repr(HttpSettings.parse(address, "x" * 16))


def test_a_taken_port_is_an_error_unless_it_is_the_default():
    with listening(ANY_PORT) as first:
        chosen = dataclasses.replace(ANY_PORT, port=first.number)
        with pytest.raises(InputError, match="in use"), listening(chosen):
            pass
        with listening(dataclasses.replace(chosen, movable=True)) as second:
            assert second.number != first.number
            assert (first.moved, second.moved) == (False, True)
