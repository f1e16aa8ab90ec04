"""An ordinary camera, calibrated or not."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from saliency_ros.errors import InputError
from saliency_ros.geometry.camera import Points

_COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A camera's intrinsics as ROS and OpenCV give them, for images of `width`×`height`."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        numbers = (self.fx, self.fy, self.cx, self.cy, *self.distortion)
        if not all(map(math.isfinite, numbers)) or min(self.width, self.height, *numbers[:2]) <= 0:
            raise InputError("a calibration needs finite values, and a size and focus above 0")
        if any(self.distortion[_COEFFICIENTS.get(self.distortion_model, 0) :]):
            raise InputError(
                f"unknown distortion model {self.distortion_model!r} with {len(self.distortion)} "
                f"coefficients; the known ones are {', '.join(_COEFFICIENTS)}"
            )

    @classmethod
    def from_field_of_view(cls, shape: tuple[int, ...], degrees: float) -> "Calibration":
        """An ideal camera that sees `degrees` across an image of `shape`."""
        height, width = shape[:2]
        focus = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(
            width=width, height=height, fx=focus, fy=focus, cx=(width - 1) / 2, cy=(height - 1) / 2
        )

    def scaled(self, shape: tuple[int, ...]) -> "Calibration":
        """The same camera, for its images resized to `shape`."""
        height, width = shape[:2]
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )


class Pinhole:
    """A `CameraModel` for images of `shape`, which may be a scaled form of the calibrated size."""

    def __init__(self, shape: tuple[int, ...], calibration: Calibration) -> None:
        c = calibration.scaled(shape)
        self._focus = np.array([c.fx, c.fy])
        # A calibration puts 0 at the first pixel's centre.
        self._centre = np.array([c.cx, c.cy]) + 0.5
        self._fisheye = c.distortion_model == "equidistant"
        count = _COEFFICIENTS.get(c.distortion_model, 14)
        self._distortion = np.array([*c.distortion, *[0.0] * count][:count])
        self._ideal = not (self._fisheye or any(c.distortion))

    def rays(self, pixels: Points) -> Points:
        """See `CameraModel`."""
        plane = (pixels - self._centre) / self._focus
        if len(plane) and not self._ideal:
            plane = self._undistort(plane[:, None]).reshape(-1, 2)
        rays = np.ones((len(plane), 3))
        rays[:, :2] = plane
        return np.asarray(rays / np.sqrt((rays * rays).sum(axis=1, keepdims=True)))

    def pixels(self, rays: Points) -> Points:
        """See `CameraModel`."""
        if self._ideal:
            return np.asarray(rays[:, :2] / rays[:, 2:] * self._focus + self._centre)
        project = cv2.fisheye.projectPoints if self._fisheye else cv2.projectPoints
        plane = project(rays[:, None], np.zeros(3), np.zeros(3), np.eye(3), self._distortion)[0]
        return np.asarray(plane.reshape(-1, 2) * self._focus + self._centre)

    def _undistort(self, points: Points) -> Points:
        if self._fisheye:
            return np.asarray(cv2.fisheye.undistortPoints(points, np.eye(3), self._distortion))
        # The default five iterations leave degrees of error in a wide lens's corners.
        # OpenCV 5 folded the function that takes more into `undistortPoints`.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        identity = np.eye(3)
        return np.asarray(
            undistort(
                points, identity, self._distortion, R=identity, P=identity, criteria=_CONVERGED
            )
        )
