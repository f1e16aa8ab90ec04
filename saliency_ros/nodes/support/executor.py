"""An executor that spends little on each message."""

from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node


class LeanExecutor:
    """Hands raw messages straight to their callbacks, and leaves the rest to rclpy's executor.

    That one lists some sixty things to wait for, twice for each message: 2 ms for a frame and its
    `CameraInfo`. This waits only for subscriptions, timers and services. Events, such as a mismatch
    of QoS, keep until a timer is due. It does not suit a node with clients or actions.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._rest = node, SingleThreadedExecutor()
        self._rest.add_node(node)
        self._sizes: tuple[int, ...] = ()
        self._wait_set: Any = None

    def spin_once(self, timeout_sec: float) -> None:
        """Waits, then takes a message from each topic that has one, and one other piece of work."""
        node = self._node
        topics, timers, services = [*node.subscriptions], [*node.timers], [*node.services]
        if (sizes := (len(topics), 0, len(timers), 0, len(services), 0)) != self._sizes:
            self._sizes, self._wait_set = sizes, rcl.WaitSet(*sizes, node.context.handle)
        waiting = self._wait_set
        waiting.clear_entities()
        for each in topics:
            waiting.add_subscription(each.handle)
        for each in timers:
            waiting.add_timer(each.handle)
        for each in services:
            waiting.add_service(each.handle)
        waiting.wait(round(timeout_sec * 1e9))

        ready = waiting.get_ready_entities("subscription")
        raw = [each for each in topics if each.handle.pointer in ready and each.raw]
        more = len(raw) < len(ready) or any(map(waiting.get_ready_entities, ("timer", "service")))
        for each in raw:
            alive = each in node.subscriptions  # An earlier callback may have ended it.
            if alive and (taken := each.handle.take_message(each.msg_type, each.raw)):
                each.callback(*taken)
        if more:
            self._rest.spin_once(timeout_sec=0)

    def shutdown(self) -> None:
        """As any executor's."""
        self._wait_set = None
        self._rest.shutdown()
