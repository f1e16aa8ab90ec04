"""The learned model's fusion: M = S·(1 + a·D)·(1 + b·F) + c·D + F / 8.

S is the network's map over its peak, D = v / (v + v₀) for the speed v, and F the face map. a, v₀
and b are fitted on gaze, and benchmarks/fit_fusion.py compares them with other values. c is a rule,
there for a robot's sake: it lifts clear motion over everything still when the network sees nothing
of note in what moves.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.kernel import (
    Array,
    columns,
    f32,
    greater,
    kernel,
    reduction,
    row_max,
    rows,
)
from saliency_ros.compute.statistics import MAXIMUM, PARTS, part_of
from saliency_ros.fusion.priors import stretched_prior
from saliency_ros.fusion.rules import (
    ALL_THREE,
    DYNAMIC,
    FACE,
    MAP_FLOOR,
    STATIC,
    STATIC_DYNAMIC,
    STATIC_FACE,
)
from saliency_ros.pathways.faces.boxes import HITS_PER_PROBABILITY

_MOTION_GAIN, _HALF_SPEED, _FACE_GAIN = range(3)
_FACE_ALONE = 0.125
"""Keeps a face in the map where the network has missed it, or is off."""


class Fit(NamedTuple):
    """The fitted numbers. `half_speed` is v₀, in working pixels per 1/30 s.

    `finish.py` uses `speaker_gain`, and `steadying`, which is in seconds.
    """

    motion_gain: float = 2.0
    half_speed: float = 0.15
    face_gain: float = 1.0
    speaker_gain: float = 1.0
    steadying: float = 0.2
    prior_sigma: float = 0.21

    def prior(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """The centre bias, which multiplies the fused map."""
        return (stretched_prior(shape, self.prior_sigma) + 0.05) / 1.05


FIT = Fit()


@kernel
def to_terms(out: Array, maps: Array, statistics: Array, fit: Array) -> None:
    """S, D and F, each in [0, 1], from the pathways' maps."""
    unit = f32(1) / max(statistics[STATIC, MAXIMUM], f32(MAP_FLOOR))
    half_speed = fit[_HALF_SPEED]
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            out[STATIC, y, x] = maps[STATIC, y, x] * unit
            out[DYNAMIC, y, x] = maps[DYNAMIC, y, x] / (maps[DYNAMIC, y, x] + half_speed)
            out[FACE, y, x] = min(maps[FACE, y, x] * f32(1 / HITS_PER_PROBABILITY), f32(1))


@reduction
def find_best(best: Array, terms: Array, fit: Array) -> None:
    """For each of the `PARTS` of flattened `terms`: the best still, moving and fastest place."""
    for part in rows(PARTS):
        start, stop = part_of(terms.shape[1], part)
        static, face = terms[STATIC, start:stop], terms[FACE, start:stop]
        gain = fit[_FACE_GAIN]
        dynamic, still, moving, fastest = terms[DYNAMIC, start:stop], f32(0), f32(0), f32(0)
        for i in columns(len(static)):
            appeal = static[i] * (f32(1) + gain * face[i])
            still, moving = greater(still, appeal), greater(moving, appeal * dynamic[i])
            fastest = greater(fastest, dynamic[i])
        best[part, 0], best[part, 1] = row_max(still), row_max(moving)
        best[part, 2] = row_max(fastest)


@reduction
def weigh(weights: Array, best: Array, fit: Array) -> None:
    """The polynomial's weights."""
    a, b = fit[_MOTION_GAIN], fit[_FACE_GAIN]
    best_still, best_moving, fastest = f32(1), f32(0), f32(0)
    for part in range(PARTS):
        best_still, best_moving = max(best_still, best[part, 0]), max(best_moving, best[part, 1])
        fastest = max(fastest, best[part, 2])
    clear = fastest * fastest * fastest * fastest
    weights[0, STATIC], weights[0, STATIC_DYNAMIC] = 1, a
    weights[0, STATIC_FACE], weights[0, ALL_THREE] = b, a * b
    weights[0, FACE] = _FACE_ALONE
    weights[0, DYNAMIC] = 2.5 * best_still * clear / (1 + 9 * best_moving * best_moving)
