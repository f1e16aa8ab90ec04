"""The real `head_node` on real topics, with the joints and the clock in the test's hands."""

import json
import time
import uuid
from collections import deque
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped, TransformStamped
from heads import CAMERA, JOINTS, START, TO_BODY, camera_axes, camera_link, moving_links
from rclpy import create_node
from rclpy.action import ActionServer
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from saliency_ros.nodes.head import HeadNode
from saliency_ros.simulation.servos import CYCLE, Servos

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def point(place, frame=CAMERA, stamp=0.0):
    x, y, z = map(float, place)
    return PointStamped(header=header(stamp, frame), point=Point(x=x, y=y, z=z))


def header(stamp, frame=""):
    return Header(stamp=Time(nanoseconds=round(stamp * 1e9)).to_msg(), frame_id=frame)


class Bench:
    """Time passes only in `run`, and only once every message has been taken."""

    def __init__(self, servos=None, remappings=(), **parameters):
        self.servos, self.cycle, self.namespace = servos or Servos(), 0, f"/b{uuid.uuid4().hex[:8]}"
        self.log, self.moves, self.events, self.statuses = [], [], [], []
        self.report, self.base_yaw = self._report_truly, None
        self._in_flight, self._publishers, self._nodes = deque(), {}, []
        self._executor, self._remappings = SingleThreadedExecutor(), remappings
        self.node = create_node("bench", **self._options({}))
        self._executor.add_node(self.node)
        self.listen(JointTrajectory, "head_controller/joint_trajectory", self.on_move)
        self.listen(Float64MultiArray, "head_controller/commands", self._on_positions)
        self.listen(String, "saliency/events", lambda e: self._on_event(e.data))
        self.listen(DiagnosticArray, "/diagnostics", lambda e: self.statuses.extend(e.status))
        self.head = self.add(HeadNode, **parameters)
        self.publish("/clock", Clock(clock=header(self.now).stamp))
        self.spin()

    @property
    def t(self):
        return self.cycle * CYCLE

    @property
    def now(self):
        return START + self.t

    def add(self, kind, **parameters):
        node = kind(**self._options(parameters | {"use_sim_time": True}, self._remappings))
        self._executor.add_node(node)
        self._nodes.append(node)
        assert node.start_itself()
        return node

    def listen(self, kind, topic, callback):
        self.node.create_subscription(kind, topic, callback, 100)

    def publish(self, topic, message, qos=100):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def spin(self):
        """In one process a message is there as soon as it is published."""
        idle = 0
        while idle < 2:  # The first time-out only ends a batch.
            try:
                task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                idle += 1
            else:
                task()
                idle *= not task.done()  # An action's goal is asked again and again.
                if task.exception():
                    raise task.exception()

    def until(self, done):
        """Without time passing."""
        deadline = time.monotonic() + 120
        while not done():
            assert time.monotonic() < deadline
            self._executor.spin_once(timeout_sec=0.01)

    def status(self):
        self.statuses.clear()
        self.until(lambda: any(each.name.endswith("/head") for each in self.statuses))
        return next(each.message for each in self.statuses if each.name.endswith("/head"))

    def run(self, seconds, target=None, each=None):
        """`target(t)` is a place or None, which a camera sees 25 times a second and 100 ms late."""
        for _ in range(round(seconds / CYCLE)):
            self.cycle += 1
            self.joints = joints = self.servos.state(self.now)[0]
            self.log.append((self.t, *joints))
            self.publish("/clock", Clock(clock=header(self.now).stamp))
            self.spin()
            if self.cycle % 2 == 0:
                self.report(joints)
                self._publish_transforms(joints)
            if target and self.cycle % 4 == 0 and (place := target(self.t)) is not None:
                seen = point(place @ camera_axes(joints), stamp=self.now)
                self._in_flight.append((self.cycle + 10, seen))
            while self._in_flight and self._in_flight[0][0] <= self.cycle:
                self.publish("saliency/gaze_target", self._in_flight.popleft()[1])
            if each:
                each(self.t)
            self.spin()
        log = np.array(self.log)
        return log[:, 0], log[:, 1:]

    def report_joints(self, angles, names=JOINTS):
        position = list(map(float, angles))
        self.publish(
            "joint_states", JointState(header=header(self.now), name=names, position=position)
        )

    def close(self):
        for node in self._nodes:
            node.wind_down()
        self._executor.shutdown()
        for node in (*self._nodes, self.node):
            node.destroy_node()

    def _report_truly(self, joints):
        self.report_joints(joints)

    def _publish_transforms(self, joints):
        if self.base_yaw and find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            if "/tf_static" not in self._publishers:
                fixed = TFMessage(transforms=[camera_link(TransformStamped)])
                self.publish("/tf_static", fixed, LATCHED)
            links = moving_links(self.now, joints, self.base_yaw(self.t), TransformStamped)
            self.publish("/tf", TFMessage(transforms=links))

    def _options(self, parameters, remappings=()):
        own = [f"/{each}:={self.namespace}/{each}" for each in ("clock", "tf", "tf_static")]
        own += [f"/diagnostics:={self.namespace}/diagnostics", *remappings]
        return {
            "namespace": self.namespace,
            "cli_args": ["--ros-args", *(word for each in own for word in ("-r", each))],
            "parameter_overrides": [
                Parameter(name.replace("__", "."), value=value)
                for name, value in parameters.items()
            ],
        }

    def on_move(self, move):
        self.moves.append(move)
        self.servos.follow(move, JOINTS, self.now)

    def _on_event(self, text):
        with suppress(ValueError):
            self.events.append(json.loads(text))

    def _on_positions(self, command):
        self.moves.append(command)
        self.servos.go(command.data[-2:], self.now)


def offer_trajectory_action(bench, name="head_controller/follow_joint_trajectory"):
    """The simulated servos behind `FollowJointTrajectory`."""
    from control_msgs.action import FollowJointTrajectory

    _offer(bench, FollowJointTrajectory, name, lambda goal: bench.on_move(goal.trajectory))


def offer_point_head(bench):
    """As robots' own servers do, it places the point by its stamp and sends one move to rest."""
    from control_msgs.action import PointHead

    def take(goal):
        assert goal.pointing_frame == goal.target.header.frame_id == CAMERA
        log, seen = np.array(bench.log), goal.target.point
        stamp = Time.from_msg(goal.target.header.stamp).nanoseconds / 1e9 - START
        then = [np.interp(stamp, log[:, 0], log[:, each]) for each in (1, 2)]
        x, y, z = TO_BODY @ camera_axes(then) @ (seen.x, seen.y, seen.z)
        angles = [np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y))]
        end = JointTrajectoryPoint(positions=angles, velocities=[0.0, 0.0])
        end.time_from_start = goal.min_duration
        bench.publish(
            "head_controller/joint_trajectory", JointTrajectory(joint_names=JOINTS, points=[end])
        )

    _offer(bench, PointHead, "head_controller/point_head_action", take)


def _offer(bench, kind, name, take):
    def execute(goal):
        take(goal.request)
        goal.succeed()
        return kind.Result()

    ActionServer(bench.node, kind, name, execute)
