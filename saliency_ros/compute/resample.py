"""Bilinear resampling of small maps on the host, in the calling thread.

OpenCV's wakes its pool for these. If `cv2` was imported before us, each of the pool's threads
then spins for a millisecond, which is ten times the work.
"""

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.host import inlined
from saliency_ros.compute.kernel import Scalar, f32, u32

Map = NDArray[np.float32]


@inlined
def enlarged(values: Map, shape: tuple[int, int]) -> Map:
    """`values`, stretched to `shape`."""
    (height, width), out = shape, np.empty(shape, np.float32)
    wide = np.empty((len(values), width), np.float32)
    sources = [_neighbours(x, width, values.shape[1]) for x in range(width)]
    for y in range(len(values)):
        for x, (left, right, across) in enumerate(sources):
            wide[y, u32(x)] = values[y, left] + across * (values[y, right] - values[y, left])
    for y in range(height):
        top, bottom, down = _neighbours(y, height, len(values))
        for x in range(width):
            out[y, x] = wide[top, x] + down * (wide[bottom, x] - wide[top, x])
    return out


@inlined
def _neighbours(index: int, count: int, size: int) -> tuple[Scalar, Scalar, Scalar]:
    place = min(max((index + 0.5) * size / count - 0.5, 0.0), size - 1.0)
    return u32(place), u32(min(int(place) + 1, size - 1)), f32(place - int(place))


@inlined
def move_onto(out: Map, values: Map, offsets: Map, wraps: bool) -> None:
    """Gives each place the value that lies `offsets` (H×W×2, x first) away.

    What `out` holds there stands for all that is beyond the edge. If the map `wraps`, its left and
    right edges meet.
    """
    (height, width), flat = out.shape, values.ravel()
    last_x, last_y = f32(width - 1), f32(height - 1)
    corners, (across, down) = np.empty(width, np.int32), np.empty((2, width), np.float32)
    for y in range(height):
        pairs = offsets[y].ravel()
        for x in range(width):  # Kept apart from the reading of values, this vectorises.
            at_x, at_y = f32(np.int32(x)) + pairs[2 * x], f32(y) + pairs[2 * x + 1]
            left, top = np.floor(at_x), np.floor(at_y)
            inside = (left >= f32(0)) & (left < last_x) & (top >= f32(0)) & (top < last_y)
            corners[x] = np.int32(top * f32(width) + left if inside else f32(-1))
            across[x], down[x] = at_x - left, at_y - top
        for x in range(width):
            if corners[x] < 0:
                at_x, at_y = f32(x) + pairs[2 * x], f32(y) + pairs[2 * x + 1]
                out[y, x] = _near_an_edge(values, at_x, at_y, out[y, x], wraps)
            else:
                upper = _between(flat, u32(corners[x]), across[x])
                lower = _between(flat, u32(corners[x] + width), across[x])
                out[y, x] = upper + down[x] * (lower - upper)


@inlined
def _between(values: Map, index: Scalar, share: Scalar) -> Scalar:
    return values[index] + share * (values[u32(index + 1)] - values[index])


@inlined
def _near_an_edge(values: Map, x: Scalar, y: Scalar, beyond: Scalar, wraps: bool) -> Scalar:
    (height, width), total = values.shape, f32(0)
    left, top = int(np.floor(x)), int(np.floor(y))
    for row in range(top, top + 2):
        for column in range(left, left + 2):
            at = column % width if wraps else column
            value = values[row, at] if 0 <= row < height and 0 <= at < width else beyond
            total += value * (f32(1) - abs(x - f32(column))) * (f32(1) - abs(y - f32(row)))
    return total
