"""Reads a head's settings from the robot's URDF."""

import contextlib
import io
import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from urdf_parser_py.urdf import URDF

from saliency_ros.cameras.axes import OPTICAL_TO_BODY
from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.settings import HeadSettings

_MOST_CHARACTERS, _MOST_DEPTH = 10_000_000, 1000
_PLACEHOLDER_SPEED = 10.0
"""Descriptions that do not know a joint's speed give 0, or a very large one."""

_SKEW = math.sin(math.radians(3))


class Description:
    """A robot's joints and links.

    Raises:
        InputError: If the text is not a URDF. The methods raise it if they find no such head.
    """

    def __init__(self, urdf: str) -> None:
        if len(urdf) > _MOST_CHARACTERS:
            raise InputError(f"it has more than {_MOST_CHARACTERS:,} characters")
        try:
            # The parser prints a line for every tag that it does not know, such as ros2_control.
            with contextlib.redirect_stderr(io.StringIO()):
                self._robot = URDF.from_xml_string(urdf.strip().encode())
        except Exception as error:  # It raises plain Exceptions and AssertionErrors.
            raise InputError(f"it is not a URDF: {' '.join(str(error).split()):.200}") from error

    def rides_on(self, link: str, joint: str) -> bool | None:
        """Whether the joint moves the link; None if either is unknown."""
        if link not in self._robot.link_map or joint not in self._robot.joint_map:
            return None
        return any(each.name == joint for each in self._joints_above(link))

    def likely_camera(self, head: HeadSettings) -> str:
        """An optical frame on the tilt link, that of a colour camera if there is one."""
        links = self._robot.link_map
        found = [e for e in links if "optical" in e and self.rides_on(e, head.tilt.joint)]
        return min(found, key=lambda name: "color" not in name and "rgb" not in name, default="")

    def settings(self, head: HeadSettings, camera: str) -> dict[str, Any]:
        """What it says of the joints that `head` names, and of the link `camera` if it has that."""
        pan, tilt = (self._turning_joint(each.joint) for each in head.joints)
        if not self.rides_on(tilt.child, pan.name):
            raise InputError(f"{pan.name} does not carry {tilt.name}; are pan and tilt swapped?")
        turned = {tilt.name: head.tilt.zero}
        at_pan, at_tilt = self._pose(pan.child, {}), self._pose(tilt.child, {})
        pan_axis, tilt_axis = at_pan[:3, :3] @ _axis(pan), at_tilt[:3, :3] @ _axis(tilt)
        if abs(pan_axis @ tilt_axis) > _SKEW or abs(pan_axis[2]) < 0.5:
            raise InputError(f"{pan.name} is not upright, or {tilt.name} is not square to it")
        up = pan_axis * np.sign(pan_axis[2])
        at_camera = self._pose(camera, turned) if self.rides_on(camera, tilt.name) else None
        facing = np.array([1.0, 0, 0])
        if at_camera is not None:
            at_camera = (
                at_camera @ OPTICAL_TO_BODY if head.camera.frame_axes == "body" else at_camera
            )
            if abs(at_camera[:3, 2] @ up) > 0.95 and abs(at_camera[:3, 0] @ tilt_axis) < 0.1:
                raise InputError(
                    f"{camera} has a body's axes, and its targets an optical frame's; set "
                    "frame_axes to body in the saliency node, and camera.frame_axes here"
                )
            facing = at_camera[:3, 2]
        left = tilt_axis * math.copysign(1, np.cross(tilt_axis, up) @ facing)
        forward = np.cross(left, up)
        forward /= np.linalg.norm(forward)
        pan_sign = round(pan_axis @ up)
        zero = round(-pan_sign * math.atan2(forward[1], forward[0]), 3) + 0.0
        neck = (at_tilt[:3, 3] - at_pan[:3, 3]) @ forward
        found = {
            "pan.sign": pan_sign,
            "tilt.sign": round(float(tilt_axis @ left)),
            "neck": float(neck),
        }
        found |= {"pan.zero": zero, "pan.home": zero} | _limits("pan", pan) | _limits("tilt", tilt)
        if at_camera is not None:
            centre = at_tilt[:3, 3] + left * ((at_pan[:3, 3] - at_tilt[:3, 3]) @ left)
            found |= _mount(np.array([forward, np.cross(up, forward), up]), centre, at_camera)
        return found

    def _turning_joint(self, name: str) -> Any:
        joints = self._robot.joint_map
        turning = [each for each in joints if joints[each].type in ("revolute", "continuous")]
        if name not in turning:
            near = [each for each in turning if "head" in each or "neck" in each] or turning
            raise InputError(f"it has no turning joint {name}, but has {', '.join(near):.200}")
        return joints[name]

    def _joints_above(self, link: str) -> list[Any]:
        joints: list[Any] = []
        while link in self._robot.parent_map:
            name, link = self._robot.parent_map[link]
            joints.append(self._robot.joint_map[name])
            if len(joints) > _MOST_DEPTH:
                raise InputError(f"its links form a loop at {link}")
        return joints

    def _pose(self, link: str, angles: dict[str, float]) -> Points:
        """In the root link, with all other joints at zero."""
        pose = np.eye(4)
        for joint in self._joints_above(link):
            step, origin = np.eye(4), joint.origin
            place, turn = (getattr(origin, key, None) or [0.0] * 3 for key in ("xyz", "rpy"))
            if not np.isfinite([place, turn]).all():
                raise InputError(f"the origin of {joint.name} is not finite")
            step[:3, 3], step[:3, :3] = place, Rotation.from_euler("xyz", turn).as_matrix()
            if joint.name in angles:
                step[:3, :3] @= Rotation.from_rotvec(_axis(joint) * angles[joint.name]).as_matrix()
            pose = step @ pose
        return pose


def _axis(joint: Any) -> Points:
    axis = np.array(joint.axis or [1, 0, 0], float)
    if axis.shape != (3,) or not 0 < np.linalg.norm(axis) < math.inf:
        raise InputError(f"the axis of {joint.name} has no direction")
    return np.asarray(axis / np.linalg.norm(axis))


def _limits(group: str, joint: Any) -> dict[str, float]:
    limit, safety, found = joint.limit, joint.safety_controller, {}
    if limit and 0.01 <= limit.velocity < _PLACEHOLDER_SPEED:
        found["speed"] = limit.velocity
    if limit and joint.type == "revolute":
        low, high = max(limit.lower, -7), min(limit.upper, 7)
        if safety and safety.soft_lower_limit < safety.soft_upper_limit:
            low, high = max(low, safety.soft_lower_limit), min(high, safety.soft_upper_limit)
        found |= {"min": low, "max": high}
    return {f"{group}.{name}": value for name, value in found.items()}


def _mount(body: Points, centre: Points, camera: Points) -> dict[str, float]:
    """`body` holds the head's forward, left and up as rows."""
    turn = Rotation.from_matrix(OPTICAL_TO_BODY[:3, :3].T @ body @ camera[:3, :3])
    values = [*turn.as_euler("YXZ", degrees=True), *(body @ (camera[:3, 3] - centre))]
    names = ("yaw", "pitch", "roll", "forward", "left", "up")
    return {f"camera.{name}": float(each) for name, each in zip(names, values, strict=True)}
