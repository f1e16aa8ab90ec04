"""`simulator_node`: a pan-tilt head with a camera, which speaks as ros2_control does."""

import math
import sys
from collections import deque
from functools import partial
from typing import Any, cast

import cv2
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray, Header, String
from trajectory_msgs.msg import JointTrajectory

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.kinematics import head_axes
from saliency_ros.head.settings import HeadSettings
from saliency_ros.messages.camera_info import scaled_camera_info
from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.simulator_settings import SimulatorSettings
from saliency_ros.nodes.support.camera_frame import CameraFrame
from saliency_ros.nodes.support.lifecycle import ManagedNode, describe, run_node
from saliency_ros.nodes.support.outputs import create_publisher
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.simulation.footage import Footage
from saliency_ros.simulation.play import COMMAND_AT, COMMANDED, Play
from saliency_ros.simulation.servos import Servos
from saliency_ros.simulation.settings import FootageSettings
from saliency_ros.simulation.urdf import CAMERA_FRAME, ROOM_FRAME, urdf
from saliency_ros.simulation.world import World

_HEAD = HeadSettings()
_JOINTS = [_HEAD.pan.joint, _HEAD.tilt.joint]
_PANORAMA_FRAME = "panorama_optical_frame"
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SECONDS_BETWEEN_STATES = 0.02
_SURVEY = 0.085
"""The least seconds between views of the whole scene, which cost more than the head's own."""


class SimulatorNode(ManagedNode[SimulatorSettings]):
    """Takes each picture on time, and publishes it late, as a real camera does."""

    def __init__(self, **options: Any) -> None:
        super().__init__("simulator", SimulatorSettings, **options)
        self._images = create_publisher(self, Image, "image")
        self._infos = create_publisher(self, CameraInfo, "camera_info")
        self._states = create_publisher(self, JointState, "joint_states")
        self._rooms = create_publisher(self, Image, "simulator/room")
        self._frame = CameraFrame(self, static=False)
        self._servos = Servos()
        self._said: set[str] = set()
        self._viewed, self._surveyed = False, -math.inf

    def load(self, settings: SimulatorSettings) -> World:
        """See `ManagedNode`."""
        cv2.setNumThreads(1)  # Its pool would take cores from the pipeline.
        old, new = self.settings.values(), settings.values()
        if self.loaded and all(old[name] == new[name] for name in FootageSettings.fields()):
            return cast(World, self.loaded)  # It plays on, and a webcam cannot be opened twice.
        return Footage(settings) if settings.source else Play()

    def use(self, loaded: World | None) -> None:
        """See `ManagedNode`."""
        if self.loaded:
            self.loaded.close()
        super().use(loaded)

    def start(self) -> None:
        """See `ManagedNode`."""
        world, scope = self.loaded, self.active
        rate, self._shown = self.settings.rate or world.rate, 0.0
        self._taken: deque[tuple[Any, Points]] = deque(
            maxlen=round(self.settings.latency * rate) + 1
        )
        self._servos.equip(self.settings.velocity_states, self.settings.delay)
        listen = partial(MatchedSubscription, scope)
        listen(JointTrajectory, "head_controller/joint_trajectory", self._on_move)
        listen(Float64MultiArray, "head_controller/commands", self._on_positions)
        scope.every(_SECONDS_BETWEEN_STATES, self._publish_state, steady=False)
        scope.every(1 / rate, self._run_camera, steady=False)
        scope.every(1.0, self._say_what_is_new)
        self._say_what_is_new()
        if world.reach is not None:
            description = self.create_publisher(String, "robot_description", _LATCHED)
            scope.callback(self.destroy_publisher, description)
            description.publish(String(data=urdf(_HEAD, world.reach)))
        if world.spherical:
            show = partial(self._publish_panorama, scope.publisher(Image, "panorama/image"))
            scope.every(1 / self.settings.panorama_rate, show, steady=False)
        commands = self.settings.command and isinstance(world, Play)
        self._commands = scope.publisher(PointStamped, "head/look_at") if commands else None

    def _say_what_is_new(self) -> None:
        for note in self.loaded.notes():
            if (gist := "".join(filter(str.isalpha, note))) not in self._said:
                self._said.add(gist)
                self.get_logger().info(note)

    def _on_move(self, move: JointTrajectory) -> None:
        try:
            self._servos.follow(move, _JOINTS, self.get_clock().now().nanoseconds / 1e9)
        except InputError as error:
            self.get_logger().warning(f"Rejected: {error}", throttle_duration_sec=5.0)

    def _on_positions(self, command: Float64MultiArray) -> None:
        if len(command.data) == len(_JOINTS) and all(map(math.isfinite, command.data)):
            self._servos.go(command.data, self.get_clock().now().nanoseconds / 1e9)

    def _publish_state(self) -> None:
        now = self.get_clock().now()
        angles, velocities = self._servos.state(now.nanoseconds / 1e9)
        state = JointState(name=_JOINTS, position=angles.tolist())
        if self.settings.velocity_states:
            state.velocity = velocities.tolist()
        state.header.stamp = now.to_msg()
        self._states.publish(state)
        room = Header(stamp=now.to_msg(), frame_id=ROOM_FRAME)
        self._frame.publish(room, CAMERA_FRAME, head_axes(_HEAD, angles))

    def _run_camera(self) -> None:
        now = self.get_clock().now()
        self._taken.append((now, self._servos.state(now.nanoseconds / 1e9)[0]))
        if len(self._taken) != self._taken.maxlen:
            return
        taken, joints = self._taken[0]
        seconds, before = taken.nanoseconds / 1e9, self._shown
        self._shown = seconds
        if not self._images.get_subscription_count():
            return  # The play waits for its audience.
        world, axes = self.loaded, head_axes(_HEAD, joints)
        self._viewed |= bool(self._rooms.get_subscription_count())
        held = not before or (self.settings.await_viewer and not self._viewed)
        passed = 0.0 if held else max(seconds - before, 0)
        try:
            world.advance(passed)
        except Exception as error:  # A camera that has stopped must not look alive.
            self.get_logger().error(describe(error))
            self.exit_status = 1
            return
        header, view = Header(stamp=taken.to_msg(), frame_id=CAMERA_FRAME), world.head_view(axes)
        self._infos.publish(scaled_camera_info(make, header, None, world.lens, view.shape))
        self._images.publish(image_message(make, header, view))
        if self._rooms.get_subscription_count() and not 0 <= seconds - self._surveyed < _SURVEY:
            self._surveyed = seconds
            self._rooms.publish(image_message(make, header, world.wide_view(axes)))
        if self._commands and world.seconds - passed < COMMAND_AT <= world.seconds:
            x, y, z = (COMMANDED @ axes).tolist()
            self._commands.publish(PointStamped(header=header, point=Point(x=x, y=y, z=z)))

    def _publish_panorama(self, publisher: Any) -> None:
        if publisher.get_subscription_count():
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=_PANORAMA_FRAME)
            publisher.publish(image_message(make, header, self.loaded.panorama()))


main = partial(run_node, SimulatorNode)

if __name__ == "__main__":
    sys.exit(main())
