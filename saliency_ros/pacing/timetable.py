"""Decides which pathways run on a frame, from stamps and pictures and never from a clock.

So a replay repeats a live run, and every process of the split comes to the same decisions.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.pacing.glance import Glance

_STEADY_PERIODS = 2
"""While the picture keeps changing in the same way, a run is due after so many periods."""

_STILL_SECONDS = 2.0
"""Between runs on a picture that does not change."""

_AWAKE_SECONDS = 0.5
"""After the last change. What has moved takes this long to fade from the motion pathway."""

_ALERT_SECONDS = 1.0
"""After a still scene wakes, every change counts as sudden. Whoever comes in takes a while to."""

_LEAST_CELLS, _SUDDEN_CELLS = 4, 4
"""A small face covers about nine."""

_MOST_UNSEEN = 0.15
"""A turn that brings this share of the picture into view counts as a sudden change."""

_EARLY = 0.1
"""The share of a period by which a run may come early, since stamps jitter. The next is later."""

_SLOW_CAMERA = 0.07
"""Seconds between frames. Beyond that a frame is too long to wait, for a turn or for a run."""


class Pace(NamedTuple):
    """How a pathway is paced.

    Attributes:
        rate: The most runs a second.
        zones: N×H×W on a glance's grid: from 0 to 1, how well each of its N parts sees each place.
            One part runs in a frame. None if the pathway runs as a whole.
        watches_change: Whether change is itself what it looks for. It then runs at its full rate
            while anything changes. The other pathways take turns.
        binding: If not, a pathway that runs as a whole does so at once after a cut, and at a
            sudden change in a stream's second frame.
        lags: Whether its other runs may take until the next frame, so that no frame waits for one.
    """

    rate: float
    zones: NDArray[np.float32] | None = None
    watches_change: bool = False
    binding: bool = True
    lags: bool = False


class Duty(NamedTuple):
    """A pathway's share of a frame. The arrays have an entry for each zone, or just one.

    Attributes:
        runs: Whether a run ends in this frame.
        starts: Whether one begins. Only a pathway that lags does one without the other.
        due: What runs.
        current: What runs, or has not changed since it ran.
        awake: Whether something has changed lately.
        routine: Whether it runs only because time has passed, and sees what it saw before.
    """

    runs: bool
    starts: bool
    due: NDArray[np.bool_]
    current: NDArray[np.bool_]
    awake: bool
    routine: bool = False

    @property
    def is_late(self) -> bool:
        """Whether the run that ends here saw the last frame."""
        return self.runs and not self.starts


EVERYTHING = Duty(True, True, np.ones(1, bool), np.ones(1, bool), True)

OUTDATED = 0.25
"""Where zones overlap, the weight of one that is not `current`."""


class Timetable:
    """Gives the paced pathways their duties, frame by frame.

    A pathway waits one frame for a later one. So none depends on when the first runs, and that one
    can be hurried by its own findings, which other processes do not have.
    """

    _quiet: float
    _alert: float
    _starting: bool

    def __init__(self, paces: Mapping[str, Pace]) -> None:
        self._pacers = {name: _Pacer(pace) for name, pace in paces.items()}
        self._restart()

    def __call__(self, glance: Glance, interval: float | None, repeated: bool) -> dict[str, Duty]:
        """Everything is due if there is no `interval`, and nothing on a `repeated` picture."""
        if interval is None:
            self._restart()
            return {name: pacer.restart() for name, pacer in self._pacers.items()}
        wakes = self._quiet >= _AWAKE_SECONDS and not glance.is_still
        self._alert = _ALERT_SECONDS if wakes else self._alert - interval
        self._quiet = self._quiet + interval if glance.is_still else 0.0
        awake, duties, taken = self._quiet < _AWAKE_SECONDS and not repeated, {}, False
        second, self._starting = self._starting and bool(glance.sudden.any()), False
        for name, pacer in reversed(self._pacers.items()):
            zone = pacer.wait(glance, interval, awake, self._alert > 0)
            begun = self._under_way.pop(name, None)
            takes_turns = pacer.pace.zones is None and not pacer.pace.watches_change
            due = zone.lateness >= 0 and not (repeated or begun)
            zone.gave_way = due and takes_turns and taken and not zone.gave_way
            taken |= due and takes_turns and interval < _SLOW_CAMERA
            forced = takes_turns and not pacer.pace.binding and (glance.is_cut or second)
            runs = forced or (due and not zone.gave_way)
            duty = pacer.run(zone if runs else None, interval, awake)
            if runs and not forced and pacer.pace.lags and interval < _SLOW_CAMERA:
                self._under_way[name], duty = duty._replace(starts=False), duty._replace(runs=False)
            duties[name] = begun if begun and not forced else duty
        return duties

    def hurry(self, name: str) -> None:
        """Brings a pathway's next run forward, as a sudden change does."""
        if name in self._pacers:
            for zone in self._pacers[name].zones:
                zone.startled = True

    def _restart(self) -> None:
        self._quiet, self._alert, self._starting = 0.0, 0.0, True
        self._under_way: dict[str, Duty] = {}


@dataclass(eq=False)
class _Zone:
    """How long a zone has waited, and what has happened in it meanwhile.

    Attributes:
        changed: How many cells have changed, summed over the frames.
        unseen: The share of the picture that has come into view.
        gave_way: Whether it was due in the last frame, and let another pathway go first.
        usual: How many cells change suddenly in a frame, on average.
        gap: How long it should wait.
        lateness: As a share of that.
    """

    age: float = 0
    changed: int = 0
    unseen: float = 0
    startled: bool = False
    gave_way: bool = False
    usual: float = 0
    gap: float = 0
    lateness: float = 0


class _Pacer:
    def __init__(self, pace: Pace) -> None:
        self.pace, self._period = pace, 1 / pace.rate
        self.zones = [_Zone() for _ in range(1 if pace.zones is None else len(pace.zones))]
        self._sees = None if pace.zones is None else (pace.zones > 0).astype(np.uint8)

    def restart(self) -> Duty:
        # It takes a second frame to see any change.
        self.zones = [_Zone(age=self._period * self.pace.watches_change) for _ in self.zones]
        every = np.ones(len(self.zones), bool)
        return Duty(True, True, every, every, True)

    def wait(self, glance: Glance, interval: float, awake: bool, alert: bool) -> _Zone:
        """Returns the zone that is latest."""
        period, rest = self._period, max(_STILL_SECONDS, self._period)
        counts = self._count(glance.changed), self._count(glance.sudden)
        for zone, changed, sudden in zip(self.zones, *counts, strict=True):
            zone.age, zone.changed = zone.age + interval, zone.changed + changed
            # Amid constant turmoil, only more than usual is news.
            zone.startled |= sudden >= _SUDDEN_CELLS + 3 * zone.usual
            zone.startled |= alert and zone.changed >= _LEAST_CELLS
            zone.unseen += glance.revealed
            zone.startled |= zone.unseen > _MOST_UNSEEN
            zone.usual += (sudden - zone.usual) * min(interval, 0.5)
            if awake if self.pace.watches_change else zone.startled:
                zone.gap = period
            elif zone.changed >= _LEAST_CELLS:
                zone.gap = min(_STEADY_PERIODS * period, rest)
            else:
                zone.gap = rest
            zone.lateness = (zone.age + _EARLY * min(period, 3 * interval)) / zone.gap - 1
        return max(self.zones, key=lambda zone: zone.lateness)

    def run(self, chosen: _Zone | None, interval: float, awake: bool) -> Duty:
        routine = bool(chosen and not chosen.changed and not self.pace.watches_change)
        if chosen:
            chosen.changed, chosen.unseen, chosen.startled = 0, 0, False
            # Keeping the remainder holds the rate where it does not divide the camera's.
            late = chosen.age - chosen.gap
            chosen.age = late if -0.5 * self._period < late < 0.99 * interval else 0
        due, current = np.array([(z is chosen, z.changed < _LEAST_CELLS) for z in self.zones]).T
        return Duty(bool(chosen), bool(chosen), due, current, awake, routine)

    def _count(self, cells: NDArray[np.uint8]) -> list[int]:
        if self._sees is None:
            return [cv2.countNonZero(cells)]
        return [cv2.countNonZero(cv2.min(cells, seen)) for seen in self._sees]
