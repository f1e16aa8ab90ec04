"""Whole-map statistics that stay on the device."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    columns,
    f32,
    reduction,
    row_max,
    row_sum,
    rows,
)

MINIMUM, MAXIMUM, MEAN, VARIANCE, SKEWNESS = range(5)
STATISTICS = 5


def measure(device: Device, out: Array, planes: Array) -> None:
    """Fills N×`STATISTICS` with the statistics of N planes. A constant plane has no skewness."""
    device.run(_measure, out, planes.reshape(len(planes), -1))


@reduction
def _measure(out: Array, planes: Array) -> None:
    size = planes.shape[1]
    for plane in rows(len(planes)):
        # Moments about one of the plane's own values lose little to cancellation.
        origin = low = high = planes[plane, 0]
        first = second = third = f32(0)
        for i in columns(size):
            value = planes[plane, i]
            low = value if value < low else low
            high = value if value > high else high
            offset = value - origin
            first += offset
            second += offset * offset
            third += offset * offset * offset
        mean = row_sum(first) / size
        variance = max(row_sum(second) / size - mean * mean, 0.0)
        central_third = row_sum(third) / size - 3 * mean * variance - mean * mean * mean
        out[plane, MINIMUM] = -row_max(-low)
        out[plane, MAXIMUM] = row_max(high)
        out[plane, MEAN] = origin + mean
        out[plane, VARIANCE] = variance
        out[plane, SKEWNESS] = (
            central_third / (variance * math.sqrt(variance)) if variance > 1e-14 else 0.0
        )
