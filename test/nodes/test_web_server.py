"""The page's server, without ROS."""

import asyncio
import json
from contextlib import closing

import aiohttp
import pytest

from saliency_ros.errors import ConfigError
from saliency_ros.nodes.web.board import Board
from saliency_ros.nodes.web.server import Server
from saliency_ros.nodes.web.settings import WebSettings


@pytest.fixture
def server():
    board, commands = Board(), []
    settings = WebSettings(port=0, names=["Robot.lan"], rate=60)
    with closing(Server(settings, board, commands.append, lambda: None)) as server:
        server.board, server.commands, server.port = board, commands, server.url.rpartition(":")[2]
        yield server


def with_session(work):
    async def run():
        async with aiohttp.ClientSession() as session:
            return await asyncio.wait_for(work(session), 60)

    return asyncio.run(run())


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(server):
    assert server.is_local and server.url.startswith("http://127.0.0.1:")
    with pytest.raises(ConfigError, match=f"port {server.port}: Address already in use"):
        Server(WebSettings(port=server.port), Board(), print, print)
    with pytest.raises(ConfigError, match="address"):
        WebSettings.from_sources(None, {"address": ""})


@pytest.mark.parametrize(
    ("host", "origin", "page", "live"),
    [
        ("127.0.0.1:PORT", "http://127.0.0.1:PORT", 200, 101),
        ("localhost:9000", "http://localhost:9000", 200, 101),  # Through a tunnel.
        ("[::1]:PORT", "http://[::1]:PORT", 200, 101),
        ("robot.lan", "https://robot.lan", 200, 101),
        ("127.0.0.1:PORT", "http://site.example", 200, 403),
        ("127.0.0.1:PORT", "http://127.0.0.1:1", 200, 403),
        ("127.0.0.1:PORT", "null", 200, 403),
        ("127.0.0.1:PORT", None, 200, 403),
        ("site.example:PORT", "http://site.example:PORT", 403, 403),  # DNS rebinding.
        ("localhost.site.example", "http://localhost.site.example", 403, 403),
        ("[", "http://[", 403, 403),
    ],
)
def test_only_its_own_page_gets_in(server, host, origin, page, live):
    """Each request goes to the test's own server; only its headers differ."""
    given = {"Host": host, "Origin": origin}
    headers = {name: each.replace("PORT", server.port) for name, each in given.items() if each}

    async def knock(session):
        async with session.get(server.url, headers=headers) as answer:
            policy = answer.headers.get("Content-Security-Policy", "")
            assert answer.status != 200 or "frame-ancestors 'none'" in policy
        try:
            async with session.ws_connect(f"{server.url}/live", headers=headers):
                return answer.status, 101
        except aiohttp.WSServerHandshakeError as error:
            return answer.status, error.status

    statuses = with_session(knock)
    assert statuses == (page, live) or (host == "[" and min(statuses) >= 400)


def test_a_slow_viewer_skips_pictures_but_no_event(server):
    built = []

    def post(number):
        server.board.post("overlay", lambda: built.append(number) or number)
        server.board.tell({"id": number})

    async def view(session):
        async with session.ws_connect(f"{server.url}/live", origin=server.url) as socket:
            updates = []
            for numbers in ([1], [2, 3, 4]):
                for number in numbers:
                    post(number)
                    await asyncio.sleep(0.03)
                await socket.send_str("a command")
                await socket.send_str("next")
                updates.append(await socket.receive_json())
            await socket.send_str(json.dumps("x" * 2000))
            assert (await socket.receive()).type != aiohttp.WSMsgType.TEXT
            return updates

    first, second = with_session(view)
    assert first == {"overlay": 1, "events": [{"id": 1}]}
    assert second == {"overlay": 4, "events": [{"id": 2}, {"id": 3}, {"id": 4}]}
    assert built == [1, 4] and server.commands == ["a command"] * 2
