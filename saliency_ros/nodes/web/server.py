"""Serves the page's files, and the one WebSocket that carries all it shows and all it asks."""

import asyncio
import ipaddress
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from aiohttp import WSMsgType, web

from saliency_ros.errors import ConfigError
from saliency_ros.nodes.web.board import Board, Bookmark
from saliency_ros.nodes.web.settings import WebSettings

_PAGE = Path(__file__).with_name("page")
_HEADERS = {
    # No other site may frame the page, where it could lure a click onto it.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_LONGEST_COMMAND, _SECONDS_BETWEEN_PINGS = 1024, 10.0
_NEXT = "next"
"""A viewer says this when it has drawn an update, so that none piles up on a slow link."""


class Server:
    """Listens from its making until `close`, on a thread that also calls the two functions.

    Args:
        obey: Is given each command's text.
        on_viewers: Is called when `viewers` has changed.

    Attributes:
        viewers: The open connections.
        url: Where a browser on this machine finds the page.
        is_local: Whether only this machine can reach it.
    """

    def __init__(
        self,
        settings: WebSettings,
        board: Board,
        obey: Callable[[str], None],
        on_viewers: Callable[[], None],
    ) -> None:
        self._settings, self._board, self._obey = settings, board, obey
        self._on_viewers = on_viewers
        self._names = {"localhost", *(each.lower() for each in settings.names)}
        self.viewers: set[web.WebSocketResponse] = set()
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/", self._index), web.get("/live", self._live)])
        app.router.add_static("/", _PAGE)
        app.on_shutdown.append(self._dismiss)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._run(self._listen())
        except OSError as error:
            self.close()
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ConfigError(
                f"cannot serve the page on {settings.address}, port {settings.port}: {why}; "
                "set another port or address"
            ) from error
        bound = [ipaddress.ip_address(each[0]) for each in self._runner.addresses]
        self.is_local = all(each.is_loopback for each in bound)
        host = "127.0.0.1" if bound[0].is_unspecified else str(bound[0])
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._runner.addresses[0][1]}"

    def close(self) -> None:
        """Frees the port."""
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, work: Any) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, self._settings.address, self._settings.port).start()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """A site can point its own name at this machine, but the browser then sends that name."""
        if not self._is_ours(request.headers.get("Host", "")):
            raise web.HTTPForbidden(
                text="Open this page by its IP address, or add this name to web_node's `names`."
            )
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    def _is_ours(self, host: str) -> bool:
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        return False

    async def _index(self, _: web.Request) -> web.StreamResponse:
        return web.FileResponse(_PAGE / "index.html")

    async def _live(self, request: web.Request) -> web.StreamResponse:
        # Browsers let any site open a WebSocket, and only tell us which site it is.
        own = f"http://{request.host}", f"https://{request.host}"
        if request.headers.get("Origin") not in own:
            raise web.HTTPForbidden(text="Only this node's own page may connect.")
        socket = web.WebSocketResponse(
            timeout=0.5,
            heartbeat=_SECONDS_BETWEEN_PINGS,
            compress=False,
            max_msg_size=_LONGEST_COMMAND,
        )
        await socket.prepare(request)
        ready = asyncio.Event()
        feeding = asyncio.create_task(self._feed(socket, ready))
        self.viewers.add(socket)
        self._on_viewers()
        try:
            async for message in socket:
                if message.type == WSMsgType.TEXT and message.data == _NEXT:
                    ready.set()
                elif message.type == WSMsgType.TEXT:
                    self._obey(message.data)
        finally:
            feeding.cancel()
            self.viewers.discard(socket)
            self._on_viewers()
        return socket

    async def _feed(self, socket: web.WebSocketResponse, ready: asyncio.Event) -> None:
        read = Bookmark()
        with suppress(ConnectionError):
            while await ready.wait():
                due = self._loop.time() + 1 / self._settings.rate
                if news := self._board.news(read):
                    ready.clear()
                    await socket.send_json(news)
                await asyncio.sleep(due - self._loop.time())

    async def _dismiss(self, _: web.Application) -> None:
        await asyncio.gather(*(each.close() for each in list(self.viewers)))
