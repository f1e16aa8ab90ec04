"""Paths for the two joints that keep within their limits, speeds and accelerations."""

import math
from typing import NamedTuple

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.head.pursuit import Aim

FOLLOWED_SECONDS = 0.5
"""For how long a move goes along with a moving target before it comes to rest."""

_GENTLE_SECONDS, _LEAST_PHASE = 0.15, 1e-4
_Phases = list[tuple[float, float]]
"""Seconds, and the acceleration during them."""


class Bounds(NamedTuple):
    """Each holds the pan's and the tilt's."""

    low: Points
    high: Points
    speed: Points
    acceleration: Points


class Move(NamedTuple):
    """Points joined by cubics, as the trajectory controller joins them. The last is at rest.

    Attributes:
        times: Seconds from now; the first is 0.
        positions: The pan and the tilt at each.
        velocities: Likewise.
        first: The first point to send. If 1, the controller starts from its own measurement.
    """

    times: Points
    positions: Points
    velocities: Points
    first: int = 0

    @property
    def angles(self) -> Points:
        """Where it ends."""
        return np.asarray(self.positions[-1])

    @property
    def seconds(self) -> float:
        """When it ends."""
        return float(self.times[-1])

    def as_sent(self) -> "Move":
        """The points for the trajectory."""
        first = self.first
        return Move(self.times[first:], self.positions[first:], self.velocities[first:])

    def at(self, seconds: float) -> tuple[Points, Points]:
        """The angles and their velocities."""
        if seconds >= self.times[-1]:
            return self.angles, np.zeros(2)
        index = max(int(self.times.searchsorted(seconds, "right")) - 1, 0)
        span = self.times[index + 1] - self.times[index]
        t, (here, there) = max(seconds - self.times[index], 0) / span, self.positions[index:][:2]
        push, pull = self.velocities[index:][:2] * span
        square, cube = 3 * (there - here) - 2 * push - pull, push + pull - 2 * (there - here)
        return (
            here + t * (push + t * (square + t * cube)),
            (push + t * (2 * square + 3 * t * cube)) / span,
        )


def hop(here: Points, aim: Aim, bounds: Bounds, least_seconds: float) -> Move:
    """One cubic from rest to rest, which ends where the target will be by then."""
    seconds, goal = least_seconds, here
    for _ in range(2):
        goal = np.clip(aim.after(min(seconds, FOLLOWED_SECONDS)), bounds.low, bounds.high)
        way = np.abs(goal - here)
        peaks = 1.5 * way / bounds.speed, np.sqrt(6 * way / bounds.acceleration)
        seconds = max(least_seconds, float(np.max(peaks)))
    return Move(np.array([0, seconds]), np.array([here, goal]), np.zeros((2, 2)), first=1)


def glide(here: Points, velocity: Points, aim: Aim, bounds: Bounds) -> Move:
    """Catches up with the target, goes along with it if it moves, and comes to rest."""
    paths = [_catch(*each) for each in zip(here, velocity, *aim, *bounds, strict=True)]
    knots = np.sort(np.concatenate([path.knots for path in paths]))
    times = np.append(0, knots[np.append(np.diff(knots) > _LEAST_PHASE, True)][1:])
    times = times if len(times) > 1 else np.array([0, _GENTLE_SECONDS])
    positions, velocities = np.transpose([path.at(times) for path in paths], (1, 2, 0))
    velocities[-1] = 0  # The controller refuses any other end.
    positions = positions.clip(np.minimum(bounds.low, here), np.maximum(bounds.high, here))
    return Move(times, positions, velocities)


class _Path:
    """One joint's phases of steady acceleration. A cubic through two knots is exact."""

    def __init__(self, angle: float, velocity: float, phases: _Phases) -> None:
        seconds, self._pushes = np.transpose([*phases, (0.0, 0.0)])
        self.knots = _running_sum(0, seconds)
        self._velocities = _running_sum(velocity, seconds * self._pushes)
        self._angles = _running_sum(
            angle, seconds * (self._velocities + seconds * self._pushes / 2)
        )

    def at(self, times: Points) -> tuple[Points, Points]:
        times = np.minimum(times, self.knots[-1])
        index = self.knots.searchsorted(times, "right") - 1
        t, velocity, push = times - self.knots[index], self._velocities[index], self._pushes[index]
        return self._angles[index] + t * (velocity + t * push / 2), velocity + t * push

    def turns(self) -> Points:
        """Times that include those at which it changes direction."""
        return np.asarray(self.knots - self._velocities / np.where(self._pushes, self._pushes, 1))

    def until(self, seconds: float) -> _Phases:
        spans = np.diff(np.minimum(self.knots, seconds))
        return list(zip(spans, self._pushes, strict=False))


def _running_sum(start: float, steps: Points) -> Points:
    return np.cumsum(np.append(start, steps[:-1]))


def _catch(
    angle: float,
    velocity: float,
    target: float,
    pace: float,
    low: float,
    high: float,
    speed: float,
    acceleration: float,
) -> _Path:
    pace = min(max(pace, -0.9 * speed), 0.9 * speed) if low < target < high else 0.0
    target = min(max(target, low), high)
    gap, closing = target - angle, velocity - pace
    # A small correction at full acceleration would be a twitch.
    needed = (4 * abs(gap) / _GENTLE_SECONDS + 2 * abs(closing)) / _GENTLE_SECONDS
    gentle = min(acceleration, needed + closing**2 / (2 * abs(gap) + 1e-9) + 1e-6)
    phases = _close(gap, closing, gentle, -speed - pace, speed - pace)
    seconds = abs(gap) / speed + FOLLOWED_SECONDS if pace else sum(each for each, _ in phases)
    path = _Path(angle, velocity, [*phases, (seconds, 0.0)])
    times = np.concatenate([np.linspace(0, seconds, 100), path.knots, path.turns()])
    times = np.sort(times.clip(0, seconds))
    angles, velocities = path.at(times)
    stops = angles + velocities * np.abs(velocities) / (2 * acceleration)
    past = (stops < low - 1e-9) | (stops > high + 1e-9)
    last, end = -1, stops[-1]
    if past.any():  # It leaves the path while it can still stop within the limits.
        last, end = max(int(past.argmax()) - 1, 0), min(max(target + pace * seconds, low), high)
    rest = _close(end - angles[last], velocities[last], acceleration, -speed, speed)
    return _Path(angle, velocity, [*path.until(times[last]), *rest])


def _close(gap: float, velocity: float, acceleration: float, least: float, most: float) -> _Phases:
    """The quickest way to cover `gap` and be at rest, at a velocity from `least` to `most`."""
    way = math.copysign(1, gap - velocity * abs(velocity) / (2 * acceleration))
    gap, velocity = way * gap, way * velocity
    peak = math.sqrt(max(acceleration * gap + velocity**2 / 2, 0))
    peak = min(peak, most if way > 0 else -least)
    rising, falling = abs(peak - velocity) / acceleration, peak / acceleration
    level = max(gap - (peak + velocity) / 2 * rising - peak / 2 * falling, 0) / (peak + 1e-12)
    push = way * math.copysign(acceleration, peak - velocity)
    return [(rising, push), (level if peak > 1e-6 else 0.0, 0.0), (falling, -way * acceleration)]
