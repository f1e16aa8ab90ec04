"""Looks along the robot's way, and glances at people for a share of the time."""

import math

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.kinematics import aim, apart, within_limits
from saliency_ros.head.pursuit import Aim, Pursuit
from saliency_ros.head.settings import HeadSettings

_STOPPED_SECONDS, _INTO_THE_TURN, _FAR = 0.5, 0.4, 100.0
_MOST_TURN, _SAME_WAY, _AHEAD, _FACING = np.radians([12, 3, 18, 4])
_GLANCE, _LONGEST_GLANCE, _MOST_SAVED, _AGAIN_SECONDS = 0.35, 1.5, 1.0, 8.0


class Driving:
    """Time spent looking ahead is saved up, and time spent looking aside uses it."""

    def __init__(self) -> None:
        self._moved = self._now = self._glance_until = -math.inf
        self._heading, self._saved = 0.0, _MOST_SAVED / 2
        self._glanced: dict[int, float] = {}
        self._person, self._path = 0, Pursuit()

    def on_odometry(
        self, head: HeadSettings, forward: float, left: float, turn: float, now: float
    ) -> None:
        """Takes the base's metres and radians a second."""
        if not all(map(math.isfinite, (forward, left, turn))):
            raise InputError("the odometry's velocity is not finite")
        if math.hypot(forward, left) >= head.drive.speed:
            bend = min(max(turn * _INTO_THE_TURN, -_MOST_TURN), _MOST_TURN)
            heading = math.atan2(left, forward) + bend
            if abs(heading - self._heading) > _SAME_WAY:  # Wheels give a noisy velocity.
                self._heading = heading
            self._moved = now

    def on_person(
        self, head: HeadSettings, person: int, stamp: float, place: Points, now: float
    ) -> None:
        """Takes the angles that face the person whom attention has chosen."""
        if now < self._glance_until:
            if person == self._person and self._path.continues(stamp, place):
                self._path.add(stamp, place, now)
            return
        self._glanced = {each: t for each, t in self._glanced.items() if now - t < _AGAIN_SECONDS}
        driving = now - self._moved <= _STOPPED_SECONDS and head.drive.glances
        if driving and person not in self._glanced and self._saved > 0:
            self._person, self._path, self._glanced[person] = person, Pursuit(), now
            self._path.add(stamp, place, now)
            self._glance_until = now + _LONGEST_GLANCE

    def aim(
        self, head: HeadSettings, here: Points, stamp: float, now: float
    ) -> tuple[Aim, str] | None:
        """Where to look and why, or None if the robot stands or goes where the head cannot look."""
        seconds, self._now = min(now - self._now, _STOPPED_SECONDS), now
        if now - self._moved > _STOPPED_SECONDS:
            self._saved = max(self._saved, _MOST_SAVED / 2)
            return None
        ahead = _FAR * np.array([-math.sin(self._heading), 0, math.cos(self._heading)])
        way = np.array([aim(head, ahead, here)[0], head.tilt.home])
        if abs(way[0] - within_limits(head, way)[0]) > 2 * _AHEAD:
            return None
        aside = (
            apart(here, within_limits(head, way)) > _AHEAD and now < self._glance_until + _GLANCE
        )
        self._saved = min(self._saved + seconds * (head.drive.glances - aside), _MOST_SAVED)
        if now >= self._glance_until:
            return Aim(way), "looking ahead"
        person = self._path.at(stamp)
        if apart(within_limits(head, person.angles), here) < _FACING:
            self._glance_until = min(self._glance_until, now + _GLANCE)
        return person, "glancing at a person"
