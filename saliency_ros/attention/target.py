"""Puts the gaze target in the picture."""

from dataclasses import replace

import numpy as np

from saliency_ros.attention.tracks import apart, margin
from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.result import Region


def aimed(
    like: Region, direction: Points, distance: float | None, camera: Camera, shifts: bool
) -> Region:
    """`like`, moved to `direction`, with its box if that `shifts`.

    Out of view the direction stays true, and the point is on the image's edge on that side.
    """
    if apart(direction, np.array(like.direction)) < 1e-9:
        return like
    size = np.array(camera.shape[::-1], float)
    if margin(direction, camera.bearings) > -0.1:
        point = camera.lens.pixels(direction[None])[0]
    else:
        point = size / 2 + (direction[:2] + 1e-9) / np.abs((2 * direction[:2] + 2e-9) / size).max()
    x, y = np.minimum(np.maximum(point, 0), size).tolist()
    box = camera.shifted(like.box, x - like.point[0], y - like.point[1]) if shifts else like.box
    return replace(like, box=box, point=(x, y), direction=(*direction.tolist(),), distance=distance)
