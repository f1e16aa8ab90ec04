"""Ties a node's timers, publishers and subscriptions to one stretch of its life."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from saliency_ros.nodes.support.outputs import create_publisher

_SECONDS_BETWEEN_CHECKS = 0.5
_checks: WeakKeyDictionary[Node, list[Callable[[], None]]] = WeakKeyDictionary()


class Scope(ExitStack):
    """`close` ends whatever was made in it, the newest first. It can then be used again."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.node = node

    def every(self, seconds: float, callback: Callable[[], None], steady: bool = True) -> Any:
        """A timer. A steady one runs even while simulated time does not."""
        clock = Clock(clock_type=ClockType.STEADY_TIME) if steady else None
        timer = self.node.create_timer(seconds, callback, clock=clock)
        self.callback(self.node.destroy_timer, timer)
        return timer

    def keep_checking(self, check: Callable[[], None]) -> None:
        """Calls `check` twice a second. A node's checks share a timer, since waking is dear."""
        if self.node not in _checks:
            _checks[self.node] = []
            Scope(self.node).every(_SECONDS_BETWEEN_CHECKS, partial(_run, _checks[self.node]))
        _checks[self.node].append(check)
        self.callback(_checks[self.node].remove, check)

    def publisher(self, kind: Any, topic: str) -> Any:
        """See `create_publisher`."""
        publisher = create_publisher(self.node, kind, topic)
        self.callback(self.node.destroy_publisher, publisher)
        return publisher


def _run(checks: list[Callable[[], None]]) -> None:
    for check in checks.copy():
        if check in checks:  # An earlier one may have ended it.
            check()
