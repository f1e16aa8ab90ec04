"""What there is to show. The node writes it, and the server's thread reads it."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

_EVENTS_KEPT = 200


@dataclass
class Bookmark:
    """How far one viewer has read."""

    events: int = 0
    items: dict[str, Callable[[], Any]] = field(default_factory=dict)


class Board:
    """The newest of each item, and the last events. So a slow viewer skips pictures, not events."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._items: dict[str, Callable[[], Any]] = {}
        self._events: deque[tuple[int, dict[str, Any]]] = deque(maxlen=_EVENTS_KEPT)
        self._count = 0

    def post(self, name: str, build: Callable[[], Any]) -> None:
        """Replaces an item. It is built at most once, and only if somebody reads it."""
        with self._lock:
            self._items[name] = cache(build)

    def tell(self, event: dict[str, Any]) -> None:
        """Adds an event."""
        with self._lock:
            self._count += 1
            self._events.append((self._count, event))

    def clear(self) -> None:
        """Forgets it all."""
        with self._lock:
            self._items.clear()
            self._events.clear()

    def news(self, read: Bookmark) -> dict[str, Any]:
        """What is new since `read`, which is moved on. An item that builds as None is left out."""
        with self._lock:
            items = {k: each for k, each in self._items.items() if read.items.get(k) is not each}
            events = [event for number, event in self._events if number > read.events]
            read.events = self._count
        read.items |= items
        built = {name: build() for name, build in items.items()} | {"events": events or None}
        return {name: each for name, each in built.items() if each is not None}
