"""The publishers of a frame's results."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions

from saliency_ros.messages.outputs import EVENTS_TOPIC, Outputs, Topics
from saliency_ros.nodes.support.ros_types import message_class

_QUEUE, _EVENTS_QUEUE = 2, 1000


def create_publisher(node: Node, kind: Any, topic: str) -> Any:
    """Reliable, and open to QoS overrides. Its queue is short where only the newest matters."""
    overridable = QoSOverridingOptions.with_default_policies()
    queue = _EVENTS_QUEUE if topic == EVENTS_TOPIC else _QUEUE
    return node.create_publisher(kind, topic, queue, qos_overriding_options=overridable)


def installed(node: Node, kinds: Mapping[str, str]) -> dict[str, Any]:
    """The message class of each topic whose package is installed. One line names the rest."""
    packages = {topic: kind.partition("/")[0] for topic, kind in kinds.items()}
    missing = {topic: package for topic, package in packages.items() if not find_spec(package)}
    if missing:
        lacking = " and ".join(sorted(set(missing.values())))
        node.get_logger().info(f"Without {lacking} there is no {', '.join(missing)}")
    return {name: message_class(kind) for name, kind in kinds.items() if name not in missing}


def publish(publishers: dict[str, Any], topics: Topics, outputs: Outputs) -> None:
    """Builds only what someone listens to."""
    for topic, (_, build) in topics.items():
        if topic in publishers and publishers[topic].get_subscription_count():
            for message in outputs.messages(build):
                publishers[topic].publish(message)
