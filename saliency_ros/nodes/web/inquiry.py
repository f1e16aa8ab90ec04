"""Asks the saliency node for the settings that say which direction a pixel shows."""

import time
from contextlib import suppress
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from saliency_ros.config import Config
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.web.sight import SETTINGS

_SECONDS_TRUSTED = 5.0


class Inquiry:
    """An answer is trusted only briefly, since the settings or the node itself may change."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope.enter_context(Scope(scope.node))
        self._clients: dict[str, Any] = {}
        self._pending: dict[str, tuple[float, Any]] = {}
        self._answer: tuple[float, Config] | None = None

    @property
    def config(self) -> Config | None:
        """None unless a node has lately answered."""
        answer = self._answer
        return answer[1] if answer and time.monotonic() - answer[0] < _SECONDS_TRUSTED else None

    def forget(self) -> None:
        """Until the next answer."""
        self._answer = None

    def ask(self, names: list[str]) -> None:
        """Each of these nodes, since one that has crashed stays in the graph for a while."""
        node, now = self._scope.node, time.monotonic()
        if set(names) != self._clients.keys():
            self._scope.close()
            self._clients, self._pending = {}, {}
            for name in set(names):
                self._clients[name] = node.create_client(GetParameters, f"{name}/get_parameters")
                self._scope.callback(node.destroy_client, self._clients[name])
        for name, client in self._clients.items():
            asked, future = self._pending.get(name, (0.0, None))
            if future and not future.done():
                if now - asked < _SECONDS_TRUSTED:
                    continue
                client.remove_pending_request(future)
                del self._pending[name]
            if client.service_is_ready():
                future = client.call_async(GetParameters.Request(names=SETTINGS))
                future.add_done_callback(self._on_answer)
                self._pending[name] = now, future

    def _on_answer(self, future: Any) -> None:
        values = map(parameter_value_to_python, getattr(future.result(), "values", []))
        with suppress(ValueError):  # It is some other node, such as a bag's player.
            settings = dict(zip(SETTINGS, values, strict=True))
            self._answer = time.monotonic(), Config.from_sources(None, settings)
