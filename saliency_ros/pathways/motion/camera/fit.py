"""The dominant motion between two frames (Odobez and Bouthemy 1995).

The model is the eight-parameter quadratic one, which a turning camera or a moving plane obeys. With
(x, y) measured from the image's centre in units of half its long side, the scene point now at
(x, y) lay in the previous frame at (x + u, y + v):

    u = p0 + p2·x + p3·y + p6·x² + p7·xy        v = p1 + p4·x + p5·y + p6·xy + p7·y²

A ninth parameter takes up a change of exposure, as a gain.
"""

import math
from typing import NamedTuple

import numpy as np

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    Kernel,
    Scalar,
    columns,
    f32,
    inline,
    kernel,
    reduction,
    row_sum,
    rows,
    thread,
    u32,
)
from saliency_ros.compute.sampling import bilinear
from saliency_ros.pathways.motion.camera.shift_search import ShiftSearch
from saliency_ros.pathways.motion.filters import CELL
from saliency_ros.pathways.motion.pyramid import Pyramid

PARAMETERS = 9
EXPOSURE = 8
_TERMS = PARAMETERS + 1
"""Each equation's coefficients, then its right-hand side."""

_SCHEDULE = (
    # Cell size, cells between samples, Tukey's C in grey levels, stiffness of the non-shift terms.
    (32, 1, 96.0, 30.0),
    (32, 1, 48.0, 10.0),
    (32, 1, 24.0, 3.0),
    (16, 1, 24.0, 1.0),
    (16, 1, 16.0, 0.1),
    (16, 1, 8.0, 0.01),
    (8, 2, 8.0, 0.001),
    (8, 2, 8.0, 0.001),
    (4, 3, 8.0, 0.001),
    (4, 2, 8.0, 0.001),
)
_FLAT = 2.0
"""A gradient, in grey levels per cell, below which a cell says little about motion."""

_BACKGROUND_SPREAD = 0.07
"""The least variance of textured cells' positions that makes them a background."""


@inline
def displacement(motion: Array, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """(u, v) at (x, y), all in the model's units."""
    bend = motion[6] * x + motion[7] * y
    return (
        motion[0] + motion[2] * x + motion[3] * y + bend * x,
        motion[1] + motion[4] * x + motion[5] * y + bend * y,
    )


class MotionModel(NamedTuple):
    """How a camera's motion moves the image: two kernels, and their unit of length in pixels."""

    linearise: Kernel
    displace: Kernel
    unit: float
    sphere: bool = False


def quadratic_model(shape: tuple[int, int]) -> MotionModel:
    """The model for an ordinary image of `shape`."""
    return MotionModel(_linearise, _displace, max(shape) / 2)


class CameraMotion:
    """Fits the model by reweighted least squares, coarse to fine.

    Attributes:
        motion: The parameters.
        field: 2×H×W on the flow's grid: how many cells away each lay in the previous frame.
    """

    def __init__(self, device: Device, pyramid: Pyramid, model: MotionModel) -> None:
        self._device, self._pyramid, self._model = device, pyramid, model
        self.motion = device.zeros((PARAMETERS,))
        self.field = device.zeros((2, *pyramid.current[CELL].shape[1:]))
        self._equations = {
            (stride, step): device.zeros(
                (_TERMS, *(math.ceil(size / step) for size in pyramid.current[stride].shape[1:]))
            )
            for stride, step, _, _ in _SCHEDULE
        }
        self._normal = device.zeros((_TERMS * _TERMS,))
        self._frames = {stride: self._frame(stride) for stride in pyramid.current}
        self._search = ShiftSearch(device, pyramid, model.unit, model.sphere)

    def __call__(self) -> None:
        """Runs on the pyramid as it is now."""
        run, motion, pyramid, model = self._device.run, self.motion, self._pyramid, self._model
        self._search(motion)
        for stride, step, tukey, stiffness in _SCHEDULE:
            equations = self._equations[stride, step]
            images = pyramid.current[stride], pyramid.previous[stride]
            run(
                model.linearise, equations, *images, motion, step, f32(tukey), *self._frames[stride]
            )
            run(normal_equations, self._normal, equations.reshape(_TERMS, -1))
            run(_solve, motion, self._normal, f32(stiffness))
        run(_require_background, motion[None], pyramid.current[8], *self._frames[8])
        run(model.displace, self.field, motion, *self._frames[CELL])

    def _frame(self, stride: int) -> tuple[Scalar, Scalar, Scalar]:
        """The image's centre (x, y) and the model's unit of length, in cells of `stride` pixels."""
        height, width = (side / stride for side in self._pyramid.shape)
        return f32(width / 2 - 0.5), f32(height / 2 - 0.5), f32(self._model.unit / stride)


@kernel
def _displace(out: Array, motion: Array, centre_x: Scalar, centre_y: Scalar, unit: Scalar) -> None:
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            u, v = displacement(motion, (f32(x) - centre_x) / unit, (f32(y) - centre_y) / unit)
            out[0, y, x], out[1, y, x] = u * unit, v * unit


@inline
def gradient(image: Array, x: int, y: int) -> tuple[Scalar, Scalar]:
    """The central differences of a 1×H×W image."""
    _, height, width = image.shape
    left, right = u32(max(x - 1, 0)), u32(min(x + 1, width - 1))
    above, below = u32(max(y - 1, 0)), u32(min(y + 1, height - 1))
    return (
        f32(0.5) * (image[0, u32(y), right] - image[0, u32(y), left]),
        f32(0.5) * (image[0, below, u32(x)] - image[0, above, u32(x)]),
    )


@inline
def compare(
    current: Array,
    previous: Array,
    x: int,
    y: int,
    shift_x: Scalar,
    shift_y: Scalar,
    exposure: Scalar,
    tukey: Scalar,
) -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """A cell's gradient, what a shift leaves of its change, and the root of its weight."""
    _, height, width = current.shape
    from_x, from_y = f32(x) + shift_x, f32(y) + shift_y
    residual = current[0, y, x] - bilinear(previous, 0, from_x, from_y) * (f32(1) + exposure)
    gx, gy = gradient(current, x, y)
    # Tukey's weight, over the contrast: area decides, not a bright object.
    weight = max(f32(1) - (residual / tukey) * (residual / tukey), f32(0))
    weight /= math.sqrt(gx * gx + gy * gy + f32(_FLAT * _FLAT))
    seen = 0 <= from_x <= f32(width - 1) and 0 <= from_y <= f32(height - 1)
    return gx, gy, residual, weight if seen else f32(0)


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
    """One weighted equation in the parameters' increments for each sample."""
    for row in rows(out.shape[1]):
        for column in columns(out.shape[2]):
            cell_x, cell_y = column * step, row * step
            x, y = (f32(cell_x) - centre_x) / unit, (f32(cell_y) - centre_y) / unit
            u, v = displacement(motion, x, y)
            gx, gy, residual, weight = compare(
                current, previous, cell_x, cell_y, u * unit, v * unit, motion[EXPOSURE], tukey
            )
            gx, gy = gx * weight * unit, gy * weight * unit
            radial = gx * x + gy * y
            out[0, row, column], out[1, row, column] = gx, gy
            out[2, row, column], out[3, row, column] = gx * x, gx * y
            out[4, row, column], out[5, row, column] = gy * x, gy * y
            out[6, row, column], out[7, row, column] = radial * x, radial * y
            out[EXPOSURE, row, column] = weight * current[0, cell_y, cell_x]
            out[PARAMETERS, row, column] = weight * residual


@reduction
def normal_equations(out: Array, equations: Array) -> None:
    """The upper triangle of the products of ten rows: nine terms and a right-hand side."""
    for pair in rows(len(out)):
        i, j = pair // _TERMS, pair % _TERMS
        if i <= j:
            total = f32(0)
            for sample in columns(equations.shape[1]):
                total += equations[i, sample] * equations[j, sample]
            out[pair] = row_sum(total)


@inline
def eliminate(system: Array) -> None:
    """Of a symmetric 9×9 system's upper triangle. The last column becomes the answer."""
    for i in range(9):
        for below in range(i + 1, 9):
            factor = system[i, below] / system[i, i]
            for j in range(below, 10):
                system[below, j] -= factor * system[i, j]
    for i in range(8, -1, -1):
        for j in range(i + 1, 9):
            system[i, 9] -= system[i, j] * system[j, 9]
        system[i, 9] /= system[i, i]


@kernel
def _solve(motion: Array, normal: Array, stiffness: Scalar) -> None:
    """Adds the damped least-squares step."""
    system = thread.local.array((PARAMETERS, _TERMS), np.float32)
    for _ in rows(1):
        for _ in columns(1):
            texture = normal[0] + normal[_TERMS + 1]
            for i in range(PARAMETERS):
                for j in range(_TERMS):
                    system[i, j] = normal[i * _TERMS + j]
                damping = f32(1e-4) if i < 2 else stiffness if i < EXPOSURE else f32(0)
                system[i, i] += damping * texture + f32(1e-2)
            eliminate(system)
            for i in range(PARAMETERS):
                motion[i] += system[i, PARAMETERS]


@reduction
def _require_background(
    motion: Array, image: Array, centre_x: Scalar, centre_y: Scalar, unit: Scalar
) -> None:
    """Takes the camera to be still when all texture is in one place: a thing before a bare wall."""
    _, height, width = image.shape
    for _ in rows(1):
        count = sum_x = sum_y = squares = f32(0)
        for row in range(1, height - 1):
            above, below, y = (
                image[0, row - 1, 1:],
                image[0, row + 1, 1:],
                (f32(row) - centre_y) / unit,
            )
            left, right = image[0, row], image[0, row, 2:]
            for i in columns(width - 2):
                gx, gy, x = right[i] - left[i], below[i] - above[i], (f32(i + 1) - centre_x) / unit
                textured = f32(gx * gx + gy * gy > f32(8 * _FLAT * _FLAT))
                count, sum_x, sum_y = count + textured, sum_x + textured * x, sum_y + textured * y
                squares += textured * (x * x + y * y)
        count = max(row_sum(count), f32(1))
        mean_x, mean_y = row_sum(sum_x) / count, row_sum(sum_y) / count
        spread = row_sum(squares) / count - mean_x * mean_x - mean_y * mean_y
        if spread < _BACKGROUND_SPREAD:
            for i in columns(EXPOSURE):
                motion[0, i] = 0
