"""The `PointHead` action server."""

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from saliency_ros.head.look import Look
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.support.lifecycle import ManagedNode
from saliency_ros.nodes.support.ros_types import action_class


def look_for(target: PointStamped, **more: Any) -> Look:
    """The command to look at a point."""
    header, point = target.header, target.point
    return Look(
        (point.x, point.y, point.z), header.frame_id, nanoseconds(header.stamp) / 1e9, **more
    )


class PointHeadServer:
    """Reports on looks without blocking the executor. A goal succeeds when the head arrives."""

    def __init__(
        self, node: ManagedNode[Any], begin: Callable[[Look], None], cancel: Callable[[Look], None]
    ) -> None:
        self._node, self._begin, self._cancel = node, begin, cancel
        self._kind = action_class("control_msgs/PointHead")
        self._goals: list[tuple[Any, Look, Future]] = []
        self._server = ActionServer(
            node,
            self._kind,
            node.resolve_topic_name("head/point_head"),
            self._execute,
            goal_callback=lambda _: GoalResponse.ACCEPT if node.running else GoalResponse.REJECT,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def report(self) -> None:
        """Gives each goal its feedback or its end."""
        for goal, look, ended in self._goals:
            if goal.is_cancel_requested:
                self._cancel(look)
            if look.outcome:
                ended.set_result(None)
            elif look.error >= 0:
                goal.publish_feedback(self._kind.Feedback(pointing_angle_error=look.error))
        self._goals = [each for each in self._goals if not each[2].done()]

    async def _execute(self, goal: Any) -> Any:
        asked, ended = goal.request, Future(executor=self._node.executor)
        axis = asked.pointing_axis
        look = look_for(
            asked.target,
            min_duration=nanoseconds(asked.min_duration) / 1e9,
            max_velocity=asked.max_velocity,
            pointing_frame=asked.pointing_frame,
            pointing_axis=(axis.x, axis.y, axis.z),
        )
        self._goals.append((goal, look, ended))
        self._begin(look)
        await ended
        if goal.is_cancel_requested:
            self._cancel(look)
            goal.canceled()
        elif look.outcome == "arrived":
            goal.succeed()
        else:
            if look.outcome == "failed":  # The result has no room for the reason.
                self._node.get_logger().warning(f"PointHead failed: {look.reason}")
            goal.abort()
        return self._kind.Result()
