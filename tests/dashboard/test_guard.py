import os
import socket
import sys

import pytest

from streamclust.dashboard.web import guard
from streamclust.dashboard.web.peers import socket_owner
from tests.agent.agents import arrival
from tests.dashboard.site import running_site

PRIVATE = ["/", "/api/streams", "/api/view?stream=fire", "/streams/fire/segments/0-0.wav"]
TOKEN = "0123456789abcdef"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a socket is")


async def statuses(site, paths, **headers):
    return {(await site.get(path, headers=headers)).status for path in paths}


async def test_another_host_or_origin_is_refused(site):
    await site.send([arrival(0)])
    for host in ("localhost:9000", "[::1]:8080", "LOCALHOST"):  # as through a tunnel
        assert await statuses(site, PRIVATE, Host=host, Origin=f"http://{host}") == {200}
    for host in ("radio.example", "localhost.radio.example", "127.0.0.1.radio.example", "["):
        assert await statuses(site, [*PRIVATE, "/metrics"], Host=host) == {403}
    for origin in ("http://radio.example", "null", "http://127.0.0.1:1"):
        assert await statuses(site, PRIVATE, Origin=origin) == {403}
        assert (await site.control({"Origin": origin}, action="forget", speaker="S1")).status == 403
    assert (await site.control({"Content-Type": "text/plain"}, action="forget", speaker="S1")).status == 415
    assert len((await site.view())["speakers"]) == 1


async def test_only_the_pages_own_files_are_served_and_all_under_the_policy(site):
    for path, status in (("/page/live.js", 200), ("/page/..%2Fview.py", 404), ("/absent", 404)):
        response = await site.get(path)
        assert response.status == status
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


async def test_with_a_token_all_data_needs_it():
    async with running_site(token=TOKEN) as site:
        await site.send([arrival(0)])
        paths = [*PRIVATE, "/metrics"]
        assert await statuses(site, [*paths, "/healthz"]) == {401}
        for wrong in ("Bearer", f"Bearer {TOKEN}0", "Bearer é", TOKEN):
            assert await statuses(site, paths, Authorization=wrong) == {401}
        assert (await site.control(action="forget", speaker="S1")).status == 401
        assert await statuses(site, paths, Authorization=f"Bearer {TOKEN}", Host="radio.example") == {200}


@linux_only
@pytest.mark.parametrize("owner", [os.geteuid() + 1, None], ids=["another user", "nobody known"])
async def test_without_a_token_other_local_users_get_only_the_metrics(site, monkeypatch, owner):
    await site.send([arrival(0)])
    monkeypatch.setattr(guard, "socket_owner", lambda *_: owner)
    assert await statuses(site, PRIVATE) == {403}
    assert (await site.control(action="forget", speaker="S1")).status == 403
    assert await statuses(site, ["/metrics"]) == {200}


@linux_only
def test_a_socket_has_its_owner_until_it_is_closed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            ends = client.getsockname(), server.getsockname()
            assert socket_owner(*ends) == socket_owner(server.getsockname()) == os.geteuid()
        assert socket_owner(*ends) is None
