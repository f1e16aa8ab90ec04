"""`head_node`: gaze targets and commands in, a head's moves out."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import PointStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from saliency_ros.errors import InputError
from saliency_ros.head.controller import HeadController
from saliency_ros.head.look import Look
from saliency_ros.messages.outputs import EVENTS_TOPIC
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.inputs.silence import explain_silence
from saliency_ros.nodes.inputs.subscription import MatchedSubscription, subscribe_to_tf
from saliency_ros.nodes.steering import outputs
from saliency_ros.nodes.steering.point_head import PointHeadServer, look_for
from saliency_ros.nodes.support.diagnostics import Diagnostics, Status
from saliency_ros.nodes.support.lifecycle import ManagedNode, run_node
from saliency_ros.nodes.support.outputs import create_publisher
from saliency_ros.nodes.support.ros_types import message_class
from saliency_ros.nodes.support.settings import HeadNodeSettings
from saliency_ros.result import Event

_SECONDS_BETWEEN_STEPS, _SECONDS_WHEN_COMMANDED, _QUEUE = 0.05, 0.015, 50
_SECONDS_FOR_THE_URDF = 5.0
_OPTIONAL = {"control_msgs": "head/point_head", "nav_msgs": "odom", "tf2_msgs": "TF"}


class HeadNode(ManagedNode[HeadNodeSettings]):
    """A shell around `HeadController`, on the executor's thread alone."""

    def __init__(self, **options: Any) -> None:
        super().__init__("head", HeadNodeSettings, **options)
        self._given = set(self._parameter_overrides)
        self._controller = HeadController(self.settings)
        self._publishers_made: dict[str, Any] = {}
        self._refusals = create_publisher(self, String, EVENTS_TOPIC)
        self._other_joints: set[str] = set()
        self._fault, self._urdf, self._stepped, self._hears_tf = "", "", 0.0, False
        self._missing = {name: use for name, use in _OPTIONAL.items() if not find_spec(name)}
        self._server = None
        if "control_msgs" not in self._missing:
            self._server = PointHeadServer(
                self, self._look_at, lambda e: self._controller.cancel(e)
            )
        if self._missing:
            packages, uses = ", ".join(self._missing), ", ".join(self._missing.values())
            self.get_logger().info(f"Without {packages} there is no {uses}")
        self.offer_enable("head/enable")
        Diagnostics(self, self._status)

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        """Notes what was set, since that beats the URDF even if it is the default."""
        before, settings = self._given, self.settings
        self._given = before | (settings.fields().keys() & {each.name for each in parameter_list})
        result = super().set_parameters_atomically(parameter_list)
        if not result.successful:
            self._given = before
        elif self._given != before and self.settings == settings:
            self.load_again()
        return result

    def start(self) -> None:
        """See `ManagedNode`."""
        head, scope, gaze = self.settings, self.active, self._controller.gaze
        self._controller = controller = HeadController(head, self._given)
        controller.enabled, self._hears_tf, self._started = self.enabled, False, time.monotonic()
        if self._urdf:
            controller.on_description(self._urdf)
        controller.gaze = gaze  # It is told only once.
        self._output = self._make_output()
        scope.callback(self._steer, False)
        listen = partial(MatchedSubscription, scope)
        for latched in (True, False):
            listen(String, "robot_description", self._on_description, latched=latched)
        listen(JointState, "joint_states", self._on_joints, _QUEUE)
        listen(String, EVENTS_TOPIC, self._on_event, _QUEUE)
        listen(PointStamped, "saliency/gaze_target", self._on_target)
        listen(PointStamped, "head/cue", partial(self._on_point, controller.on_cue))
        listen(PointStamped, "head/look_at", lambda each: self._look_at(look_for(each)), _QUEUE)
        if "nav_msgs" not in self._missing:
            listen(message_class("nav_msgs/Odometry"), "odom", self._on_odometry)
        scope.every(_SECONDS_BETWEEN_STEPS, self._step, steady=False)
        self.get_logger().info(f"Steering {head.pan.joint} and {head.tilt.joint}")

    def follow_enabled(self) -> None:
        """See `ManagedNode`."""
        self._steer(self.enabled)

    def _make_output(self) -> outputs.Output:
        head, both = self.settings, (self.active, self._controller)
        if head.output == "trajectory":
            topic = "head_controller/joint_trajectory"
            return outputs.TrajectoryOutput(*both, self._publisher(JointTrajectory, topic))
        if head.output == "position":
            publisher = self._publisher(Float64MultiArray, "head_controller/commands")
            return outputs.PositionOutput(*both, publisher, head.position_joints)
        if head.output == "point_head":
            return outputs.PointHeadOutput(*both)
        return outputs.TrajectoryActionOutput(*both)

    def _publisher(self, kind: Any, topic: str) -> Any:
        """It outlives a deactivation, so that the move which stops the head is delivered."""
        if topic not in self._publishers_made:
            self._publishers_made[topic] = create_publisher(self, kind, topic)
        return self._publishers_made[topic]

    def _steer(self, enabled: bool) -> None:
        self._controller.enabled = enabled
        self._step()

    def _now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def _on_description(self, message: String) -> None:
        if message.data != self._urdf:
            self._urdf = message.data
            self._controller.on_description(message.data)

    def _awaits_description(self) -> bool:
        """The defaults may have the wrong signs, so a URDF that is on its way is waited for."""
        early = not self._urdf and time.monotonic() - self._started < _SECONDS_FOR_THE_URDF
        return bool(early and self.count_publishers(self.resolve_topic_name("robot_description")))

    def _on_joints(self, state: JointState) -> None:
        angles, now = dict(zip(state.name, state.position, strict=False)), self._now()
        self._controller.on_joints(nanoseconds(state.header.stamp) / 1e9, angles, now)
        self._output.on_joints(state)
        if len(self._other_joints) < _QUEUE:
            self._other_joints.update(angles)
        if self._controller.is_commanded and now - self._stepped >= _SECONDS_WHEN_COMMANDED:
            self._step()

    def _on_target(self, message: PointStamped) -> None:
        self._on_point(partial(self._controller.on_target, frame=message.header.frame_id), message)

    def _on_point(self, take: Callable[..., None], message: PointStamped) -> None:
        point = message.point
        try:
            take(nanoseconds(message.header.stamp) / 1e9, (point.x, point.y, point.z), self._now())
        except InputError as error:
            self._fault = str(error)
        self._step()

    def _on_event(self, message: String) -> None:
        try:
            fields = json.loads(message.data)
            words = {key: str(fields.get(key) or "") for key in ("cue", "reason")}
            event = Event(kind=fields["kind"], id=int(fields.get("id") or 0), **words)
            self._controller.on_event(int(fields.get("stamp_ns") or 0) / 1e9, event, self._now())
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            self._fault = f"{EVENTS_TOPIC} has something that is no event: {message.data:.80}"

    def _on_odometry(self, message: Any) -> None:
        twist, controller = message.twist.twist, self._controller
        controller.frames.odometry = message.header.frame_id.lstrip("/") or "odom"
        try:
            controller.on_odometry(twist.linear.x, twist.linear.y, twist.angular.z, self._now())
        except InputError as error:
            self._fault = str(error)

    def _look_at(self, look: Look) -> None:
        self._controller.look_at(look, self._now())
        self._step()

    def _step(self) -> None:
        controller, now = self._controller, self._now()
        self._stepped = now
        if move := controller.step(now):
            if self._output.obstacle() or self._awaits_description():
                controller.planner.forget()
            else:
                self._output.send(move)
        # Not before it is needed, since a robot's TF is costly to receive.
        if controller.frames.wanted and self.running and not self._hears_tf:
            self._hears_tf = True
            if "tf2_msgs" not in self._missing:
                subscribe_to_tf(self.active, controller.frames.tree.add)
        for event in controller.take_events():
            self._fault = f"Refused {event.reason}"
            self._refusals.publish(
                String(data=json.dumps({"stamp_ns": round(now * 1e9)} | vars(event)))
            )
        if self._server:
            self._server.report()

    def _status(self) -> Status:
        controller, output = self._controller, self._output
        faults = [controller.joints.take_fault(), self._fault, output.complaint]
        heard, self._other_joints, self._fault, output.complaint = self._other_joints, set(), "", ""
        if missing := controller.joints.missing(self._now()):
            if not heard:
                faults.append(explain_silence(self, "joint_states", ["sensor_msgs/msg/JointState"]))
            elif unheard := [each for each in missing if each not in heard]:
                others = ", ".join(sorted(heard))
                faults.append(
                    f"No joint state has {' or '.join(unheard)}; the last had {others:.200}"
                )
            elif not faults[0]:
                faults.append(f"No reading of {' or '.join(missing)} within joint_timeout")
        elif obstacle := output.obstacle():
            faults.append(obstacle)
        elif held := controller.planner.held:
            faults.append(
                f"{' and '.join(held)} did not follow: held, pushed or not driven. For a slow or "
                "loose joint, lower its speed or raise lag and slack"
            )
        message = ". ".join(filter(None, [*faults, controller.description_fault]))
        return Status(
            message or controller.state,
            bool(message),
            {"state": controller.state, "stamp_error": f"{controller.stamp_error.seconds:.3f}"},
        )


main = partial(run_node, HeadNode)

if __name__ == "__main__":
    sys.exit(main())
