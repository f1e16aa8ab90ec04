"""The learned fusion's last steps, which need what the host knows of the frame."""

import math

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled
from saliency_ros.fusion.face_map import SOFT_MARGINS, SOFT_SHARE
from saliency_ros.fusion.learned import Fit
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.signs import signs_at

Map = NDArray[np.float32]

_STEADY_CAMERA = math.radians(2)
"""A turn by this much within `Fit.steadying` halves the weight of the past."""

_PASSING = np.float32(3)
"""So does this speed, in working pixels per 1/30 s, so that a mover's peak does not lag."""

_SILENT = 0.1


class Finish:
    """Raises whoever speaks, and steadies the map over time where nothing moves."""

    def __init__(self, fit: Fit, camera: Camera) -> None:
        self._fit, self._shape, self._wraps = fit, camera.map_shape, camera.spherical
        self._past: Map | None = None
        cell = np.zeros((1, 1, 1), np.float32)  # No warm-up frame has a speaker, or a past.
        _raise(cell, np.zeros((0, 4)), np.zeros(0), 1.0, self._wraps)
        _blend(cell[0], cell[0], cell[0], np.float32(0))

    def raise_speakers(
        self, fused: Map, coarse: Map, faces: Detections, signs: Points | None
    ) -> None:
        """Changes `fused` and each plane of `coarse` in place, and keeps the greatest value."""
        speaking = np.array([row[0] for row in signs_at(faces, signs)])
        if not (speaking > _SILENT).any():
            return
        gains, peak = self._fit.speaker_gain * (speaking - _SILENT), fused.max()
        for planes in (fused[None], coarse):
            scale = planes.shape[2] / self._shape[1]
            margin = scale * max(self._shape) / SOFT_MARGINS
            _raise(planes, scale * faces[:, :4], gains, margin, self._wraps)
        factor = peak / max(fused.max(), 1e-9)
        fused *= factor
        coarse *= factor

    def steadied(self, fused: Map, speed: Map, turn: Points | None, interval: float | None) -> Map:
        """Overwrites `fused`, and keeps its greatest value. It needs a `turn` and an `interval`."""
        lag = self._fit.steadying
        if self._past is None or turn is None or interval is None or not lag:
            self._past = fused.copy()
            return fused
        angle = math.acos(min(max((turn.trace() - 1) / 2, -1), 1))
        kept = math.exp(-interval / lag) / (1 + (angle * lag / interval / _STEADY_CAMERA) ** 2)
        _blend(self._past, fused, speed, np.float32(kept))
        np.multiply(self._past, fused.max() / max(self._past.max(), 1e-9), fused)
        return np.minimum(fused, 1, out=fused)


@compiled
def _raise(planes: Map, faces: Points, gains: Points, margin: float, wraps: bool) -> None:
    _, height, width = planes.shape
    for face in range(len(faces)):
        if gains[face] <= 0:
            continue
        left, top, across, down = faces[face]
        x, y, sigma = left + across / 2 - 0.5, top + down / 2 - 0.5, SOFT_SHARE * across + margin
        columns = np.arange(int(x - 3 * sigma), int(x + 3 * sigma) + 1)[:width]
        bell = np.exp(-0.5 * ((columns - x) / sigma) ** 2) * gains[face]
        bell *= (columns >= 0) & (columns < width) | wraps
        places = (columns % width).astype(np.uint32)
        for row in range(max(int(y - 3 * sigma), 0), min(int(y + 3 * sigma) + 1, height)):
            gain = math.exp(-0.5 * ((row - y) / sigma) ** 2)
            for plane in range(len(planes)):
                line = planes[plane, row]
                for index in range(len(places)):
                    line[places[index]] *= 1 + gain * bell[index]


@compiled
def _blend(past: Map, now: Map, speed: Map, kept: np.float32) -> None:
    for y in range(len(now)):
        for x in range(now.shape[1]):
            stillness = _PASSING / (_PASSING + speed[y, x])
            past[y, x] = now[y, x] + kept * stillness * (past[y, x] - now[y, x])
