"""Optical flow from the phase of Gabor responses (Bruno and Pellerin 2002).

A response of modulus 1 is e^{iφ}, so the constraints on its real and imaginary parts are both
multiples of one equation, φx·vx + φy·vy = −φt. Six orientations give six of them for each cell.
"""

import math

import numpy as np

from saliency_ros.cameras.resize import cells
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows, u32
from saliency_ros.compute.sampling import arctangent, bilinear, bracket, clamp
from saliency_ros.pathways.gabor import GaborBand
from saliency_ros.pathways.motion.filters import CELL, ORIENTATIONS, MotionFilters

_SMOOTHING = 3.5 / CELL
_REWEIGHTINGS = 2
_FAINT = 0.005
"""The product of two responses' moduli at which their phase is half trusted."""

_TUKEY_SPREADS = 2.5
_TUKEY_LEAST = 0.1
"""Tukey's C: so many times the residuals' root mean square, plus so many radians."""

_PREDICTION_CONFIDENCE = 0.05
_DAMPING = 0.3
"""Pulls towards the coarser level's flow where only one edge direction is seen."""


class PhaseFlow:
    """Finds how far each cell has moved, beyond what the camera's motion explains.

    `flow` is 2×H×W, in cells: the point now at a cell lay in the previous frame at that cell, plus
    the `camera` field, plus the flow.
    """

    def __init__(
        self, device: Device, shape: tuple[int, int], filters: MotionFilters, camera: Array
    ) -> None:
        self._levels = [
            _Level(device, shape, stride, band, camera)
            for stride, band in zip(filters.strides, filters.bands, strict=True)
        ]
        self._at_rest = device.zeros((2, 1, 1))
        self.flow: Array = self._levels[0].flow

    def __call__(self, responses: list[Array]) -> None:
        """Estimates the flow from the last call's responses to these."""
        coarser = self._at_rest
        for level, current in zip(self._levels[::-1], responses[::-1], strict=True):
            level.refine(coarser, current)
            coarser = level.flow

    def remember(self, responses: list[Array]) -> None:
        """Takes a frame's responses without estimating its flow."""
        for level, current in zip(self._levels, responses, strict=True):
            level.previous[...] = current


class _Level:
    def __init__(
        self, device: Device, shape: tuple[int, int], stride: int, band: GaborBand, camera: Array
    ) -> None:
        self._device, self._carriers, self._camera = device, band.carriers, camera
        self._cell_size = f32(stride / CELL)
        grid = cells(shape, stride)
        self.previous = device.zeros(band.shape, np.complex64)
        self._shift = device.zeros((2, *grid))
        self._products = device.zeros((ORIENTATIONS, *grid), np.complex64)
        self._equations = device.zeros((4, ORIENTATIONS, *grid))
        self._votes, self._pooled = device.zeros((2, 3, *grid))
        self.flow = device.zeros((2, *grid))

    def refine(self, coarser: Array, current: Array) -> None:
        run = self._device.run
        run(predict, self.flow, self._shift, coarser, self._camera, self._cell_size)
        run(_compare, self._products, current, self.previous, self._shift)
        run(_phase_equations, self._equations, current, self._products, self._shift, self._carriers)
        run(_solve, self._votes, self._equations, self.flow, self._shift)
        self._device.blur(self._pooled, self._votes, _SMOOTHING)
        run(_average, self.flow, self._pooled)
        self.previous[...] = current


@inline
def _angle(z: Scalar) -> Scalar:
    return arctangent(z.imag, z.real)


@kernel
def predict(flow: Array, shift: Array, coarser: Array, camera: Array, size: Scalar) -> None:
    """Starts from twice the coarser flow; `shift` adds the camera's displacement to it.

    This level's cells are `size` times as large as those of the `camera` field.
    """
    for y in rows(flow.shape[1]):
        for x in columns(flow.shape[2]):
            above_x, above_y = f32(0.5) * f32(x) - f32(0.25), f32(0.5) * f32(y) - f32(0.25)
            fine_x, fine_y = (
                (f32(x) + f32(0.5)) * size - f32(0.5),
                (f32(y) + f32(0.5)) * size - f32(0.5),
            )
            for axis in range(2):
                start = f32(2) * bilinear(coarser, axis, above_x, above_y)
                flow[axis, y, x] = start
                shift[axis, y, x] = start + bilinear(camera, axis, fine_x, fine_y) / size


@inline
def _mix(first: Scalar, second: Scalar, share: Scalar) -> Scalar:
    return first + (second - first) * share


@inline
def _bow(share: Scalar) -> Scalar:
    return f32(0.3) * share * (f32(1) - share)


@kernel
def _compare(out: Array, current: Array, previous: Array, shift: Array) -> None:
    """Each response times the conjugate of the warped previous one.

    Bilinear interpolation alone bends the phase enough to double the flow's error. Adding the
    curvature along each axis mends that with half the taps of a bicubic.
    """
    _, height, width = out.shape
    for y in rows(height):
        for x in columns(width):
            from_x, from_y = f32(x) + shift[0, y, x], f32(y) + shift[1, y, x]
            left, right, across = bracket(from_x, width)
            top, bottom, down = bracket(from_y, height)
            near_x, near_y = (right if across > 0.5 else left), (bottom if down > 0.5 else top)
            before, after = u32(max(int(left) - 1, 0)), u32(min(right + 1, width - 1))
            above, below = u32(max(int(top) - 1, 0)), u32(min(bottom + 1, height - 1))
            bow_x, bow_y = _bow(across), _bow(down)
            for i in range(ORIENTATIONS):
                upper = _mix(previous[i, top, left], previous[i, top, right], across)
                warped = _mix(
                    upper, _mix(previous[i, bottom, left], previous[i, bottom, right], across), down
                )
                curve_x = (
                    previous[i, near_y, left]
                    + previous[i, near_y, right]
                    - previous[i, near_y, before]
                    - previous[i, near_y, after]
                )
                curve_y = (
                    previous[i, top, near_x]
                    + previous[i, bottom, near_x]
                    - previous[i, above, near_x]
                    - previous[i, below, near_x]
                )
                warped += curve_x * bow_x + curve_y * bow_y
                out[i, y, x] = current[i, y, x] * warped.conjugate()


@kernel
def _phase_equations(
    out: Array, current: Array, products: Array, shift: Array, carriers: Array
) -> None:
    """φx, φy, the change of phase that the shift leaves unexplained, and the trust in them."""
    _, height, width = products.shape
    for row in rows(ORIENTATIONS * height):
        i, y = row // height, row % height
        wave_x, wave_y = carriers[i, 0], carriers[i, 1]
        above = max(y - 1, 0)
        # The responses extend past the last cell, into the padding.
        for x in columns(width):
            here = current[i, y, x]
            out[0, i, y, x] = wave_x + _angle(
                current[i, y, x + 1] * here.conjugate()
                + here * current[i, y, max(x - 1, 0)].conjugate()
            )
        for x in columns(width):
            here = current[i, y, x]
            out[1, i, y, x] = wave_y + _angle(
                current[i, y + 1, x] * here.conjugate() + here * current[i, above, x].conjugate()
            )
        for x in columns(width):
            z = products[i, y, x]
            change = _angle(z) - wave_x * shift[0, y, x] - wave_y * shift[1, y, x]
            turns = f32(np.int32(change * f32(0.5 / math.pi) + f32(1024.5))) - f32(1024)
            out[2, i, y, x] = change - f32(2 * math.pi) * turns
            strength = math.sqrt(z.real * z.real + z.imag * z.imag)
            out[3, i, y, x] = strength / (strength + f32(_FAINT))


@inline
def _reweighted(
    equations: Array, y: int, x: int, vx: Scalar, vy: Scalar, cutoff: Scalar
) -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """One round of Tukey-weighted least squares: the flow, its mean squared misfit, its weight."""
    xx = yy = f32(_DAMPING)
    xy = xt = yt = tt = f32(0)
    total = f32(1e-6)
    for i in range(ORIENTATIONS):
        gx, gy, change = equations[0, i, y, x], equations[1, i, y, x], equations[2, i, y, x]
        residual = (gx * vx + gy * vy - change) / cutoff
        root = max(f32(1) - residual * residual, f32(0))
        weight = root * root * equations[3, i, y, x]
        xx, xy, yy = xx + weight * gx * gx, xy + weight * gx * gy, yy + weight * gy * gy
        xt, yt = xt + weight * gx * change, yt + weight * gy * change
        tt, total = tt + weight * change * change, total + weight
    determinant = xx * yy - xy * xy
    vx, vy = (yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant
    return vx, vy, max(tt - vx * xt - vy * yt, f32(0)) / total, total


@inline
def _clear_of_border(position: Scalar, shift: Scalar, size: int) -> Scalar:
    """Falls to 0 where, in either frame, the filters reach past the border."""
    nearest = min(position + min(shift, f32(0)), f32(size - 1) - position - max(shift, f32(0)))
    clear = clamp((nearest + f32(0.2)) * f32(0.45), f32(0), f32(1))
    return clear * clear * clear


@kernel
def _solve(votes: Array, equations: Array, flow: Array, shift: Array) -> None:
    """Each cell's flow times its confidence, then the confidence."""
    _, height, width = votes.shape
    for y in rows(height):
        for x in columns(width):
            vx, vy, misfit, weight = _reweighted(equations, y, x, f32(0), f32(0), f32(2 * math.pi))
            confidence = weight / (misfit + f32(_TUKEY_LEAST * _TUKEY_LEAST))
            confidence *= _clear_of_border(f32(x), shift[0, y, x], width)
            confidence *= _clear_of_border(f32(y), shift[1, y, x], height)
            for _ in range(_REWEIGHTINGS):
                cutoff = f32(_TUKEY_SPREADS) * math.sqrt(misfit) + f32(_TUKEY_LEAST)
                vx, vy, misfit, weight = _reweighted(equations, y, x, vx, vy, cutoff)
            votes[0, y, x] = confidence * (flow[0, y, x] + vx)
            votes[1, y, x] = confidence * (flow[1, y, x] + vy)
            votes[2, y, x] = confidence


@kernel
def _average(flow: Array, votes: Array) -> None:
    for y in rows(flow.shape[1]):
        for x in columns(flow.shape[2]):
            for axis in range(2):
                total = votes[axis, y, x] + f32(_PREDICTION_CONFIDENCE) * flow[axis, y, x]
                flow[axis, y, x] = total / (votes[2, y, x] + f32(_PREDICTION_CONFIDENCE))
