"""From the settings `rates.*` to each pathway's pace, and from there to each frame's duties."""

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.config import Config
from saliency_ros.frame import Frame
from saliency_ros.pacing.glance import Glancer, Map, grid_of
from saliency_ros.pacing.repeats import Repeats
from saliency_ros.pacing.timetable import OUTDATED, Duty, Pace, Timetable
from saliency_ros.pathways.known import pathway_named

_ROUTINE_SHARE = 0.2
"""Runs on a still picture differ only by its noise, so they are averaged."""


def paces_of(config: Config, camera: Camera, on_gpu: bool) -> dict[str, Pace]:
    """Of every pathway that does not run on every frame, in whichever process it runs."""
    paces = {}
    for name, given in config.rates.values().items():
        if name in config.pathways:
            kind = pathway_named(name)
            usual = 0 if on_gpu or config.model == "thesis" else kind.usual_rate(config)
            if rate := usual if given == "auto" else given:
                zones = kind.zones(config, grid_of(camera)) if camera.spherical else None
                binding = given != "auto"
                lags = kind.can_lag(config) and not (binding or camera.spherical)
                paces[name] = Pace(rate, zones, kind.watches_change, binding, lags)
    return paces


class Pacing:
    """Adds its glance and its duties to each frame of one size, and keeps the pathways' maps."""

    def __init__(self, camera: Camera, paces: dict[str, Pace]) -> None:
        self.paces = paces
        self._glancer, self.timetable, self._repeats = Glancer(camera), Timetable(paces), Repeats()
        self._maps: dict[str, Map] = {}

    def plan(self, frame: Frame, image: NDArray[np.uint8]) -> Frame:
        """`image` is the frame's, as `camera.fit` gives it."""
        glance = self._glancer(frame.camera, image, frame.interval)
        repeated = self._repeats(frame.image, frame.interval) == 0 and glance.is_still
        duties = self.timetable(glance, frame.interval, repeated)
        return frame._replace(glance=glance, duties=duties)

    def map_of(self, name: str, frame: Frame, latest: Map) -> tuple[Map, bool]:
        """A pathway's map for a planned frame, and whether that is the last frame's again.

        `latest` is from its last run.
        """
        assert frame.glance
        duty, before = frame.duty(name), self._maps.get(name, latest)
        latest = frame.glance.carry_map(latest) if duty.is_late else latest
        if duty.runs and duty.due.all() and not duty.routine:
            now = latest.copy()
        else:
            now = frame.glance.carry_map(before) if cv2.hasNonZero(before) else before
            if duty.runs:
                now = now + self._share(name, duty, now.shape) * (latest - now)
        self._maps[name] = now
        return now, now is before

    def _share(self, name: str, duty: Duty, shape: tuple[int, ...]) -> Map | float:
        """How far a run's map replaces the carried one: where current zones make most of it."""
        weight = _ROUTINE_SHARE if duty.routine else 1.0
        if (zones := self.paces[name].zones) is None:
            return weight
        current = zones[duty.current].sum(axis=0)
        share = current / (current + OUTDATED * zones[~duty.current].sum(axis=0) + 1e-9)
        return np.asarray(
            cv2.resize(weight * (2 * share - 0.6).clip(0, 1), shape[::-1]), np.float32
        )
