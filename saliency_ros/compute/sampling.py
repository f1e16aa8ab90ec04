"""Moving pixels about: interpolation, and the resize and blur that a GPU builds on it."""

import math

from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows, u32


@inline
def clamp(value: Scalar, low: Scalar, high: Scalar) -> Scalar:
    """`value`, kept within `low` and `high`."""
    return min(max(value, low), high)


@inline
def arctangent(y: Scalar, x: Scalar) -> Scalar:
    """`atan2` within 1e-4 radians, and within 0.1% near 0, in a form that vectorises."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + f32(1e-30))
    square = ratio * ratio
    angle = ratio * (
        f32(0.99921) + square * (f32(-0.32118) + square * (f32(0.14628) - square * f32(0.03899)))
    )
    angle = f32(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = f32(math.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inline
def bracket(position: Scalar, size: int) -> tuple[Scalar, Scalar, Scalar]:
    """The two indices around `position`, and how far it lies from the first to the second."""
    position = clamp(f32(position), f32(0), f32(size - 1))
    before = u32(position)
    return before, u32(min(before + 1, size - 1)), position - f32(before)


@inline
def bilinear(planes: Array, plane: int, x: Scalar, y: Scalar) -> Scalar:
    """One of N×H×W planes at (x, y), with its border repeated."""
    left, right, across = bracket(x, planes.shape[2])
    top, bottom, down = bracket(y, planes.shape[1])
    upper = planes[plane, top, left] * (f32(1) - across) + planes[plane, top, right] * across
    lower = planes[plane, bottom, left] * (f32(1) - across) + planes[plane, bottom, right] * across
    return upper + (lower - upper) * down


@inline
def _cubic_weight(distance: Scalar) -> Scalar:
    """Keys' kernel with a = −0.75."""
    t = abs(distance)
    if t <= 1:
        return (f32(1.25) * t - f32(2.25)) * t * t + f32(1)
    return ((f32(-0.75) * t + f32(3.75)) * t - f32(6)) * t + f32(3)


@inline
def _bicubic(planes: Array, plane: int, x: Scalar, y: Scalar) -> Scalar:
    _, height, width = planes.shape
    left, top = int(x + f32(1)) - 2, int(y + f32(1)) - 2
    total = f32(0)
    for j in range(4):
        for i in range(4):
            value = planes[plane, clamp(top + j, 0, height - 1), clamp(left + i, 0, width - 1)]
            total += value * _cubic_weight(y - f32(top + j)) * _cubic_weight(x - f32(left + i))
    return total


@kernel
def resize(out: Array, planes: Array, cubic: bool) -> None:
    """See `Device.resize`."""
    count, height, width = out.shape
    step_x = f32(planes.shape[2]) / f32(width)
    step_y = f32(planes.shape[1]) / f32(height)
    for row in rows(count * height):
        plane, y = row // height, row % height
        from_y = (f32(y) + f32(0.5)) * step_y - f32(0.5)
        for x in columns(width):
            from_x = (f32(x) + f32(0.5)) * step_x - f32(0.5)
            if cubic:
                out[plane, y, x] = _bicubic(planes, plane, from_x, from_y)
            else:
                out[plane, y, x] = bilinear(planes, plane, from_x, from_y)


@kernel
def blur_along(out: Array, planes: Array, taps: Array, down: int) -> None:
    """One of the two passes of `Device.blur`: across, or with `down` at 1, down."""
    count, height, width = out.shape
    radius = len(taps) // 2
    for row in rows(count * height):
        plane, y = row // height, row % height
        for x in columns(width):
            total = f32(0)
            for i in range(len(taps)):
                from_y = clamp(y + down * (i - radius), 0, height - 1)
                from_x = clamp(x + (1 - down) * (i - radius), 0, width - 1)
                total += taps[i] * planes[plane, from_y, from_x]
            out[plane, y, x] = total


@kernel
def to_planes(out: Array, bgr: Array) -> None:
    """Copies uint8 images, stacked and with each row flattened, to the top left of N×3×H×W."""
    for row in rows(bgr.shape[0]):
        image, y = row // out.shape[2], row % out.shape[2]
        for channel in range(3):
            for x in columns(bgr.shape[1] // 3):
                out[image, channel, y, x] = bgr[row, 3 * x + channel]
