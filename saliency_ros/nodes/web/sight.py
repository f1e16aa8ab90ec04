"""Between the page's picture and points in the camera's frame."""

import math
from typing import Any

import numpy as np

from saliency_ros.cameras.axes import from_axes, in_axes
from saliency_ros.cameras.lens import Lens
from saliency_ros.cameras.pinhole import Pinhole
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.config import Config
from saliency_ros.errors import InputError
from saliency_ros.messages.camera_info import read_calibration

SETTINGS = [
    name
    for name in Config.fields()
    if name in ("projection", "frame_axes", "gaze.distance", "panorama.stereo")
    or name.startswith(("panorama.coverage.", "fisheye."))
]
"""Those of the saliency node that a `Sight` needs."""

_HEAD_RADIUS = 0.17
"""Metres, with some room for an unsteady hand."""


class Sight:
    """Places on the picture are shares of its width and height.

    Args:
        info: The saliency node's `CameraInfo`, which a 360° camera does without.

    Raises:
        InputError: If the lens is not known.
    """

    def __init__(self, config: Config, shape: tuple[int, int], info: Any) -> None:
        self._config, self._size = config, np.array(shape[::-1], float)
        self._lens: Lens
        if config.projection != "pinhole":
            self._lens = SphericalCamera(config, shape).lens
        elif info and (calibration := read_calibration(info)[0]):
            self._lens = Pinhole(shape, calibration)
        else:
            raise InputError("saliency/camera_info has not come yet")

    def point(self, x: float, y: float) -> tuple[float, float, float]:
        """What is seen there, at the distance that the pipeline gives a thing of unknown range."""
        ray = self._lens.rays(np.array([[x, y]]) * self._size)[0]
        if not ray.any():
            raise InputError("that place is outside the lenses")
        return in_axes((self._config.gaze.distance * ray).tolist(), self._config.frame_axes)

    def things(self, markers: Any) -> list[dict[str, Any]]:
        """The people and regions in a `MarkerArray`, each with the size that a head has there."""
        things, gazed = [], {each.id for each in markers.markers if each.ns == "gaze"}
        for marker in markers.markers:
            place = marker.pose.position
            point = np.array(from_axes((place.x, place.y, place.z), self._config.frame_axes))
            if marker.ns != "labels" or not 0 < (metres := math.hypot(*point)) < math.inf:
                continue
            rays = np.array([point, point + np.array([0, _HEAD_RADIUS, 0])])
            with np.errstate(all="ignore"):
                centre, below = self._lens.pixels(rays / np.linalg.norm(rays, axis=1)[:, None])
            numbers = [*centre / self._size, math.dist(centre, below) / self._size[0], metres]
            if np.isfinite(numbers).all():
                where = dict(zip(("x", "y", "radius", "metres"), numbers, strict=True))
                cue = marker.text.rpartition(":")[0]
                things.append({"id": marker.id, "cue": cue, "gazed": marker.id in gazed, **where})
        return things
