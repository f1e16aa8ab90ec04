"""The last seconds of the two joints' angles, sifted from whatever comes as joint states."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.settings import HeadSettings, JointSettings

_KEPT_SECONDS, _MOST_READINGS, _AHEAD = 3.0, 5000, 0.15
_PAST_A_LIMIT, _JITTER, _BY_HAND, _AT_ZERO = 0.5, 0.1, 8.0, 0.002
_OTHER_CLOCK, _CONVINCING = 0.5, 3


class _Reading(NamedTuple):
    stamp: float
    angle: float
    heard: float


class Measured(NamedTuple):
    """The last three readings, newest first, and the second's time on the receiver's clock."""

    readings: Points
    since: float

    @property
    def angles(self) -> Points:
        """The newest."""
        return np.asarray(self.readings[0])

    @property
    def steady(self) -> Points:
        """Angles that one glitch cannot change."""
        return np.asarray(np.median(self.readings, axis=0))


class _Joint:
    """Believes a reading that follows from the last. Any other is a rival, until it has lasted."""

    def __init__(self) -> None:
        self.readings: deque[_Reading] = deque(maxlen=_MOST_READINGS)
        self.fault, self.raw, self.in_degrees = "", 0.0, 0
        self._rivals: deque[_Reading] = deque(maxlen=_MOST_READINGS)
        self._zeros_between = 0

    def hear(self, new: _Reading, joint: JointSettings, timeout: float) -> bool:
        """Says whether the readings broke off and began anew."""
        if not self._is_an_angle(new.angle, joint):
            return False
        last = self.readings[-1] if self.readings else None
        fastest = max(_BY_HAND, 2 * joint.speed) if last and last.angle else joint.speed
        # A joint that passes close by zero can really be 57 times as far out at the next reading.
        reach = joint.speed * min(new.stamp - last.stamp, timeout) if last else 0.0
        if last and _is_in_degrees(new.angle, last.angle) and abs(new.angle - last.angle) > reach:
            self._blame_degrees(new.angle, joint)
            return False
        # joint_state_publisher sends exact zeros, so a zero has to be where the joint was going.
        if last and _follows(last, new, fastest) and (new.angle or abs(last.angle) < _AT_ZERO):
            if new.angle and self._rivals and not self._rivals[-1].angle:
                self._rivals.clear()
                self._zeros_between += 1
                self.fault = "has zeros among its angles; stop the second publisher of joint states"
            self._accept(new, timeout)
            return False
        return self._weigh(new, min(joint.speed, 1.0), timeout)

    def is_in_doubt(self, now: float) -> bool:
        """Whether it has just jumped, or two publishers disagree."""
        if not (self._rivals and self.readings and self._rivals[-1].angle):
            return False
        rival, last = self._rivals[-1], self.readings[-1]
        lasting = len(self._rivals) >= _CONVINCING and now - rival.heard < _OTHER_CLOCK
        return abs(rival.angle - last.angle) > _JITTER and (lasting or rival.heard >= last.heard)

    def at(self, stamp: float) -> float:
        """Between two readings, or else past the last one at the speed that it had."""
        readings = self.readings
        index = bisect_right(readings, stamp, key=lambda each: each.stamp)
        if index < len(readings):
            first, second = readings[max(index - 1, 0)], readings[index]
        else:
            second = readings[-1]
            first = next((e for e in reversed(readings) if second.stamp - e.stamp > 0.015), second)
        if first is second:
            return first.angle
        share = (stamp - first.stamp) / (second.stamp - first.stamp)
        return first.angle + share * (second.angle - first.angle)

    def _is_an_angle(self, angle: float, joint: JointSettings) -> bool:
        # The limits that the user set may be narrower than the joint's own.
        low = min(joint.min, joint.zero - math.pi / 2) - _PAST_A_LIMIT
        high = max(joint.max, joint.zero + math.pi / 2) + _PAST_A_LIMIT
        if low <= math.radians(angle) <= high:
            self.raw = angle
            if low <= angle <= high:
                return True
            self._blame_degrees(angle, joint)
        elif math.isfinite(angle):
            self.fault = f"reads {angle:.3g}, a huge value for an angle; check its driver"
        else:
            self.fault = (
                f"reads {'NaN' if math.isnan(angle) else angle}, not finite; check its driver"
            )
        return False

    def _blame_degrees(self, angle: float, joint: JointSettings) -> None:
        self.in_degrees += 1
        self.fault = (
            f"reads {angle:.3g}, which looks like degrees beside its limits of {joint.min:g} and "
            f"{joint.max:g}; set joint_units, or else its min and max"
        )

    def _accept(self, new: _Reading, timeout: float) -> None:
        readings = self.readings
        if readings and new.stamp - readings[-1].stamp > timeout:
            readings.clear()
        while readings and readings[-1].stamp >= new.stamp:
            readings.pop()
        readings.append(new)
        while readings[0].stamp < new.stamp - _KEPT_SECONDS:
            readings.popleft()
        self.in_degrees = 0

    def _weigh(self, new: _Reading, speed: float, timeout: float) -> bool:
        """Counts a reading to the rival, which takes over once it has been alone for a while."""
        rivals, last = self._rivals, self.readings[-1] if self.readings else None
        if rivals and new.heard - rivals[-1].heard <= (
            timeout / 2 if last and not last.angle else timeout
        ):
            rival = rivals[-1]
            if rival.angle and not new.angle and not (last and last.heard > rival.heard):
                return False  # Exact zeros never count against an angle.
            if bool(new.angle) != bool(rival.angle) or not _follows(rival, new, speed):
                rivals.clear()
        else:
            rivals.clear()
        rivals.append(new)
        opposed = (
            min(last.heard, new.heard) if last and (last.angle or not new.angle) else -math.inf
        )
        alone = [each for each in rivals if each.heard >= opposed]
        arrived = bool(last and not new.angle and self._was_bound_for_zero())
        wait = min(0.1, timeout / 2) if last else 0.03
        if not (new.angle or arrived):
            wait = self._patience_with_zeros(alone[0], timeout)
        if new.heard - alone[0].heard < wait or (not arrived and len(alone) < _CONVINCING):
            if last and not arrived and (new.angle or len(rivals) >= _CONVINCING):
                self.fault = _explain_jump(last, new)
            return False
        if not arrived:
            self.readings.clear()
        for each in alone:
            self._accept(each, timeout)
        rivals.clear()
        return last is not None and not arrived

    def _was_bound_for_zero(self) -> bool:
        """Or was there until one stray reading."""
        *_, before, last = self.readings[0], *self.readings
        return (
            not before.angle or (last.angle - 1.5 * (before.angle - last.angle)) * last.angle <= 0
        )

    def _patience_with_zeros(self, first: _Reading, timeout: float) -> float:
        if self._zeros_between >= _CONVINCING:
            return math.inf
        restarted = not self.readings or first.heard - self.readings[-1].heard > timeout
        return 0.15 if restarted else _KEPT_SECONDS


def _follows(last: _Reading, new: _Reading, fastest: float) -> bool:
    seconds = new.stamp - last.stamp
    on_time = abs(seconds - (new.heard - last.heard)) < _OTHER_CLOCK
    return on_time and abs(new.angle - last.angle) <= _JITTER + fastest * abs(seconds)


def _is_in_degrees(angle: float, radians: float) -> bool:
    return abs(angle) > 10 * _AT_ZERO and math.isclose(angle, math.degrees(radians), rel_tol=0.2)


def _explain_jump(last: _Reading, new: _Reading) -> str:
    if not new.angle:
        return f"reads zeros after {last.angle:.3g}; check its driver, or stop a second publisher"
    return (
        f"jumps from {last.angle:.3g} to {new.angle:.3g} in {new.stamp - last.stamp:.3g} s; "
        "check its driver, or stop a second publisher"
    )


class JointStates:
    """Each joint has its own history, since they need not come in one message."""

    def __init__(self, head: HeadSettings) -> None:
        self.head, self._joints = head, (_Joint(), _Joint())
        self._delays: deque[float] = deque(maxlen=25)

    def hear(self, stamp: float, angles: Mapping[str, float], now: float) -> bool:
        """Takes angles by name, and says whether the head is suddenly elsewhere."""
        head, broke = self.head, False
        unit = math.radians(1) if head.joint_units == "degrees" else 1
        for joint, settings in zip(self._joints, head.joints, strict=True):
            if settings.joint in angles:
                new = _Reading(stamp or now, angles[settings.joint] * unit, now)
                if joint.hear(new, settings, head.joint_timeout):
                    broke = True
                    self._delays.clear()
                if joint.readings and joint.readings[-1] is new:
                    self._delays.append(now - new.stamp)
        return broke

    def missing(self, now: float) -> list[str]:
        """The joints of which no believable reading has come lately."""
        return [
            settings.joint
            for joint, settings in zip(self._joints, self.head.joints, strict=True)
            if not joint.readings
            or now - joint.readings[-1].heard > self.head.joint_timeout
            or joint.in_degrees >= _CONVINCING
        ]

    def are_in_doubt(self, now: float) -> bool:
        """Whether the angles are too uncertain to act on."""
        return any(joint.is_in_doubt(now) for joint in self._joints)

    def take_fault(self) -> str:
        """What has been wrong with the readings since the last call, if anything."""
        faults = []
        for joint, settings in zip(self._joints, self.head.joints, strict=True):
            faults += [f"{settings.joint} {joint.fault}"] if joint.fault else []
            joint.fault = ""
        return ". ".join(faults)

    def clock(self, now: float) -> float:
        """The time on the joints' clock, which the images share and the receiver need not."""
        return now - sorted(self._delays)[len(self._delays) // 4]

    @property
    def stamp(self) -> float:
        """The last one that both joints have reached."""
        return min(joint.readings[-1].stamp for joint in self._joints)

    def measured(self, now: float) -> Measured:
        """Both joints must have been heard."""
        last = [[e.readings[-min(n, len(e.readings))] for e in self._joints] for n in (1, 2, 3)]
        since = min(each.stamp for each in last[1]) + now - self.clock(now)
        return Measured(np.array([[each.angle for each in pair] for pair in last]), since)

    def nearest(self, stamp: float) -> float:
        """The nearest time that the history covers."""
        first = max(joint.readings[0].stamp for joint in self._joints)
        return max(min(stamp, self.stamp + _AHEAD), first)

    def check(self, stamp: float) -> None:
        """Raises `InputError` for a time outside the history."""
        if self.nearest(stamp) != stamp:
            raise InputError(
                f"the point is stamped {stamp - self.stamp:+.2f} s from the newest "
                "joint state, so the head's pose for it is unknown"
            )

    def at(self, stamp: float) -> Points:
        """The angles at a time, which is checked."""
        self.check(stamp)
        return np.array([joint.at(stamp) for joint in self._joints])

    def velocity(self, stamp: float) -> Points:
        """Radians a second."""
        return np.array([(e.at(stamp + 0.02) - e.at(stamp - 0.02)) / 0.04 for e in self._joints])

    def converted(self) -> Points | None:
        """The last readings in radians, if they seem to be in degrees."""
        if any(joint.in_degrees >= _CONVINCING for joint in self._joints):
            return np.radians([joint.raw for joint in self._joints])
        return None
