"""The input on the device, and views cut straight out of it by precomputed gathers."""

import math
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import fitted_shape
from saliency_ros.cameras.sphere import Equirectangular, pixel_centres
from saliency_ros.compute.device import Device, Mirror, Work
from saliency_ros.compute.kernel import Array, columns, kernel, rows, u32

if TYPE_CHECKING:
    from saliency_ros.cameras.spherical import SphericalCamera

_LONGEST_KEPT, REDUCED_TO = 2048, 1920
_LEVELS = 3
_FRACTION_BITS = 4
_ONE = 1 << _FRACTION_BITS


def kept_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """The size at which a frame of `shape` goes to the device."""
    return (
        (shape[0], shape[1]) if max(shape[:2]) <= _LONGEST_KEPT else fitted_shape(shape, REDUCED_TO)
    )


class SphericalPicture:
    """The frame at full, half and quarter size, so that every view is sampled without aliasing."""

    def __init__(self, device: Device, camera: "SphericalCamera") -> None:
        self._device, self._camera = device, camera
        height, width = kept_shape(camera.shape)
        self._frame = device.mirror((height, width, 4), np.uint8)
        self._levels = [self._frame.device.reshape(height, -1).view(np.uint32)] + [
            device.zeros((max(height >> level, 1), max(width >> level, 1)), np.uint32)
            for level in range(1, _LEVELS)
        ]
        self._fills: list[Work] = []
        self.staged = self._frame.host

    @cached_property
    def pixels(self) -> Mirror:
        """See `Picture`. They are sampled only once this has been asked for."""
        shape = self._camera.map_shape
        rays, pixels = (
            Equirectangular(shape).rays(pixel_centres(shape)),
            self._device.mirror((*shape, 3), np.uint8),
        )
        self._fills.append(
            partial(self.gather([rays], 1, shape[1] / math.tau), pixels.device[None])
        )
        return pixels

    def in_staged(self, points: Points) -> Points:
        """See `Picture`."""
        scale = np.divide(self.staged.shape[:2], self._camera.shape)[::-1]
        return self._camera.in_input(points) * scale

    def load(self, image: NDArray[np.uint8]) -> None:
        """Stages a BGR frame of `kept_shape`."""
        cv2.cvtColor(image, cv2.COLOR_BGR2BGRA, self._frame.host)

    def upload(self) -> None:
        """Inside a task, sends the staged frame to the device and makes the smaller ones there."""
        self._frame.upload()
        for larger, smaller in pairwise(self._levels):
            self._device.run(_halve, smaller, larger)
        for fill in self._fills:
            fill()

    def gather(self, views: Iterable[Points], count: int, focus: float) -> "Gather":
        """A gather for `count` views, each H×W×3 level rays, with `focus` pixels to a radian."""
        around = self._camera.lens.pixels_around / self._camera.shape[1]
        widths = [level.shape[1] * around for level in self._levels]
        halvings = sum(width >= 0.85 * math.tau * focus for width in widths[1:])
        level = self._levels[halvings]
        size = np.array(level.shape[::-1])
        scale = np.divide(self._levels[0].shape, self._camera.shape)[::-1] / 2**halvings
        table = None
        for index, rays in enumerate(views):
            source = self._camera.pixels(rays) * scale - 0.5
            source[..., 0] %= size[0]
            source[..., 1] = source[..., 1].clip(0, size[1] - 1)
            fixed = np.rint(source * _ONE).astype(np.uint16)
            fixed[..., 0] %= int(size[0]) * _ONE
            if table is None:
                table = self._device.zeros((count, *fixed.shape), np.uint16)
            table[index] = self._device.array(fixed, np.uint16)
        return Gather(self._device, level, table)


class Gather:
    """Samples N views of one size. `table` is N×H×W×2: where each pixel is, in 1/16 pixel."""

    def __init__(self, device: Device, image: Array, table: Array) -> None:
        self._device, self._image, self._table = device, image, table

    def __call__(self, out: Array, first: int = 0) -> None:
        """Fills `out`, uint8 n×H×W×3, with the views from `first` on."""
        table = self._table[first : first + len(out)]
        flat = (table.shape[0] * table.shape[1], -1)
        words = table.reshape(flat).view(np.uint32)
        self._device.run(_gather, words, out.reshape(flat), self._image)


@kernel
def _halve(out: Array, image: Array) -> None:
    """The mean of each four pixels. A pixel is one word, and blue and red share an addition."""
    pair, half = u32(0xFF00FF), u32(0x20002)
    for y in rows(out.shape[0]):
        upper, lower, line = image[2 * y], image[min(2 * y + 1, len(image) - 1)], out[y]
        for x in columns(len(upper) // 2):
            left, right = np.uint64(2 * x), np.uint64(2 * x + 1)
            a, b, c, d = upper[left], upper[right], lower[left], lower[right]
            outer = (a & pair) + (b & pair) + (c & pair) + (d & pair) + half
            middle = (a & 0xFF00) + (b & 0xFF00) + (c & 0xFF00) + (d & 0xFF00) + 0x200
            line[x] = (u32(outer >> 2) & pair) | (u32(middle >> 2) & u32(0xFF00))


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
