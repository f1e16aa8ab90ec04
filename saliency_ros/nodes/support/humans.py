"""The publishers of REP 155, which come and go with the people."""

from typing import Any

from rclpy.publisher import PublisherEventCallbacks
from std_msgs.msg import Header

from saliency_ros.messages.humans import HUMAN_TOPICS, TRACKED, personal_topics
from saliency_ros.messages.outputs import Outputs
from saliency_ros.nodes.support.outputs import installed, publish
from saliency_ros.nodes.support.ros_types import message_class
from saliency_ros.nodes.support.scope import Scope

_QUEUE, _SHARED_QUEUE = 2, 100
_LINGER_NS = 10**9
"""A face that is missed for a moment keeps its publishers, since discovery takes a while."""


class HumanPublishers:
    """They last as long as `scope`."""

    def __init__(self, scope: Scope) -> None:
        import scipy.spatial.transform  # noqa: F401  # Now, and not in the first frame with a face.

        self._node, self._header = scope.node, Header()
        kinds = installed(self._node, {topic: kind for topic, (kind, _) in HUMAN_TOPICS.items()})
        self._publishers = {
            topic: self._create(kind, topic, _SHARED_QUEUE) for topic, kind in kinds.items()
        }
        self._used_ns: dict[str, int] = {}
        scope.callback(lambda: self._destroy(list(self._publishers)))

    def publish(self, outputs: Outputs) -> None:
        """On the worker's thread."""
        self._header, now_ns = outputs.header, outputs.result.stamp_ns
        personal = personal_topics(outputs) if TRACKED.keys() <= self._publishers.keys() else {}
        for topic, (kind, _) in personal.items():
            if topic not in self._publishers:
                self._publishers[topic] = self._create(message_class(kind), topic, _QUEUE)
            self._used_ns[topic] = now_ns
        publish(self._publishers, HUMAN_TOPICS | personal, outputs)
        self._destroy([name for name, at in self._used_ns.items() if abs(now_ns - at) > _LINGER_NS])

    def lose_everyone(self) -> None:
        """Once frames have stopped. A listener keeps its people until a list lacks them."""
        for topic in TRACKED.keys() & self._publishers.keys():
            publisher = self._publishers[topic]
            publisher.publish(publisher.msg_type(header=self._header))
        self._destroy(list(self._used_ns))

    def shows_pictures(self) -> bool:
        """Whether anything listens to the lists of people, and so may ask for their pictures."""
        return any(self._node.count_subscribers(topic) for topic in TRACKED)

    def _create(self, kind: Any, topic: str, queue: int) -> Any:
        # With no events the executor never touches it, so that another thread may destroy it.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self._node.create_publisher(kind, topic, queue, event_callbacks=events)

    def _destroy(self, topics: list[str]) -> None:
        for topic in topics:
            self._used_ns.pop(topic, None)
            self._node.destroy_publisher(self._publishers.pop(topic))
