"""Decides which pathways run on a frame, from stamps and pictures alone.

So a replay repeats a live run, and every process of the split comes to the same decisions.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.pacing.glance import Glance

_STEADY_PERIODS = 2
"""While the picture keeps changing in the same way, a run is due after so many periods."""

_STILL_SECONDS = 2.0
"""Between runs on a picture that does not change."""

_AWAKE_SECONDS = 0.5
"""After the last change. What has moved takes this long to fade from the motion pathway."""

_LEAST_CELLS, _SUDDEN_CELLS = 4, 4
"""A small face covers about nine."""

_EARLY = 0.1
"""The share of a period by which a run may come early, since stamps jitter. The next is later."""

_SLOW_CAMERA = 0.11
"""Seconds between frames. Beyond that, waiting a frame for another pathway would cost too much."""


class Pace(NamedTuple):
    """How a pathway is paced.

    Attributes:
        rate: The most runs a second.
        zones: N×H×W on a glance's grid: from 0 to 1, how well each of its N parts sees each place.
            One part runs in a frame. None if the pathway runs as a whole.
        watches_change: Whether change is itself what it looks for. It then runs at its full rate
            while anything changes. The other pathways take turns.
    """

    rate: float
    zones: NDArray[np.float32] | None = None
    watches_change: bool = False


class Duty(NamedTuple):
    """A pathway's share of a frame. The arrays have an entry for each zone, or just one.

    Attributes:
        due: What runs.
        current: What runs, or has not changed since it ran.
        awake: Whether something has changed lately.
    """

    due: NDArray[np.bool_]
    current: NDArray[np.bool_]
    awake: bool


EVERYTHING = Duty(np.ones(1, bool), np.ones(1, bool), True)

OUTDATED = 0.25
"""Where zones overlap, the weight of one that is not `current`."""


class Timetable:
    """Gives the paced pathways their duties, frame by frame."""

    def __init__(self, paces: Mapping[str, Pace]) -> None:
        self._pacers = {name: _Pacer(pace) for name, pace in paces.items()}
        self._quiet = 0.0

    def __call__(self, glance: Glance, interval: float | None, repeated: bool) -> dict[str, Duty]:
        """Everything is due if there is no `interval`, and nothing on a `repeated` picture."""
        if interval is None:
            self._quiet = 0.0
            return {name: pacer.restart() for name, pacer in self._pacers.items()}
        self._quiet = self._quiet + interval if glance.is_still else 0.0
        awake, duties, taken = self._quiet < _AWAKE_SECONDS and not repeated, {}, False
        lateness = {name: each.wait(glance, interval, awake) for name, each in self._pacers.items()}
        for name in sorted(lateness, key=lambda name: -lateness[name].max()):
            pacer, late = self._pacers[name], lateness[name]
            takes_turns = pacer.pace.zones is None and not pacer.pace.watches_change
            runs = late.max() >= 0 and not repeated and not (takes_turns and taken)
            taken |= runs and takes_turns and interval < _SLOW_CAMERA
            duties[name] = pacer.run(int(late.argmax()) if runs else None, interval, awake)
        return duties


class _Pacer:
    """One pathway's zones: how long each has waited, and what has happened in it meanwhile."""

    def __init__(self, pace: Pace) -> None:
        self.pace, self._period = pace, 1 / pace.rate
        count = 1 if pace.zones is None else len(pace.zones)
        self._sees = None if pace.zones is None else pace.zones.reshape(count, -1) > 0
        self._age, self._changed, self._usual = np.zeros((3, count))
        self._startled = np.zeros(count, bool)
        self._gap = np.zeros(count)

    def restart(self) -> Duty:
        self._age[:] = self._changed[:] = self._usual[:] = self._startled[:] = 0
        return Duty(~self._startled, ~self._startled, True)

    def wait(self, glance: Glance, interval: float, awake: bool) -> NDArray[np.float64]:
        """How late each zone is, as a share of the gap that it should have."""
        self._age += interval
        rest = max(_STILL_SECONDS, self._period)
        if self.pace.watches_change:
            self._gap[:] = self._period if awake else rest
        else:
            sudden = self._count(glance.sudden)
            self._changed += self._count(glance.changed)
            # Amid constant turmoil, only more than usual is news.
            self._startled |= sudden >= _SUDDEN_CELLS + 3 * self._usual
            self._usual += (sudden - self._usual) * min(interval, 0.5)
            steady = min(_STEADY_PERIODS * self._period, rest)
            self._gap[:] = rest
            self._gap[self._changed >= _LEAST_CELLS] = steady
            self._gap[self._startled] = self._period
        return np.asarray((self._age + _EARLY * min(self._period, 3 * interval)) / self._gap - 1)

    def run(self, zone: int | None, interval: float, awake: bool) -> Duty:
        due = np.zeros(len(self._age), bool)
        if zone is not None:
            # Keeping the remainder holds the rate where it does not divide the camera's.
            late = self._age[zone] - self._gap[zone]
            self._age[zone] = late if late < interval * 0.99 else 0
            due[zone], self._changed[zone], self._startled[zone] = True, 0, False
        return Duty(due, self._changed < _LEAST_CELLS, awake)

    def _count(self, cells: NDArray[np.uint8]) -> NDArray[np.int64] | int:
        if self._sees is None:
            return np.count_nonzero(cells)
        return np.asarray(self._sees[:, np.flatnonzero(cells)].sum(axis=1))
