"""Optical flow between two tiny pictures, by inverse search (Kroeger et al. 2016).

OpenCV's is quick only for squares of 8 pixels, which lose a small thing on a textured background.
"""

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.host import inlined
from saliency_ros.compute.kernel import Scalar, f32, u32

Map = NDArray[np.float32]

_SIDE, _STRIDE, _PAD = 4, 3, 4
_SMALLEST = 4 * _SIDE
"""The least length of the coarsest level."""

_STEPS, _SETTLED = 4, 0.05
"""At most so many steps a square, and in pixels, the step or the rival that is not worth taking."""

_DAMPING = 500.0
"""In squared grey levels. It holds a plain square where its neighbours put it."""

_NOISE = 6.0
"""In grey levels. Squares that fit a pixel within this count alike."""


@inlined
def coarse_flow(now: NDArray[np.uint8], before: NDArray[np.uint8], guess: complex) -> Map:
    """H×W×2: how far away each pixel lay `before`. `guess` is that of them all, as x + iy."""
    levels = [(_padded(now), _padded(before))]
    while max(now.shape) >= 2 * _SMALLEST and min(now.shape) >= 2 * _SIDE:
        now, before = _halved(now), _halved(before)
        levels.append((_padded(now), _padded(before)))
    flow = np.empty((1, 1, 2), np.float32)
    flow[0, 0, 0], flow[0, 0, 1] = guess.real / 2 ** len(levels), guess.imag / 2 ** len(levels)
    for here, there in levels[::-1]:
        flow = _spread(here, there, _search(here, there, flow))
    return flow


@inlined
def _halved(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    half = np.empty((len(image) // 2, image.shape[1] // 2), np.uint8)
    for y in range(len(half)):
        a, b = image[2 * y], image[2 * y + 1]
        for x in range(half.shape[1]):
            half[y, x] = (2 + a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1]) // 4
    return half


@inlined
def _padded(image: NDArray[np.uint8]) -> Map:
    """Also smoothed, since so small a picture is aliased."""
    height, width = image.shape
    padded = np.empty((height + 2 * _PAD, width + 2 * _PAD), np.float32)
    line = np.empty(width + 2 * _PAD + 2, np.float32)
    for y in range(len(padded)):
        row = min(max(y - _PAD, 0), height - 1)
        above, here, below = image[max(row - 1, 0)], image[row], image[min(row + 1, height - 1)]
        for x in range(width):
            line[x + _PAD + 1] = f32(above[x]) + f32(2) * f32(here[x]) + f32(below[x])
        line[: _PAD + 1], line[-_PAD - 1 :] = line[_PAD + 1], line[-_PAD - 2]
        for x in range(padded.shape[1]):
            padded[y, x] = (line[x] + f32(2) * line[x + 1] + line[x + 2]) * f32(1 / 16)
    return padded


@inlined
def _corner(index: int, padded_length: int) -> int:
    """Where a square begins. The last one ends with the picture."""
    return min(_PAD + _STRIDE * index, padded_length - _PAD - _SIDE)


@inlined
def _place(there: Map, left: int, top: int, u: Scalar, v: Scalar) -> Scalar:
    """Of a square that is moved by (u, v): its first pixel, and the fractions beyond that."""
    x = min(max(f32(left) + u, f32(0)), f32(there.shape[1] - _SIDE - 1))
    y = min(max(f32(top) + v, f32(0)), f32(there.shape[0] - _SIDE - 1))
    return u32(x), u32(y), x - f32(u32(x)), y - f32(u32(y))


@inlined
def _change(here: Map, there: Map, left: int, top: int, place: Scalar, i: int, j: int) -> Scalar:
    x, y, right, down = u32(place[0] + i), u32(place[1] + j), place[2], place[3]
    next_x, next_y = u32(x + 1), u32(y + 1)
    upper = there[y, x] + right * (there[y, next_x] - there[y, x])
    lower = there[next_y, x] + right * (there[next_y, next_x] - there[next_y, x])
    return upper + down * (lower - upper) - here[u32(top + j), u32(left + i)]


@inlined
def _slope(here: Map, x: int, y: int) -> tuple[Scalar, Scalar]:
    across = here[u32(y), u32(x + 1)] - here[u32(y), u32(x - 1)]
    return f32(0.5) * across, f32(0.5) * (here[u32(y + 1), u32(x)] - here[u32(y - 1), u32(x)])


@inlined
def _misfit(here: Map, there: Map, left: int, top: int, u: Scalar, v: Scalar) -> Scalar:
    """The squared difference, less what exposure explains."""
    place, total, squares = _place(there, left, top, u, v), f32(0), f32(0)
    for j in range(_SIDE):
        for i in range(_SIDE):
            change = _change(here, there, left, top, place, i, j)
            total, squares = total + change, squares + change * change
    return squares - total * total / f32(_SIDE**2)


@inlined
def _descend(here: Map, there: Map, left: int, top: int, way: Map) -> None:
    """Improves `way`, which holds u, v and their misfit, by Lucas and Kanade's steps."""
    xx = yy = f32(_DAMPING)
    xy = sum_x = sum_y = f32(0)
    for j in range(_SIDE):
        for i in range(_SIDE):
            x, y = _slope(here, left + i, top + j)
            xx, xy, yy, sum_x, sum_y = xx + x * x, xy + x * y, yy + y * y, sum_x + x, sum_y + y
    u, v, scale = way[0], way[1], f32(1) / (xx * yy - xy * xy)
    for step in range(_STEPS + 1):
        place = _place(there, left, top, u, v)
        total = squares = xt = yt = f32(0)
        for j in range(_SIDE):
            for i in range(_SIDE):
                change = _change(here, there, left, top, place, i, j)
                x, y = _slope(here, left + i, top + j)
                total, squares = total + change, squares + change * change
                xt, yt = xt + x * change, yt + y * change
        mean = total / f32(_SIDE**2)
        if step and squares - total * mean >= way[2]:
            return
        way[0], way[1], way[2] = u, v, squares - total * mean
        xt, yt = xt - sum_x * mean, yt - sum_y * mean
        across, down = (xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale
        if not _SETTLED < abs(across) + abs(down) < _SIDE:
            return
        u, v = u + across, v + down


@inlined
def _search(here: Map, there: Map, coarser: Map) -> Map:
    """Each square's u, v and misfit. It tries its neighbours' ways, in a sweep down and one up."""
    height, width = here.shape
    rows = (height - 2 * _PAD - _SIDE + _STRIDE - 1) // _STRIDE + 1
    columns = (width - 2 * _PAD - _SIDE + _STRIDE - 1) // _STRIDE + 1
    ways = np.empty((rows, columns, 3), np.float32)
    for sense in (1, -1):
        for row in range(rows) if sense > 0 else range(rows - 1, -1, -1):
            top = _corner(row, height)
            for column in range(columns) if sense > 0 else range(columns - 1, -1, -1):
                left, way, is_new = _corner(column, width), ways[row, column], sense > 0
                if is_new:
                    y = min((top - _PAD + _SIDE // 2) // 2, len(coarser) - 1)
                    x = min((left - _PAD + _SIDE // 2) // 2, coarser.shape[1] - 1)
                    way[0], way[1] = 2 * coarser[y, x, 0], 2 * coarser[y, x, 1]
                    way[2] = _misfit(here, there, left, top, way[0], way[1])
                for y, x in ((row, column - sense), (row - sense, column)):
                    if 0 <= y < rows and 0 <= x < columns:
                        u, v = ways[y, x, 0], ways[y, x, 1]
                        if abs(u - way[0]) + abs(v - way[1]) > 2 * _SETTLED:
                            misfit = _misfit(here, there, left, top, u, v)
                            if misfit < way[2]:
                                way[0], way[1], way[2], is_new = u, v, misfit, True
                if is_new:
                    _descend(here, there, left, top, way)
    return ways


@inlined
def _spread(here: Map, there: Map, ways: Map) -> Map:
    """Each pixel takes the ways of the squares over it, the more as they fit that very pixel."""
    height, width = here.shape
    flow = np.zeros((height - 2 * _PAD, width - 2 * _PAD, 2), np.float32)
    weights = np.zeros(flow.shape[:2], np.float32)
    for row in range(len(ways)):
        for column in range(ways.shape[1]):
            left, top = _corner(column, width), _corner(row, height)
            u, v = ways[row, column, 0], ways[row, column, 1]
            place = _place(there, left, top, u, v)
            for j in range(_SIDE):
                for i in range(_SIDE):
                    change = _change(here, there, left, top, place, i, j)
                    weight = f32(1) / max(abs(change), f32(_NOISE))
                    y, x = u32(top + j - _PAD), u32(left + i - _PAD)
                    flow[y, x, 0] += weight * u
                    flow[y, x, 1] += weight * v
                    weights[y, x] += weight
    for y in range(len(flow)):
        for x in range(flow.shape[1]):
            flow[y, x, 0] /= weights[y, x]
            flow[y, x, 1] /= weights[y, x]
    return flow
