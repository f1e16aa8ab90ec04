"""Face boxes: which of two overlapping ones to keep, and how much attention each draws."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

MAX_FACES = 128

Detections = NDArray[np.float64]
"""N×6: x, y, width, height in working pixels; confidence as a count of hits; 1 for a profile."""

CONFIDENCE, PROFILE = 4, 5
HITS_PER_PROBABILITY = 10.0

_OVERLAP = 0.6
_SAME_POSE_OVERLAP = 0.8
_STEEPNESS = 6.0


class Detector(Protocol):
    """Finds faces in the frames of one size."""

    @property
    def on_device(self) -> Callable[[], None] | None:
        """The part of the search that runs as a device task, if any does."""

    def detections(self, restart: bool) -> Detections:
        """The rest, on the host. `restart` says that the frame follows no earlier one."""


def resolve_overlaps(found: Detections) -> Detections:
    """One box for each face, most confident first.

    Of two boxes that overlap the more confident stays, unless they are a frontal and a profile box
    that overlap only partly, in which case the smaller does.
    """
    found = found[np.argsort(-found[:, CONFIDENCE], kind="stable")]
    kept: list[Detections] = []
    while len(found) and len(kept) < MAX_FACES:
        best = found[0]
        ends = np.minimum(found[:, :2] + found[:, 2:4], best[:2] + best[2:4])
        sides = np.maximum(ends - np.maximum(found[:, :2], best[:2]), 0)
        areas = found[:, 2] * found[:, 3]
        shared = sides[:, 0] * sides[:, 1] / np.minimum(areas, areas[0])
        rivals = shared > _OVERLAP
        other_pose = rivals & (found[:, PROFILE] != best[PROFILE])
        if (other_pose & (shared <= _SAME_POSE_OVERLAP) & (areas < areas[0])).any():
            found = found[1:]
        else:
            kept.append(best)
            found = found[1:][~rivals[1:]]
    return np.array(kept).reshape(-1, 6)


def modulation(boxes: NDArray[np.float64], shape: tuple[int, int]) -> NDArray[np.float64]:
    """Each face's weight, from its eccentricity, its area and its closeness to another."""
    if len(boxes) < 2:
        return np.ones(len(boxes))
    size = np.array(shape[::-1])
    half_diagonal = np.hypot(*size) / 2
    radii = boxes[:, 2:4] / 2
    centres = boxes[:, :2] + radii
    outwards = centres - size / 2
    eccentricity = np.maximum(np.hypot(*outwards.T) - _reach(radii, outwards), 0) / half_diagonal
    pair = np.argsort(eccentricity, kind="stable")[:2]
    between = centres[pair[:1]] - centres[pair[1:]]
    gap = max(np.hypot(*between[0]) - _reach(radii[pair], between).sum(), 0) / half_diagonal
    closeness = _logistic(gap)
    of_pair = (
        2 * _logistic(-eccentricity[pair])
        + _logistic(np.pi * radii[pair].prod(axis=1) / size.prod())
        + [closeness, 2 * closeness * (1 - closeness)]
    ) / 2.5
    weights = np.full(len(boxes), of_pair.min() / 2)
    weights[pair] = of_pair
    return weights


def _reach(radii: NDArray[np.float64], towards: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far ellipses extend from their centres in the given directions."""
    angle = np.arctan2(towards[:, 1], towards[:, 0])
    return np.asarray(1 / np.hypot(np.cos(angle) / radii[:, 0], np.sin(angle) / radii[:, 1]))


def _logistic(x: NDArray[np.float64] | float) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-_STEEPNESS * x)))
