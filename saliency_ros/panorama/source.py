"""The input on the device, and views cut straight out of it by precomputed gathers."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, columns, kernel, rows
from saliency_ros.geometry.camera import Points
from saliency_ros.geometry.panoramic import PanoramicCamera
from saliency_ros.geometry.resize import fitted_shape, resized

_LONGEST_KEPT, _REDUCED_TO = 2048, 1920
_LEVELS = 3
_FRACTION_BITS = 4
_ONE = 1 << _FRACTION_BITS


class PanoramaSource:
    """The frame at full, half and quarter size, so that every view is sampled without aliasing."""

    def __init__(self, device: Device, camera: PanoramicCamera) -> None:
        self._device, self._camera = device, camera
        shape = camera.shape
        height, width = shape if max(shape) <= _LONGEST_KEPT else fitted_shape(shape, _REDUCED_TO)
        self._levels = [
            device.mirror((max(height >> level, 2), max(width >> level, 2), 3), np.uint8)
            for level in range(_LEVELS)
        ]

    def load(self, image: NDArray[np.uint8]) -> None:
        """Stages a BGR frame."""
        for level in self._levels:
            level.host[...] = image = resized(image, level.host.shape[:2])

    def upload(self) -> None:
        """Inside a task, sends the staged frame to the device."""
        for level in self._levels:
            level.upload()

    def gather(self, views: Iterable[Points], count: int, focus: float) -> "Gather":
        """A gather for `count` views, each H×W×3 level rays, with `focus` pixels to a radian."""
        enough = [each for each in self._levels if each.host.shape[1] >= 0.85 * math.tau * focus]
        level = enough[-1] if enough else self._levels[0]
        size = np.array(level.host.shape[1::-1])
        table = None
        for index, rays in enumerate(views):
            source = self._camera.pixels(rays) * (size / self._camera.shape[::-1]) - 0.5
            source[..., 0] %= size[0]
            source[..., 1] = source[..., 1].clip(0, size[1] - 1)
            fixed = np.rint(source * _ONE).astype(np.uint16)
            fixed[..., 0] %= int(size[0]) * _ONE
            if table is None:
                table = self._device.zeros((count, *fixed.shape), np.uint16)
            table[index] = self._device.array(fixed, np.uint16)
        return Gather(self._device, level.device, table)


class Gather:
    """Samples N views of one size. `table` is N×H×W×2: where each pixel is, in 1/16 pixel."""

    def __init__(self, device: Device, image: Array, table: Array) -> None:
        self._device, self._image, self._table = device, image, table

    def __call__(self, out: Array, first: int = 0) -> None:
        """Fills `out`, uint8 n×H×W×3, with the views from `first` on."""
        table = self._table[first : first + len(out)]
        flat = (table.shape[0] * table.shape[1], -1)
        image = self._image.reshape(len(self._image), -1)
        self._device.run(_gather, table.reshape(flat), out.reshape(flat), image)


@kernel
def _gather(table: Array, out: Array, image: Array) -> None:
    """Bilinear, in whole numbers, wrapping at the sides. The table is first to size the launch."""
    height, row_bytes = np.uint32(image.shape[0]), np.uint32(image.shape[1])
    one, three = np.uint32(_ONE), np.uint32(3)
    for y in rows(table.shape[0]):
        for x in columns(table.shape[1] // 2):
            at_x, at_y = np.uint32(table[y, 2 * x]), np.uint32(table[y, 2 * x + 1])
            left, across = (at_x // one) * three, at_x % one
            top, down = at_y // one, at_y % one
            right = left + three if left + three < row_bytes else np.uint64(0)
            bottom = top + np.uint32(1) if top + np.uint32(1) < height else top
            for channel in range(3):
                a, b = left + np.uint32(channel), right + np.uint32(channel)
                upper = image[top, a] * (one - across) + image[top, b] * across
                lower = image[bottom, a] * (one - across) + image[bottom, b] * across
                total = upper * (one - down) + lower * down + np.uint32(_ONE * _ONE // 2)
                out[y, 3 * x + channel] = total >> np.uint32(2 * _FRACTION_BITS)
