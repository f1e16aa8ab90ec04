"""Small upright pictures of heads, and how two of them differ."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled

Patch = NDArray[np.float32]
SIDE, FACE = 64, 32
"""In a patch's pixels: its own side, and that of the face in its middle."""

_MOST_SAMPLES, _LARGEST_FACE = 3, 512


@compiled
def _green_near(image: Any, left: int, top: int, side: int, wraps: bool) -> NDArray[np.uint8]:
    """A square of the image, which goes on past the edges."""
    height, width, _ = image.shape
    columns = np.empty(side, np.uint32)
    for x in range(side):
        columns[x] = (left + x) % width if wraps else min(max(left + x, 0), width - 1)
    square = np.empty((side, side), np.uint8)
    for y in range(side):
        line = image[min(max(top + y, 0), height - 1)]
        for x in range(side):
            square[y, x] = line[columns[x], 1]
    return square


@compiled
def cut(image: Any, axes: Points, wraps: bool) -> Patch:
    """From a BGR or BGRA image. Green alone is kept, in which lips are darkest against skin.

    `axes` holds a face's centre, and a step of its side right and down, each as (x, y).
    """
    steps = np.clip(axes[1:], -_LARGEST_FACE, _LARGEST_FACE) / FACE
    reach = int(SIDE / 2 * np.abs(steps).sum(0).max()) + 2
    left, top = math.floor(axes[0, 0]) - reach, math.floor(axes[0, 1]) - reach
    square = _green_near(image, left, top, 2 * reach + 2, wraps)
    samples = min(int(math.hypot(steps[0, 0], steps[0, 1]) / 1.4) + 1, _MOST_SAMPLES)
    right, down = steps / samples
    corner = axes[0] - np.array([left, top]) - 0.5 - (SIDE * samples - 1) / 2 * (right + down)
    return _smoothed(_summed(square, corner, right, down, samples), np.float32(1 / samples**2))


@compiled
def _summed(square: Any, corner: Points, right: Points, down: Points, samples: int) -> Patch:
    """Bilinear samples, `samples` squared to a pixel. Places are in 1/65,536 pixel, for speed."""
    sums, pixels, side = np.zeros((SIDE, SIDE), np.float32), square.ravel(), np.uint64(len(square))
    across, up, one = int(65536 * right[0]), int(65536 * right[1]), np.uint64(1)
    for row in range(SIDE * samples):
        x, y = int(65536 * (corner[0] + row * down[0])), int(65536 * (corner[1] + row * down[1]))
        line = sums[row // samples]
        for column in range(SIDE):
            total = 0
            for _ in range(samples):
                at, rest = np.uint64(y >> 16) * side + np.uint64(x >> 16), x & 65535
                above = (65536 - rest) * pixels[at] + rest * pixels[at + one]
                below = (65536 - rest) * pixels[at + side] + rest * pixels[at + side + one]
                total += (above << 16) + (y & 65535) * (below - above)
                x, y = x + across, y + up
            line[column] += np.float32(total >> 16) * np.float32(1 / 65536)
    return sums


@compiled
def _smoothed(sharp: Patch, factor: np.float32) -> Patch:
    """Against noise, and so that it can be shifted faithfully."""
    patch, line = sharp * factor, np.empty(SIDE, np.float32)
    for row in range(1, SIDE - 1):
        above, here, below, out = sharp[row - 1], sharp[row], sharp[row + 1], patch[row]
        for x in range(SIDE):
            line[x] = (above[x] + here[x] + here[x] + below[x]) * factor
        for x in range(SIDE - 2):
            out[x + 1] = (line[x] + line[x + 1] + line[x + 1] + line[x + 2]) * np.float32(1 / 16)
    return patch


@compiled
def mean_colour(out: Points, image: Any, axes: Points, below: float, wraps: bool) -> None:
    """Of a square as large as the face, so many of its sides `below` it."""
    height, width, _ = image.shape
    for row in range(6):
        for column in range(6):
            u, v = (column - 2.5) / 7, below + (row - 2.5) / 7
            x = int(axes[0, 0] + u * axes[1, 0] + v * axes[2, 0])
            y = int(axes[0, 1] + u * axes[1, 1] + v * axes[2, 1])
            x, y = x % width if wraps else min(max(x, 0), width - 1), min(max(y, 0), height - 1)
            for colour in range(3):
                out[colour] += image[y, x, colour] / 36


@compiled
def _warped(patch: Patch, warp: Points, column: int, row: int) -> float:
    """`warp` is a shift, a 2×2 distortion about the middle, a gain and an offset. 0 is none."""
    u, v = (column - SIDE / 2) / FACE, (row - SIDE / 2) / FACE
    x = min(max(column + warp[0] + warp[2] * u + warp[3] * v, 0), SIDE - 1.001)
    y = min(max(row + warp[1] + warp[4] * u + warp[5] * v, 0), SIDE - 1.001)
    left, top = int(x), int(y)
    above = patch[top, left] + (x - left) * (patch[top, left + 1] - patch[top, left])
    below = patch[top + 1, left] + (x - left) * (patch[top + 1, left + 1] - patch[top + 1, left])
    return float((above + (y - top) * (below - above)) * (1 + warp[6]) + warp[7])


@compiled
def _solve(matrix: Points, vector: Points) -> None:
    """In place, for a positive definite matrix's upper half. Numba's own solver needs SciPy."""
    size = len(vector)
    for i in range(size):
        for j in range(i + 1, size):
            factor = matrix[i, j] / matrix[i, i]
            for k in range(j, size):
                matrix[j, k] -= factor * matrix[i, k]
            vector[j] -= factor * vector[i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]


@compiled
def align(now: Patch, then: Patch, zone: tuple[int, int, int, int], warp: Points) -> float:
    """Refines `warp` until it lays `then` over `now` in a zone: left, top, right and bottom.

    This is Lucas and Kanade's method. What fits far worse than the rest is left out.
    Returns the typical error that remains.
    """
    left, top, right, bottom = zone
    step, typical = 2 + (right - left > FACE + 8), 1e3
    normal, change, slopes = np.empty((8, 8)), np.empty(8), np.ones(8)
    for _ in range(8):
        normal[:], change[:] = 0.0, 0.0
        total = weights = 0.0
        for row in range(top, bottom, step):
            for column in range(left + row // step % step, right, step):
                error = now[row, column] - _warped(then, warp, column, row)
                weight = 1 / (1 + (error / (2 * typical)) ** 2)
                u, v = (column - SIDE / 2) / FACE, (row - SIDE / 2) / FACE
                across = (now[row, column + 1] - now[row, column - 1]) / 2
                down = (now[row + 1, column] - now[row - 1, column]) / 2
                slopes[0], slopes[2], slopes[3] = across, across * u, across * v
                slopes[1], slopes[4], slopes[5] = down, down * u, down * v
                slopes[6] = now[row, column]
                for i in range(8):
                    change[i] += weight * slopes[i] * error
                    line, weighed = normal[i], weight * slopes[i]
                    for j in range(8):
                        line[j] += weighed * slopes[j]
                total, weights = total + weight * abs(error), weights + weight
        for i in range(8):
            normal[i, i] += 1e-3 * weights * (30 if i < 7 else 1e-2)
        _solve(normal, change)
        settled = typical < 1e3
        typical = max(total / weights, 0.5)
        warp += change
        if settled and np.abs(change[:6]).max() < 0.04:
            break
    return typical


@compiled
def shift_between(now: Patch, then: Patch) -> Points:
    """A first `warp`: the whole shift, of up to a fifth of the face, that fits it best."""
    warp, least, start = np.zeros(8), math.inf, (SIDE - FACE) // 2
    for down in range(-6, 7, 2):
        for across in range(-6, 7, 2):
            total = np.float32(abs(across) + abs(down))
            for row in range(start, start + FACE, 3):
                ours, theirs = now[row, start:], then[row + down, start + across :]
                for column in range(0, FACE, 2):
                    total += abs(ours[column] - theirs[column])
            if total < least:
                least, warp[0], warp[1] = float(total), across, down
    return warp


@compiled
def difference(
    now: Patch, then: Patch, zone: tuple[int, int, int, int], warp: Points
) -> tuple[float, float, float]:
    """In a zone, as root mean squares: what `warp` leaves unexplained, the slope, and the level."""
    left, top, right, bottom = zone
    errors = slopes = level = 0.0
    for row in range(top, bottom):
        for column in range(left, right):
            errors += (now[row, column] - _warped(then, warp, column, row)) ** 2
            slopes += (now[row, column + 1] - now[row, column - 1]) ** 2 / 4
            slopes += (now[row + 1, column] - now[row - 1, column]) ** 2 / 4
            level += now[row, column] ** 2
    count = (right - left) * (bottom - top)
    return math.sqrt(errors / count), math.sqrt(slopes / count), math.sqrt(level / count)
