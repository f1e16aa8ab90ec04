"""The four kinds of controller that a head may have."""

from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import Point, PointStamped, Vector3
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from saliency_ros.cameras.axes import in_axes
from saliency_ros.head.controller import HeadController
from saliency_ros.head.kinematics import in_base, in_camera
from saliency_ros.head.moves import Move
from saliency_ros.nodes.support.ros_types import action_class
from saliency_ros.nodes.support.scope import Scope

_SECONDS_BETWEEN_POSITIONS, _FAR, _ABORTED = 0.01, 100.0, 6


class Output:
    """Sends moves for as long as its scope lasts.

    Attributes:
        complaint: What the controller last objected to.
    """

    def __init__(self, scope: Scope, controller: HeadController) -> None:
        self._node, self._controller, self.complaint = scope.node, controller, ""

    def obstacle(self) -> str:
        """Why nothing can be sent now, if so."""
        raise NotImplementedError

    def send(self, move: Move) -> None:
        """Replaces the move that is under way."""
        raise NotImplementedError

    def on_joints(self, state: JointState) -> None:
        """Sees every joint state."""

    def _trajectory(self, move: Move) -> JointTrajectory:
        """Its stamp is zero, which means "start now" on any clock."""
        head, (times, positions, velocities, _) = self._controller.settings, move.as_sent()
        points = [
            JointTrajectoryPoint(
                positions=position.tolist(),
                # Such a driver would take a velocity for the speed at which to go there.
                velocities=[] if head.goal_only else velocity.tolist(),
                time_from_start=_duration(seconds),
            )
            for seconds, position, velocity in zip(times, positions, velocities, strict=True)
        ]
        names = [each.joint for each in head.joints]
        return JointTrajectory(joint_names=names, points=points)


class _TopicOutput(Output):
    def __init__(self, scope: Scope, controller: HeadController, publisher: Any) -> None:
        super().__init__(scope, controller)
        self._publisher = publisher

    def obstacle(self) -> str:
        listens = self._publisher.get_subscription_count()
        return "" if listens else f"No controller listens to {self._publisher.topic_name}"


class TrajectoryOutput(_TopicOutput):
    """The topic of a `joint_trajectory_controller`."""

    def send(self, move: Move) -> None:
        """See `Output`."""
        self._publisher.publish(self._trajectory(move))


class PositionOutput(_TopicOutput):
    """A forward position controller, which is fed the plan one position at a time."""

    def __init__(
        self, scope: Scope, controller: HeadController, publisher: Any, joints: tuple[str, ...]
    ) -> None:
        super().__init__(scope, controller, publisher)
        self._own = [each.joint for each in controller.settings.joints]
        self._names, self._others = list(joints) or self._own, dict[str, float]()
        self._timer = scope.every(_SECONDS_BETWEEN_POSITIONS, self._feed, steady=False)
        self._timer.cancel()

    def obstacle(self) -> str:
        """See `Output`."""
        unknown = set(self._names) - set(self._own) - set(self._others)
        return f"No joint state has {', '.join(sorted(unknown))}" if unknown else super().obstacle()

    def on_joints(self, state: JointState) -> None:
        """The controller's other joints stay where they were first seen."""
        for name, angle in zip(state.name, state.position, strict=False):
            # An exact zero may be a second publisher's.
            if name in self._names and not self._others.get(name) and abs(angle) < 7:
                self._others[name] = angle

    def send(self, move: Move) -> None:
        """See `Output`."""
        if self._timer.is_canceled():
            self._timer.reset()

    def _feed(self) -> None:
        planner, now = self._controller.planner, self._node.get_clock().now().nanoseconds / 1e9
        if (planned := planner.position(now)) is not None:
            angles = self._others | dict(zip(self._own, planned.tolist(), strict=True))
            self._publisher.publish(Float64MultiArray(data=[angles[each] for each in self._names]))
        if not planner.is_moving(now):
            self._timer.cancel()


class _ActionOutput(Output):
    def __init__(self, scope: Scope, controller: HeadController, kind: str, name: str) -> None:
        super().__init__(scope, controller)
        # An action's name is not remapped before Kilted, and a topic's is.
        self._kind, self._name = action_class(kind), scope.node.resolve_topic_name(name)
        self._client = ActionClient(scope.node, self._kind, self._name)
        self._sent = 0
        scope.callback(self._client.destroy)

    def obstacle(self) -> str:
        return "" if self._client.server_is_ready() else f"No controller offers {self._name}"

    def _ask(self, **fields: Any) -> None:
        self._sent += 1
        answer = self._client.send_goal_async(self._kind.Goal(**fields))
        answer.add_done_callback(partial(self._if_last, self._on_answer, self._sent))

    def _if_last(self, take: Callable[[Any], None], number: int, future: Any) -> None:
        """Each goal ends the one before, which is no news."""
        if number == self._sent and future.result() is not None and self._node.running:
            take(future.result())

    def _on_answer(self, goal: Any) -> None:
        if goal.accepted:
            ended = partial(self._if_last, self._on_result, self._sent)
            goal.get_result_async().add_done_callback(ended)
        else:
            self.complaint = f"{self._name} rejects goals; check the joints' names, and `interval`"
            self._controller.planner.forget()

    def _on_result(self, ending: Any) -> None:
        if ending.status == _ABORTED:
            self.complaint = f"{self._name} gave up. {getattr(ending.result, 'error_string', '')}"
            self._controller.planner.forget()


class TrajectoryActionOutput(_ActionOutput):
    """A `FollowJointTrajectory` server."""

    def __init__(self, scope: Scope, controller: HeadController) -> None:
        name = "head_controller/follow_joint_trajectory"
        super().__init__(scope, controller, "control_msgs/FollowJointTrajectory", name)

    def send(self, move: Move) -> None:
        """See `Output`."""
        self._ask(trajectory=self._trajectory(move))


class PointHeadOutput(_ActionOutput):
    """The robot's own `PointHead`, which is given a far point in the camera's frame."""

    def __init__(self, scope: Scope, controller: HeadController) -> None:
        name = "head_controller/point_head_action"
        super().__init__(scope, controller, "control_msgs/PointHead", name)

    def obstacle(self) -> str:
        """See `Output`."""
        if not self._controller.frames.camera:
            return "The head camera's frame is not known yet; set camera.frame"
        return super().obstacle()

    def send(self, move: Move) -> None:
        """See `Output`."""
        controller = self._controller
        head, joints, frame = controller.settings, controller.joints, controller.frames.camera
        axes = head.camera.frame_axes
        axis = in_axes((0.0, 0.0, 1.0), axes)
        place = in_base(head, move.angles, [_FAR * each for each in axis])
        x, y, z = in_axes(in_camera(head, joints.at(joints.stamp), place).tolist(), axes)
        header = Header(stamp=Time(nanoseconds=round(joints.stamp * 1e9)).to_msg(), frame_id=frame)
        self._ask(
            target=PointStamped(header=header, point=Point(x=x, y=y, z=z)),
            pointing_frame=frame,
            pointing_axis=Vector3(x=axis[0], y=axis[1], z=axis[2]),
            min_duration=_duration(move.seconds),
            max_velocity=max(head.pan.speed, head.tilt.speed),
        )


def _duration(seconds: float) -> Any:
    return Duration(nanoseconds=round(seconds * 1e9)).to_msg()
