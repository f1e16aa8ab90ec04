"""An ordinary camera, which may be mounted sideways or upside down."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Box, Camera, Peak, Spot
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.mask import clear_of
from saliency_ros.cameras.pinhole import Calibration, Pinhole
from saliency_ros.cameras.resize import as_bgr, fitted_shape, resized
from saliency_ros.cameras.sphere import pixel_centres
from saliency_ros.compute.device import Device
from saliency_ros.compute.peaks import find_peaks
from saliency_ros.config import Config, RegionSettings

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class _FlatPicture:
    def __init__(self, device: Device, shape: tuple[int, int]) -> None:
        self.pixels = device.mirror((*shape, 3), np.uint8)
        self.staged = self.pixels.host

    def in_staged(self, points: Points) -> Points:
        return points

    def load(self, image: NDArray[np.uint8]) -> None:
        self.pixels.host[...] = image

    def upload(self) -> None:
        self.pixels.upload()


class FlatCamera(Camera):
    """Its maps cover the image, turned upright, since faces are found only so.

    Attributes:
        is_reduced: Whether the input has much more detail than the working size keeps.
    """

    spherical = False

    def __init__(
        self, config: Config, shape: tuple[int, ...], calibration: Calibration | None = None
    ) -> None:
        height, width = self.shape = shape[:2]
        self._degrees, angle = config.camera.rotation, config.camera.field_of_view
        self.lens = lens = Pinhole(
            shape, calibration or Calibration.from_field_of_view(shape, angle)
        )
        x, y, z = lens.rays(np.array([[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]]) * (width, height)).T
        self.bearings = np.append(np.arctan2([*x[:2], *y[2:]], z), lens.fisheye)
        self._mask = config.camera.mask
        upright = (width, height) if self._degrees % 180 else (height, width)
        self.map_shape = fitted_shape(upright, config.working_size)
        down, across = (8 * max(40 * side // max(self.map_shape), 8) for side in self.map_shape)
        self.thumbnail_shape = down, across
        self.is_reduced = max(self.shape) >= 1.5 * config.working_size
        self.buffers = self.map_shape, self.is_reduced
        turn = np.linalg.matrix_power([[0, -1], [1, 0]], self._degrees // 90)
        self._offset = (np.array([width, height]) - upright[::-1] @ turn) / 2
        self._to_input = np.divide(upright, self.map_shape)[::-1, None] * turn

    def picture(self, device: Device) -> _FlatPicture:
        """See `Camera`."""
        return _FlatPicture(device, self.map_shape)

    def fit(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """See `Camera`."""
        return as_bgr(resized(self.stand_up(image), self.map_shape))

    def thumbnail(self, fitted: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """See `Camera`."""
        return resized(fitted, self.thumbnail_shape)

    def visible(self, grid: tuple[int, int]) -> NDArray[np.float32] | None:
        """See `Camera`."""
        if not self._mask:
            return None
        points = self.in_input(pixel_centres(grid) * np.divide(self.map_shape, grid)[::-1])
        return clear_of(self._mask, "camera.mask", points / self.shape[::-1], wraps=False)

    def stand_up(self, image: NDArray[Any]) -> NDArray[Any]:
        """See `Camera`."""
        return np.asarray(cv2.rotate(image, _TURNS[self._degrees])) if self._degrees else image

    def lay_back(self, planes: NDArray[Any]) -> NDArray[Any]:
        """See `Camera`."""
        if not self._degrees:
            return planes
        return np.ascontiguousarray(np.rot90(planes, self._degrees // 90, axes=(-2, -1)))

    def map_rays(self, points: Points) -> Points:
        """See `Camera`."""
        return self.lens.rays(self.in_input(points))

    def spots(self, boxes: Points) -> list[Spot]:
        """See `Camera`."""
        if not len(boxes):
            return []
        corners = boxes[:, :4].reshape(-1, 2, 2).cumsum(axis=1)
        whole = list(map(self._box, self.in_input(corners).tolist()))
        centres = [(x + width / 2, y + height / 2) for x, y, width, height in whole]
        rays = self.lens.rays(np.array(centres)).tolist()
        return list(map(Spot, whole, centres, map(tuple, rays)))

    def peaks(
        self, heights: NDArray[np.float32], settings: RegionSettings, spare: int, droop: float
    ) -> Iterator[Peak]:
        """See `Camera`."""
        found = find_peaks(heights, settings.candidates + spare, settings.min_contrast)
        rows = found.tolist()
        places = [(x, max(y - droop * len(heights), box[1]), *box) for x, y, _, *box in rows]
        scale = self.map_shape[1] / heights.shape[1], self.map_shape[0] / len(heights)
        points = self.in_input(np.array(places).reshape(-1, 3, 2) * scale)
        rays = self.lens.rays(points[:, 0]).tolist()
        for (point, *corners), ray, row in zip(points.tolist(), rays, rows, strict=True):
            spot = Spot(self._box(corners), (*point,), (*ray,))
            yield Peak(spot, row[2], (int(row[1]), int(row[0])))

    def covers(self, thing: Spot, peak: Spot) -> bool:
        """See `Camera`."""
        (left, top, width, height), (x, y) = thing.box, peak.point
        return left <= x <= left + width and top <= y <= top + height

    def read(self, saliency: NDArray[np.float32], point: tuple[float, float]) -> float:
        """See `Camera`."""
        height, width = saliency.shape
        x, y = int(point[0] * width / self.shape[1]), int(point[1] * height / self.shape[0])
        return float(saliency[min(y, height - 1), min(x, width - 1)])

    def marks(self, boxes: Points, offsets: Points) -> Points:
        """See `Camera`."""
        return boxes[:, None, :2] + (offsets + 0.5) * boxes[:, None, 2:4]

    def in_input(self, points: Points) -> Points:
        """See `Camera`."""
        return np.asarray(points @ self._to_input + self._offset)

    def _box(self, corners: list[list[float]]) -> Box:
        """Whole pixels inside the image, at least one of them."""
        (left, top), (right, bottom) = corners
        if self._degrees:
            (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
        height, width = self.shape
        x, y = min(max(round(left), 0), width - 1), min(max(round(top), 0), height - 1)
        return x, y, max(min(round(right), width) - x, 1), max(min(round(bottom), height) - y, 1)
