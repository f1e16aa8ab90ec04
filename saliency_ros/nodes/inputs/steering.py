"""The subscriptions to what steers attention."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from saliency_ros.messages.commands import STEERING
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.ros_types import message_class
from saliency_ros.nodes.support.scope import Scope

_QUEUE = 50


class SteeringTopic:
    """One of `STEERING`, in whichever of its types is published.

    Args:
        hear: Is given the role and each message, or None for one that cannot be read.

    Attributes:
        fault: Why its publisher cannot be heard, if it cannot.
    """

    def __init__(self, scope: Scope, role: str, hear: Callable[[str, Any], None]) -> None:
        self._name, self._kinds = STEERING[role]
        self._usable = [kind for kind in self._kinds if find_spec(kind.partition("/")[0])]
        self._scope, self._hear = scope.enter_context(Scope(scope.node)), partial(hear, role)
        self._resolved: str = scope.node.resolve_topic_name(self._name)
        self._kind = self.fault = ""
        self._follow()
        scope.keep_checking(self._follow)

    def has_a_publisher(self) -> bool:
        """As far as discovery has got."""
        return bool(self._scope.node.count_publishers(self._resolved))

    def _follow(self) -> None:
        publishers = self._scope.node.get_publishers_info_by_topic(self._resolved)
        offered = sorted({each.topic_type.replace("/msg/", "/") for each in publishers})
        fitting = [kind for kind in self._usable if kind in offered]
        self.fault = self._explain(offered[0]) if offered and not fitting else ""
        kind = next(iter(fitting), self._kind or next(iter(self._usable), ""))
        if kind != self._kind:
            self._kind = kind
            self._scope.close()
            MatchedSubscription(
                self._scope,
                message_class(kind),
                self._name,
                self._hear,
                _QUEUE,
                fresh=True,
                on_unreadable=partial(self._hear, None),
            )

    def _explain(self, kind: str) -> str:
        remedy = f"publish {' or '.join(self._kinds)}"
        if kind in self._kinds:
            remedy = f"install the ROS package {kind.partition('/')[0]}"
        return f"{self._resolved} carries {kind}; {remedy}"
