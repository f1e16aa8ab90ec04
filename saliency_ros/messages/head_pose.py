"""Which way a head is turned, roughly, from the five landmarks of its face."""

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.result import Face

_ADULT = np.array([[0, -32, 0], [0, 32, 0], [30, 0, -36], [4, -26, -73], [4, 26, -73]], float)
"""Millimetres forward, to their left and up from between the eyes, in the landmarks' order."""
_FIT = np.linalg.pinv(_ADULT - _ADULT.mean(axis=0))


def head_pose(face: Face, camera: Camera) -> tuple[Points, Points]:
    """The ray to between the eyes, and the head's axes as columns: x out of the face, z up.

    A head is small against its distance, so across the ray its picture is a scaled copy of it
    (DeMenthon and Davis' POS). Without landmarks it is taken to be upright and to face the camera.
    """
    ray = np.array(face.direction)
    if not face.landmarks:
        centre = np.array(camera.map_shape[::-1]) / 2
        above, below = camera.map_rays(centre + np.array([[0, -1], [0, 1]]))
        return ray, _nearest_turn(np.column_stack([-ray, np.cross(ray, above - below), 0 * ray]))
    rays = camera.lens.rays(np.array(face.landmarks))
    across = rays - np.outer(rays @ ray, ray)
    eyes = rays[0] + rays[1] + 1e-6 * ray  # Beyond a fisheye's rim, rays are zeros.
    return eyes / np.linalg.norm(eyes), _nearest_turn((_FIT @ across).T)


def _nearest_turn(matrix: Points) -> Points:
    """The rotation that agrees best with a matrix of rank two."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray((left * (1, 1, np.linalg.det(left @ right))) @ right)
