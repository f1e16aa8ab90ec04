"""Places points of any frame for the head. TF is asked only how to get to the head's camera."""

import math
from collections.abc import Sequence

import numpy as np

from saliency_ros.cameras.axes import from_axes
from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.joints import JointStates
from saliency_ros.head.kinematics import in_base
from saliency_ros.messages.stream.transforms import TransformTree

WORLD_FRAMES = ("earth", "map", "odom", "world")
"""With `BASE_FRAMES`, the names of REP 105 and Gazebo. No camera has one."""
BASE_FRAMES = ("base_link", "base_footprint")

_SPAN_NS, _LAGGING_NS, _SAME_AXIS = 60_000_000, 100_000_000, math.cos(math.radians(5))


def is_named(frame: str, names: Sequence[str]) -> bool:
    """With or without a robot's prefix."""
    return frame.rpartition("/")[2] in names


class Frames:
    """Every method raises `InputError`, naming the frame, if it cannot tell.

    Attributes:
        tree: Is to be given TF's messages.
        wanted: Whether TF has been needed.
        camera: The head camera's frame, once that is known.
        odometry: The frame in which the base moves smoothly.
    """

    def __init__(self) -> None:
        self.tree, self.wanted, self.camera, self.odometry = TransformTree(), False, "", "odom"

    def rides_on_the_head(self, frame: str) -> bool:
        """A point in such a frame moves away as the head turns to it."""
        if frame in ("", self.camera):
            return True
        links = len(self._moving_links(frame))
        carried = self.tree.moving_links(frame, self.tree.root(frame))
        panning = links == 1 and carried and not is_named(frame, WORLD_FRAMES)
        return not links or bool(panning)

    def place(self, joints: JointStates, frame: str, point: Points, stamp: float) -> Points:
        """A point in the head's base frame, as it was at `stamp` or the last time that TF has."""
        stamp_ns = round((stamp or joints.stamp) * 1e9)
        if frame in ("", self.camera):
            return in_base(joints.head, joints.at(stamp or joints.stamp), point)
        if links := self._moving_links(frame):
            stamp_ns = min(stamp_ns, *links)
        return self._through(joints, frame, point, stamp_ns)

    def track(self, joints: JointStates, frame: str, point: Points) -> list[tuple[float, Points]]:
        """The newest stamp and place of a point that stays in its frame, after an earlier one."""
        stamp_ns = min(self._moving_links(frame), default=math.inf)
        try:
            # The localiser may speak once a second, and that must not hold up the odometry.
            if min(self._moving_links(self.odometry), default=0) > stamp_ns + _LAGGING_NS:
                point = (self.tree.pose(frame, self.odometry, 0) @ [*point, 1])[:3]
                frame, stamp_ns = self.odometry, min(self._moving_links(self.odometry))
        except InputError:
            pass
        stamp_ns = round(min(stamp_ns, joints.stamp * 1e9 + _SPAN_NS))
        places = [(stamp_ns / 1e9, self._through(joints, frame, point, stamp_ns))]
        try:
            earlier = stamp_ns - _SPAN_NS
            return [(earlier / 1e9, self._through(joints, frame, point, earlier)), *places]
        except InputError:
            return places

    def check_pointer(self, frame: str, axis: Points, camera_axes: str) -> None:
        """`PointHead` may name what is to point, which has to be the camera or parallel to it."""
        if frame not in ("", self.camera):
            if self._moving_links(frame):
                raise InputError(f"the pointing frame {frame!r} is not fixed to the camera")
            axis = self.tree.pose(frame, self.camera, 0)[:3, :3] @ axis
        if frame and from_axes(tuple(axis), camera_axes)[2] < _SAME_AXIS * np.linalg.norm(axis):
            raise InputError(f"the pointing axis in {frame!r} is not the way that the camera looks")

    def _moving_links(self, frame: str) -> list[int]:
        self.wanted = True
        if not self.camera:
            raise InputError(
                f"{frame!r} cannot be placed until the head camera's frame is known; "
                "set camera.frame"
            )
        return self.tree.moving_links(frame, self.camera)

    def _through(self, joints: JointStates, frame: str, point: Points, stamp_ns: int) -> Points:
        try:
            angles = joints.at(stamp_ns / 1e9)
        except InputError as error:
            raise InputError(
                f"TF's last word on {frame!r} is {stamp_ns / 1e9 - joints.stamp:+.2f} s from the "
                "newest joint state"
            ) from error
        seen = self.tree.pose(frame, self.camera, stamp_ns) @ [*point, 1]
        return in_base(joints.head, angles, seen[:3])
