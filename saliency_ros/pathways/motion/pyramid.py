"""Luminance pyramids of this frame and the one before."""

from itertools import pairwise

import numpy as np

from saliency_ros.cameras.resize import cells
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows
from saliency_ros.pathways.motion.filters import CELL

_STRIDES, _FINE, _SURROUND = (4, 8, 16, 32), (4, 8), 2.0


class Pyramid:
    """`current` and `previous` map a cell's size in pixels to a 1×H×W plane.

    The finer levels are rid of their slow changes, such as the bands of mains lighting.

    Attributes:
        details: Both at `CELL`.
    """

    def __init__(self, device: Device, shape: tuple[int, int]) -> None:
        self._device = device
        self.shape = shape
        grids = [cells(shape, stride) for stride in _STRIDES]
        ends = np.cumsum([height * width for height, width in grids]).tolist()
        self._half = device.zeros(cells(shape, 2))
        self._surrounds = {stride: device.zeros((1, *cells(shape, stride))) for stride in _FINE}
        # All levels share one buffer, so that keeping them is one copy.
        self._buffers = device.zeros((2, ends[-1]))
        self.current, self.previous = (
            {
                stride: buffer[end - grid[0] * grid[1] : end].reshape(1, *grid)
                for stride, grid, end in zip(_STRIDES, grids, ends, strict=True)
            }
            for buffer in self._buffers
        )
        self.details = self.current[CELL], self.previous[CELL]

    def push(self, image: Array) -> None:
        """Makes a 1×H×W image the current frame."""
        self._buffers[1] = self._buffers[0]
        levels = [image[0], self._half, *(level[0] for level in self.current.values())]
        for larger, smaller in pairwise(levels):
            self._device.run(_halve, smaller, larger)
        for stride, surround in self._surrounds.items():
            self._device.blur(surround, self.current[stride], _SURROUND)
            self._device.run(_subtract, self.current[stride][0], surround[0])


@kernel
def _subtract(image: Array, surround: Array) -> None:
    for y in rows(image.shape[0]):
        for x in columns(image.shape[1]):
            image[y, x] -= surround[y, x]


@inline
def _binomial(a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Scalar:
    return f32(0.125) * (a + d) + f32(0.375) * (b + c)


@inline
def _smoothed(lines: Scalar, x0: Scalar, x1: Scalar, x2: Scalar, x3: Scalar) -> Scalar:
    a, b, c, d = lines
    return _binomial(
        _binomial(a[x0], a[x1], a[x2], a[x3]),
        _binomial(b[x0], b[x1], b[x2], b[x3]),
        _binomial(c[x0], c[x1], c[x2], c[x3]),
        _binomial(d[x0], d[x1], d[x2], d[x3]),
    )


@kernel
def _halve(out: Array, image: Array) -> None:
    last_y, last_x, last = image.shape[0] - 1, image.shape[1] - 1, out.shape[1] - 1
    for y in rows(out.shape[0]):
        y0, y1, y2, y3 = max(2 * y - 1, 0), 2 * y, min(2 * y + 1, last_y), min(2 * y + 2, last_y)
        lines, inner = (image[y0], image[y1], image[y2], image[y3]), out[y, 1:]
        for x in columns(last - 1):  # Apart from the ends, so that it vectorises.
            at = np.uint64(2 * x)
            inner[x] = _smoothed(
                lines, at + np.uint64(1), at + np.uint64(2), at + np.uint64(3), at + np.uint64(4)
            )
        for end in columns(2):
            at_end = 2 * end * last
            x2, x3 = min(at_end + 1, last_x), min(at_end + 2, last_x)
            out[y, end * last] = _smoothed(lines, max(at_end - 1, 0), at_end, x2, x3)
