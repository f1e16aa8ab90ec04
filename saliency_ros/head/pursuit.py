"""The pan and tilt angles that would face a target, over time."""

import math
from typing import NamedTuple

import numpy as np

from saliency_ros.cameras.lens import Points

_PURSUIT_SECONDS, _LEAST_SPAN, _LONGEST_GUESS, _FRESH = 0.35, 0.1, 0.5, 0.5
_JUMP, _DRIFT = np.radians(5), np.radians(3)


class Aim(NamedTuple):
    """The angles that face something now, and their radians a second."""

    angles: Points
    velocity: Points = np.zeros(2)

    def after(self, seconds: float) -> Points:
        """The angles so much later."""
        return self.angles + self.velocity * seconds


class Pursuit:
    """The recent places of one target. A jump begins another.

    Attributes:
        stamp: Of the last place.
    """

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._places: list[Points] = []
        self._velocity = np.zeros(2)
        self.stamp = self._heard = -math.inf

    def add(self, stamp: float, place: Points, now: float) -> None:
        """Takes the angles that would have faced the target at `stamp`."""
        stamps = self._stamps
        kept = sum(each >= stamp - _PURSUIT_SECONDS for each in stamps)
        kept = kept and max(kept, min(len(stamps), 3))  # A slow camera needs a longer memory.
        if kept and not self.continues(stamp, place):
            kept = 0
        self._stamps = stamps = [*stamps[len(stamps) - kept :], stamp]
        self._places = [*self._places[len(self._places) - kept :], place]
        self.stamp, self._heard, self._velocity = stamp, now, np.zeros(2)
        if kept >= 3 and stamp - stamps[0] >= _LEAST_SPAN:
            # The median, because a small step to the next thing is no speed.
            slope = np.median(np.diff(self._places, axis=0) / np.diff(stamps)[:, None], axis=0)
            # A still target's jitter must not be magnified.
            self._velocity = slope * np.clip(np.hypot(*slope) / _DRIFT - 1, 0, 1)

    def continues(self, stamp: float, place: Points) -> bool:
        """Whether this is a later place of the same target."""
        return stamp > self.stamp and bool(np.abs(place - self.at(stamp).angles).max() <= _JUMP)

    def is_fresh(self, now: float) -> bool:
        """Whether a place has come lately."""
        return now - self._heard <= _FRESH

    def at(self, stamp: float) -> Aim:
        """Where the target should be by `stamp`."""
        ahead = min(max(stamp - self.stamp, 0), _LONGEST_GUESS)
        place = self._places[-1] + self._velocity * ahead
        return Aim(place, self._velocity * (ahead < _LONGEST_GUESS))
