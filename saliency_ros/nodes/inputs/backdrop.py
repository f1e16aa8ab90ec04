"""The camera's pictures for a node that needs them only to draw on."""

from collections import deque
from collections.abc import Callable

import numpy as np

from saliency_ros.cameras.reduced import Decoded
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.inputs.camera import Arrival, Camera
from saliency_ros.nodes.inputs.throughput import Throughput
from saliency_ros.nodes.support.lifecycle import describe
from saliency_ros.nodes.support.scope import Scope

_KEPT = 12
_SECONDS_BETWEEN_CHECKS = 0.25


class Backdrop:
    """Listens to the camera only while its pictures are `needed`."""

    def __init__(self, scope: Scope, transport: str, needed: Callable[[], bool]) -> None:
        self._needed = needed
        self._node, self._transport, self._wanted = scope.node, transport, False
        self._camera = scope.enter_context(Scope(scope.node))
        self._recent: deque[Arrival] = deque(maxlen=_KEPT)
        scope.every(_SECONDS_BETWEEN_CHECKS, self._follow)

    def picture(self, stamp_ns: int, shape: tuple[int, int]) -> Decoded:
        """The picture of that size nearest to the stamp, or a black one that takes no memory."""
        fitting = [each for each in reversed(self._recent.copy()) if each.frame.shape[:2] == shape]
        if not fitting:
            return np.broadcast_to(np.uint8(0), (*shape, 3))
        gaps = [abs(nanoseconds(each.header.stamp) - stamp_ns) for each in fitting]
        nearest: Decoded = fitting[gaps.index(min(gaps))].frame
        return nearest

    def _follow(self) -> None:
        before, self._wanted = self._wanted, self._needed()
        if not self._wanted:
            self._camera.close()
            self._recent.clear()
        elif not before:
            Camera(self._camera, self._transport, Throughput(), self._recent.append, self._warn)

    def _warn(self, error: Exception) -> None:
        text = f"No picture to draw on: {describe(error)}"
        self._node.get_logger().warning(text, throttle_duration_sec=30)
