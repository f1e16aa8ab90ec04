"""A subscription that hears reliable and best-effort publishers alike."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

_SECONDS_BETWEEN_CHECKS = 0.25


class MatchedSubscription:
    """Follows its publishers' reliability.

    A reliable subscriber hears nothing from a best-effort camera. A best-effort one hears both, but
    loses large images that a reliable camera would have sent again.
    """

    def __init__(self, node: Node, kind: Any, topic: str, callback: Callable[[Any], None]) -> None:
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._resolved = node.resolve_topic_name(topic)
        self._reliability = self._offered() or ReliabilityPolicy.RELIABLE
        self._subscription = self._subscribe()
        # On a steady clock, since simulated time may not be running yet.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(_SECONDS_BETWEEN_CHECKS, self._follow, clock=steady)

    def destroy(self) -> None:
        """Stops listening."""
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def _offered(self) -> ReliabilityPolicy | None:
        publishers = self._node.get_publishers_info_by_topic(self._resolved)
        offers = {publisher.qos_profile.reliability for publisher in publishers}
        if ReliabilityPolicy.BEST_EFFORT in offers:
            return ReliabilityPolicy.BEST_EFFORT
        return ReliabilityPolicy.RELIABLE if offers else None

    def _subscribe(self) -> Any:
        qos = QoSProfile(depth=1, reliability=self._reliability)
        return self._node.create_subscription(self._kind, self._topic, self._callback, qos)

    def _follow(self) -> None:
        offered = self._offered()
        if offered not in (None, self._reliability):
            self._reliability = offered
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe()
            name = self._reliability.name.lower().replace("_", " ")
            self._node.get_logger().info(f"Listening to {self._resolved} as {name}, to match it")
