"""The input on the device, and views cut straight out of it by precomputed gathers."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, columns, kernel, rows, u32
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
            device.mirror((max(height >> level, 2), max(width >> level, 2), 4), np.uint8)
            for level in range(_LEVELS)
        ]

    def load(self, image: NDArray[np.uint8]) -> None:
        """Stages a BGR frame."""
        full, *smaller = self._levels
        image = resized(image, full.host.shape[:2])
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA, full.host)
        image = full.host
        for level in smaller:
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
        image = self._image.reshape(len(self._image), -1).view(np.uint32)
        self._device.run(_gather, table.reshape(flat).view(np.uint32), out.reshape(flat), image)


@kernel
def _gather(table: Array, out: Array, image: Array) -> None:
    """Bilinear, wrapping at the sides. The table is first, to give each pixel a GPU thread.

    A pixel is one 32-bit word, and blue and red share a multiplication, 16 bits apart.
    """
    height, width = u32(image.shape[0]), u32(image.shape[1])
    one, bits, low, pair, green = (
        u32(_ONE),
        u32(_FRACTION_BITS),
        u32(_ONE - 1),
        u32(0xFF00FF),
        u32(0xFF00),
    )
    for y in rows(table.shape[0]):
        for x in columns(table.shape[1]):
            at_x, at_y = table[y, x] & u32(0xFFFF), table[y, x] >> u32(16)
            left, across, top, down = at_x >> bits, at_x & low, at_y >> bits, at_y & low
            right = left + u32(1) if left + u32(1) < width else u32(0)
            bottom = top + u32(1) if top + u32(1) < height else top
            a, b, c, d = (
                image[top, left],
                image[top, right],
                image[bottom, left],
                image[bottom, right],
            )
            wa, wb = (one - across) * (one - down), across * (one - down)
            wc, wd = (one - across) * down, across * down
            outer = (a & pair) * wa + (b & pair) * wb + (c & pair) * wc + (d & pair) * wd
            middle = (a & green) * wa + (b & green) * wb + (c & green) * wc + (d & green) * wd
            outer += u32(0x800080)
            out[y, 3 * x] = (outer >> u32(8)) & u32(255)
            out[y, 3 * x + 1] = (middle + u32(0x8000)) >> u32(16)
            out[y, 3 * x + 2] = outer >> u32(24)
