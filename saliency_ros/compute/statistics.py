"""Whole-map statistics that stay on the device."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    columns,
    f32,
    greater,
    inline,
    kernel,
    reduction,
    row_max,
    row_sum,
    rows,
)

MINIMUM, MAXIMUM, MEAN, VARIANCE, SKEWNESS = range(5)
PARTS = 16
"""A plane is summed in so many parts, since one GPU block takes long over a whole one."""

STATISTICS = 5 * (1 + PARTS)
"""The five above, then room for each part's sums."""


def measure(device: Device, out: Array, planes: Array) -> None:
    """Fills N×`STATISTICS` with the statistics of N planes. A constant plane has no skewness."""
    flat = planes.reshape(len(planes), -1)
    device.run(_sum_parts, out.reshape(-1, 5), flat)
    device.run(_join_parts, out, flat)


@inline
def part_of(size: int, part: int) -> tuple[int, int]:
    """Where one of the `PARTS` of a flat array starts and stops."""
    return part * size // PARTS, (part + 1) * size // PARTS


@reduction
def _sum_parts(out: Array, planes: Array) -> None:
    for row in rows(len(planes) * PARTS):
        plane, part = row // PARTS, row % PARTS
        # Moments about one of the plane's own values lose little to cancellation.
        origin, depth, high = planes[plane, 0], -planes[plane, 0], planes[plane, 0]
        start, stop = part_of(planes.shape[1], part)
        values, first, second, third = planes[plane, start:stop], f32(0), f32(0), f32(0)
        for i in columns(len(values)):
            value = values[i]
            depth, high = greater(depth, -value), greater(high, value)
            offset = value - origin
            first += offset
            second += offset * offset
            third += offset * offset * offset
        sums = out[row + plane + 1]
        sums[0], sums[1] = -row_max(depth), row_max(high)
        sums[2], sums[3], sums[4] = row_sum(first), row_sum(second), row_sum(third)


@kernel
def _join_parts(out: Array, planes: Array) -> None:
    for plane in rows(len(planes)):
        for _column in columns(1):
            low = high = planes[plane, 0]
            mean = square = cube = 0.0
            for part in range(1, 1 + PARTS):
                sums = out[plane, 5 * part :]
                low, high = min(low, sums[0]), max(high, sums[1])
                mean, square, cube = mean + sums[2], square + sums[3], cube + sums[4]
            share = 1 / planes.shape[1]
            mean, found = mean * share, out[plane]
            variance = max(square * share - mean * mean, 0.0)
            third = cube * share - 3 * mean * variance - mean * mean * mean
            found[MINIMUM], found[MAXIMUM] = low, high
            found[MEAN], found[VARIANCE] = planes[plane, 0] + mean, variance
            found[SKEWNESS] = third / (variance * math.sqrt(variance)) if variance > 1e-14 else 0.0
