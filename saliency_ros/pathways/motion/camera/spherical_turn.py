"""The robot's own turning, as the motion model of an equirectangular image.

The first three parameters are a rotation vector in the level frame: it takes a direction in this
frame to where the same thing lay in the last.
"""

import math
from typing import cast

import cv2
import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows
from saliency_ros.compute.sampling import arctangent
from saliency_ros.pathways.motion.camera.fit import EXPOSURE, PARAMETERS, MotionModel, compare


def turning_model(width: int) -> MotionModel:
    """The model for a panorama of `width` pixels to a full turn, with any margin at its sides."""
    return MotionModel(_linearise, _displace, width / math.tau, sphere=True)


def spherical_turn(motion: Points, camera: Camera) -> Points:
    """On the host: the rotation from this frame's optical directions to the last one's."""
    mount = cast(SphericalCamera, camera).mount
    return np.asarray(mount.T @ cv2.Rodrigues(motion[:3].copy())[0] @ mount)


@inline
def _turned(motion: Array, east: Scalar, south: Scalar) -> tuple[Scalar, Scalar]:
    """How far the rotation moves a direction, in radians of longitude and latitude."""
    level = math.cos(south)
    x, y, z = level * math.sin(east), math.sin(south), level * math.cos(east)
    # Rodrigues' formula, with its two coefficients as series that hold to well over a radian.
    a, b, c = motion[0], motion[1], motion[2]
    square = a * a + b * b + c * c
    first = f32(1) - square * (f32(1 / 6) - square * f32(1 / 120))
    second = f32(0.5) - square * (f32(1 / 24) - square * f32(1 / 720))
    cx, cy, cz = b * z - c * y, c * x - a * z, a * y - b * x
    tx = x + first * cx + second * (b * cz - c * cy)
    ty = y + first * cy + second * (c * cx - a * cz)
    tz = z + first * cz + second * (a * cy - b * cx)
    eastwards = arctangent(tx * z - tz * x, tx * x + tz * z)
    new_level = math.sqrt(tx * tx + tz * tz)
    return eastwards, arctangent(ty * level - new_level * y, new_level * level + ty * y)


@kernel
def _linearise(
    out: Array,
    current: Array,
    previous: Array,
    motion: Array,
    step: int,
    tukey: Scalar,
    centre_x: Scalar,
    centre_y: Scalar,
    unit: Scalar,
) -> None:
    for row in rows(out.shape[1]):
        for column in columns(out.shape[2]):
            x, y = column * step, row * step
            east, south = (f32(x) - centre_x) / unit, (f32(y) - centre_y) / unit
            u, v = _turned(motion, east, south)
            gx, gy, residual, weight = compare(
                current, previous, x, y, u * unit, v * unit, motion[EXPOSURE], tukey
            )
            # Weighted by area, and once more: the poles are distorted, and hold the robot's body.
            weight *= max(math.cos(south), f32(0))
            gx, gy = gx * weight * unit, gy * weight * unit
            slope, sin_east, cos_east = math.tan(south), math.sin(east), math.cos(east)
            out[0, row, column] = -gx * slope * sin_east - gy * cos_east
            out[1, row, column] = gx
            out[2, row, column] = gy * sin_east - gx * slope * cos_east
            out[EXPOSURE, row, column] = weight * current[0, y, x]
            out[PARAMETERS, row, column] = weight * residual


@kernel
def _displace(out: Array, motion: Array, centre_x: Scalar, centre_y: Scalar, unit: Scalar) -> None:
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            u, v = _turned(motion, (f32(x) - centre_x) / unit, (f32(y) - centre_y) / unit)
            out[0, y, x], out[1, y, x] = u * unit, v * unit
