"""Tells a scene from sensor noise, which any normalisation would stretch to full scale."""

import math

from saliency_ros.compute.kernel import Array, Scalar, inline
from saliency_ros.compute.statistics import VARIANCE

_FAINTEST_NOISE = 0.6
_WORST_NOISE = 40.0
"""Standard deviations of white noise, in grey levels."""

_NOISE_RANGE = 26.0
"""The range of a map of pure noise, in units of its standard deviation, with room to spare."""


@inline
def noise_floor(unit_noise: Scalar) -> Scalar:
    """The range that rounding to whole grey levels gives a map of contrast energy."""
    return _NOISE_RANGE * _FAINTEST_NOISE**2 * unit_noise


@inline
def noise_ceiling(statistics: Array, unit_noise: Scalar) -> Scalar:
    """The largest range that noise could give a map of contrast energy with these statistics.

    Noise of any colour is equally strong everywhere, so its peaks stand a known number of standard
    deviations high; those of a scene stand far higher. `unit_noise` is the mean energy that white
    noise of variance 1 gives the map.
    """
    spread = min(math.sqrt(statistics[VARIANCE]), _WORST_NOISE**2 * unit_noise)
    return max(_NOISE_RANGE * spread, noise_floor(unit_noise))
