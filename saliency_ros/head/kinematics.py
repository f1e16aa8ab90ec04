"""Between joint angles and places in the head's base frame: x right, y down, z forward."""

import math
from collections.abc import Sequence

import numpy as np

from saliency_ros.cameras.axes import from_axes
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import rotation
from saliency_ros.errors import InputError
from saliency_ros.head.settings import CameraMount, HeadSettings, JointSettings

_RELUCTANCE = 0.1
"""What a radian of travel costs beside one of error, so that a target behind is not swung at."""

_FURTHEST = 1e9


def head_axes(head: HeadSettings, joints: Points) -> Points:
    """The tilt link's axes, as columns, at these pan and tilt angles."""
    yaw, pitch = (
        -joint.sign * math.degrees(angle - joint.zero)
        for joint, angle in zip(head.joints, joints, strict=True)
    )
    return rotation(yaw, pitch)


def checked(point: Sequence[float]) -> Points:
    """The point, if it is one."""
    if not all(abs(each) < _FURTHEST for each in point):
        raise InputError(f"the point ({', '.join(f'{each:g}' for each in point)}) is not finite")
    return np.array(point, float)


def mounted(mount: CameraMount, point: Sequence[float] | Points) -> Points:
    """A camera's point in the frame of the link that carries the camera."""
    if not np.any(point):
        raise InputError("the point is at the camera's origin, so it has no direction")
    return _turn(mount) @ from_axes(tuple(point), mount.frame_axes) + _offset(mount)


def in_base(head: HeadSettings, joints: Points, point: Sequence[float] | Points) -> Points:
    """A point of the head's camera, at these angles."""
    axes = head_axes(head, joints)
    return np.asarray(axes @ mounted(head.camera, point) + _neck(head, axes))


def in_camera(head: HeadSettings, joints: Points, place: Points) -> Points:
    """The inverse of `in_base`, in optical axes."""
    axes = head_axes(head, joints)
    return np.asarray(
        ((place - _neck(head, axes)) @ axes - _offset(head.camera)) @ _turn(head.camera)
    )


def aim(head: HeadSettings, target: Points, now: Points) -> Points:
    """The angles that point the camera at `target`, within the limits or not."""
    (right, down, ahead), origin, axis = target, _offset(head.camera), _turn(head.camera)[:, 2]
    along = math.hypot(right, down, ahead)
    for _ in range(4):  # Finds the point of the camera's axis that is as far off as the target.
        x, y, z = origin + along * axis
        before = math.sqrt(max(right**2 + ahead**2 - x**2, 0)) - head.neck
        along = max(along + math.hypot(down, before) - math.hypot(y, z), along / 2)
    yaw = math.atan2(right, ahead) - math.atan2(x, before + head.neck)
    pitch = math.atan2(-down, before) - math.atan2(-y, z)
    pan = head.pan.zero - head.pan.sign * yaw
    turns = [pan + math.tau * count for count in (-2, -1, 0, 1, 2)]
    pan = min(turns, key=lambda a: abs(a - _clip(head.pan, a)) + _RELUCTANCE * abs(a - now[0]))
    return np.array([pan, head.tilt.zero - head.tilt.sign * pitch])


def within_limits(head: HeadSettings, joints: Sequence[float] | Points) -> Points:
    """The nearest angles that the head can reach."""
    return np.array([_clip(head.pan, joints[0]), _clip(head.tilt, joints[1])])


def apart(a: Points, b: Points) -> float:
    """The distance between two pairs of angles."""
    return math.hypot(a[0] - b[0], a[1] - b[1])


def _turn(mount: CameraMount) -> Points:
    return rotation(mount.yaw, mount.pitch, mount.roll)


def _offset(mount: CameraMount) -> Points:
    return np.array(from_axes((mount.forward, mount.left, mount.up), "body"))


def _neck(head: HeadSettings, axes: Points) -> Points:
    return np.array([-head.neck * axes[2, 0], 0, head.neck * axes[0, 0]])


def _clip(joint: JointSettings, angle: float) -> float:
    return min(max(angle, joint.min), joint.max)
