"""A subscription that hears every kind of publisher."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from saliency_ros.errors import InputError
from saliency_ros.nodes.inputs.wire import ignoring_stamps, read_message
from saliency_ros.nodes.support.ros_types import message_class
from saliency_ros.nodes.support.scope import Scope

_SECONDS_BETWEEN_WARNINGS = 5.0
_TF_QUEUE = 100


class MatchedSubscription:
    """Follows its publishers' reliability and durability.

    A reliable subscriber hears nothing from a best-effort camera. A best-effort one hears both, but
    loses large images that a reliable camera would have sent again. Likewise only a transient-local
    one hears what was latched before it came, and it hears nothing from a volatile publisher.

    Args:
        on_lost: Is told how many messages were sent and never came.
        latched: Stay reliable and transient local, whoever else publishes.
        fresh: Stay volatile, since an old command must not be obeyed, nor any twice.
        on_unreadable: Is called for a message that cannot be read.
        timed: Give `callback` the time of sending too, in nanoseconds on the publisher's clock.
            Every subscriber is told the same one; on Humble it is 0.
        any_stamp: The stamp, with which each message begins, is of no use. So one that differs from
            the last in nothing else is not read, and `callback` gets the last again.
    """

    def __init__(
        self,
        scope: Scope,
        kind: Any,
        topic: str,
        callback: Callable[..., None],
        depth: int = 1,
        *,
        on_lost: Callable[[int], None] | None = None,
        latched: bool = False,
        fresh: bool = False,
        on_unreadable: Callable[[], None] = lambda: None,
        timed: bool = False,
        any_stamp: bool = False,
    ) -> None:
        node = scope.node
        self._on_lost, self._latched, self._timed = on_lost, latched, timed
        self._read: Callable[[bytes], Any] = partial(read_message, kind=kind)
        if any_stamp:
            self._read = ignoring_stamps(self._read)
        self._fresh, self._on_unreadable = fresh, on_unreadable
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._resolved, self._depth = node.resolve_topic_name(topic), depth
        self._policies = self._offered() or (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
        self._subscription = self._subscribe()
        scope.callback(lambda: node.destroy_subscription(self._subscription))
        scope.keep_checking(self._follow)

    def _offered(self) -> tuple[ReliabilityPolicy, DurabilityPolicy] | None:
        if self._latched:
            return ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL
        offers = [
            each.qos_profile for each in self._node.get_publishers_info_by_topic(self._resolved)
        ]
        if not offers:
            return None
        lossy = any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offers)
        latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers)
        latched &= not self._fresh
        return (
            ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
            DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self) -> Any:
        reliability, durability = self._policies
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        events, on_lost = SubscriptionEventCallbacks(), self._on_lost
        if on_lost:
            events.message_lost = lambda event: on_lost(event.total_count_change)
        told_more = hasattr(Subscription, "CallbackType")
        take = self._take if told_more else lambda wire, *_: self._take(wire, {})
        # Raw, because Fast DDS can loop for ever on a message that it fails to deserialise.
        return self._node.create_subscription(
            self._kind, self._topic, take, qos, event_callbacks=events, raw=True
        )

    def _take(self, wire: bytes, info: Mapping[str, Any]) -> None:
        try:
            message = self._read(wire)
        except InputError as error:
            text = f"On {self._resolved}, {error}"
            self._node.get_logger().warning(text, throttle_duration_sec=_SECONDS_BETWEEN_WARNINGS)
            self._on_unreadable()
        else:
            self._callback(message, *([info.get("source_timestamp") or 0] if self._timed else []))

    def _follow(self) -> None:
        offered = self._offered()
        if offered is not None and offered != self._policies:
            self._policies = offered
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe()
            names = ", ".join(each.name.lower().replace("_", " ") for each in offered)
            self._node.get_logger().info(f"Listening to {self._resolved} as {names}, to match it")


def subscribe_to_tf(scope: Scope, take: Callable[..., None]) -> None:
    """Gives `take` each message, and whether it is `static`."""
    kind = message_class("tf2_msgs/TFMessage")
    # The static ones twice, since a volatile publisher must not hide what others have latched.
    for topic, latched in (("/tf", False), ("/tf_static", True), ("/tf_static", False)):
        callback = partial(take, static=topic == "/tf_static")
        MatchedSubscription(scope, kind, topic, callback, _TF_QUEUE, latched=latched)
