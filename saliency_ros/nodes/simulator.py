"""`simulator_node`: a pan-tilt head with a camera, in a room. It speaks as ros2_control does."""

import math
import sys
from collections import deque
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.kinematics import head_axes
from saliency_ros.head.settings import HeadSettings
from saliency_ros.messages.camera_info import scaled_camera_info
from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.camera_frame import CameraFrame
from saliency_ros.nodes.support.lifecycle import ManagedNode, run_node
from saliency_ros.nodes.support.outputs import create_publisher
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.nodes.support.settings import SimulatorSettings
from saliency_ros.simulation.robot import LENS, head_view, wide_view
from saliency_ros.simulation.room import demo_room
from saliency_ros.simulation.servos import Servos

_HEAD = HeadSettings()
_JOINTS = [_HEAD.pan.joint, _HEAD.tilt.joint]
_ROOM_FRAME, _CAMERA_FRAME = "room", "camera_optical_frame"
_SECONDS_BETWEEN_STATES = 0.02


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
        self._began: float | None = None

    def load(self, settings: SimulatorSettings) -> None:
        """See `ManagedNode`."""
        demo_room(0)

    def start(self) -> None:
        """See `ManagedNode`."""
        self._taken: deque[tuple[Any, Points]] = deque()
        self._servos.equip(self.settings.velocity_states, self.settings.delay)
        listen = partial(MatchedSubscription, self.active)
        listen(JointTrajectory, "head_controller/joint_trajectory", self._on_move)
        listen(Float64MultiArray, "head_controller/commands", self._on_positions)
        self.active.every(_SECONDS_BETWEEN_STATES, self._publish_state, steady=False)
        self.active.every(1 / self.settings.rate, self._run_camera, steady=False)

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
        room = Header(stamp=now.to_msg(), frame_id=_ROOM_FRAME)
        self._frame.publish(room, _CAMERA_FRAME, head_axes(_HEAD, angles))

    def _run_camera(self) -> None:
        now, settings = self.get_clock().now(), self.settings
        self._taken.append((now, self._servos.state(now.nanoseconds / 1e9)[0]))
        due = now.nanoseconds - 1e9 * (settings.latency - 0.5 / settings.rate)
        ready = [
            self._taken.popleft() for taken, _ in list(self._taken) if taken.nanoseconds <= due
        ]
        if not ready or not self._images.get_subscription_count():
            return
        taken, joints = ready[-1]
        seconds = taken.nanoseconds / 1e9
        self._began = self._began or seconds  # The play waits for its audience.
        cards = demo_room(seconds - self._began)
        header = Header(stamp=taken.to_msg(), frame_id=_CAMERA_FRAME)
        view = head_view(cards, joints)
        self._infos.publish(scaled_camera_info(make, header, None, LENS, view.shape))
        self._images.publish(image_message(make, header, view))
        if self._rooms.get_subscription_count():
            self._rooms.publish(image_message(make, header, wide_view(cards, joints)))


main = partial(run_node, SimulatorNode)

if __name__ == "__main__":
    sys.exit(main())
