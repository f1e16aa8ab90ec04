"""Turns aims into as few moves as will do, and gives way to a hand that holds the head.

The trajectory controller starts each trajectory from the measured state, which is late and may
have no velocity. So a move begins with the state that the last move has planned for that moment.
That is only safe once the joints have been seen to follow, so until then the head goes in hops.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.head.joints import Measured
from saliency_ros.head.kinematics import apart, within_limits
from saliency_ros.head.moves import FOLLOWED_SECONDS, Bounds, Move, glide, hop
from saliency_ros.head.pursuit import Aim
from saliency_ros.head.settings import HeadSettings

ARRIVED = math.radians(1.5)
_SAME_AIM, _FOLLOWED, _AT_A_LIMIT = math.radians(0.25), 0.08, 1e-6
_TRANSPORT, _CYCLE, _SHORTEST_HOP, _RENEWAL, _STILL = 0.02, 0.01, 0.1, 0.2, 0.25
_STIRRED = 0.15
"""The share of `slack` that is more than an encoder's noise."""


class Planner:
    """`now` is the receiver's clock. Whatever `Move` it returns must be sent at once."""

    def __init__(self, head: HeadSettings) -> None:
        self.head, self._sent = head, -math.inf
        self.forget()

    def forget(self) -> None:
        """Starts again from the joints, as when a move never reached the controller."""
        self._move: Move | None = None
        self._aim: Aim | None = None
        self._speed, self._origin = math.inf, np.zeros(2)
        self._follows = self._arrived = self._overdue = False
        self._trail: deque[tuple[float, Points]] = deque()
        self._held_at, self._held_since = np.full(2, math.nan), np.zeros(2)
        self._still_at, self._still_since = np.zeros(2), np.full(2, math.inf)

    @property
    def goal(self) -> Points | None:
        """Where the last move ends."""
        return None if self._move is None else self._move.angles

    @property
    def held(self) -> list[str]:
        """The joints that have not followed their commands."""
        pairs = zip(self.head.joints, self._held_at, strict=True)
        return [joint.joint for joint, at in pairs if not math.isnan(at)]

    def is_moving(self, now: float) -> bool:
        """Whether a move is under way."""
        return self._move is not None and now < self._sent + self._move.seconds

    def position(self, now: float) -> Points | None:
        """The planned angles."""
        return None if self._move is None else self._move.at(now - self._sent)[0]

    def steer(self, aim: Aim, joints: Measured, now: float, speed: float = math.inf) -> Move | None:
        """A move towards `aim`, or None if the last one will do."""
        self._arrived = False
        strayed = self._watch(joints, now)
        bounds = self._bounds(speed, now)
        aim = Aim(aim.after(_TRANSPORT), aim.velocity)
        planned = self.position(now)
        if planned is None or strayed:
            self._move, planned = None, joints.angles if strayed else joints.steady
        hops = not self._glides_from(planned)
        self._overdue |= speed != self._speed and self.is_moving(now)
        if now - self._sent < self.head.interval:
            return None
        if not (self._move is None or self._is_due(aim, bounds, joints, hops, now)):
            return None
        self._speed = speed
        if hops:
            start = joints.angles if self._goal_only else planned
            return self._send(
                hop(start, aim, bounds, max(_SHORTEST_HOP, self.head.interval)), aim, now
            )
        return self._send(glide(*self._state(planned, bounds, now), aim, bounds), aim, now)

    def settle(self, goal: Points, joints: Measured, now: float) -> Move | None:
        """Goes to `goal`, and after that lets a hand or another program have the head."""
        move, here = self._move, joints.angles
        if not (move and self._arrived and self._aim and apart(goal, self._aim.angles) < _SAME_AIM):
            if sent := self.steer(Aim(goal), joints, now):
                return sent
            near = np.abs(within_limits(self.head, goal) - here).max() <= self.head.slack
            self._arrived = bool(near) and not self.is_moving(now)
            return None
        self._held_at[:] = math.nan
        there = within_limits(self.head, here)
        pushed = np.abs(there - move.angles) > self.head.slack
        if not (self._stillness(here, pushed, now) > _STILL).any():
            return None
        # A servo that was left with its old command would snap back to it when let go.
        return self._send(
            hop(here, Aim(there), self._bounds(math.inf, now), _STILL), Aim(goal), now
        )

    def stop(self, now: float, actual: Points | None = None) -> Move | None:
        """Ends a move that is under way. `actual` has the angles, if the plan's may be false."""
        move, bounds = self._move, self._bounds(math.inf, now)
        if move is None or self._aim is None or not self.is_moving(now):
            return None
        here, velocity = self._state(move.angles, bounds, now)
        stops = here + velocity * np.abs(velocity) / (2 * bounds.acceleration)
        if self._glides_from(here):
            return self._send(glide(here, velocity, Aim(stops), bounds), None, now)
        if actual is not None and not self._follows:
            stops = actual
        return self._send(hop(here, Aim(stops), bounds, _SHORTEST_HOP), None, now)

    def _glides_from(self, here: Points) -> bool:
        inside = apart(here, within_limits(self.head, here)) <= _AT_A_LIMIT
        return inside and self._follows and not self._goal_only

    @property
    def _goal_only(self) -> bool:
        return self.head.goal_only or self.head.output == "point_head"

    def _send(self, move: Move, aim: Aim | None, now: float) -> Move:
        if self._move is None:
            self._origin = move.positions[0]
            self._trail = deque([(now, move.positions[0])])
        self._move, self._aim, self._sent, self._overdue = move, aim, now, False
        return move

    def _state(self, here: Points, bounds: Bounds, now: float) -> tuple[Points, Points]:
        if self._move is None:
            return here, np.zeros(2)
        here, velocity = self._move.at(now - self._sent)
        if (np.abs(velocity) > bounds.speed / 2).any():
            # A move may wait a cycle less than the last did, and would then skip ahead too fast.
            return self._move.at(now - self._sent - _CYCLE)
        return here, velocity

    def _bounds(self, speed: float, now: float) -> Bounds:
        low, high, speeds, accelerations = np.transpose(
            [(e.min, e.max, min(e.speed, speed), e.acceleration) for e in self.head.joints]
        )
        # A held joint is only leant on, and a little more as time passes, in case it sticks.
        lean = self.head.slack * np.minimum(0.3 + 0.15 * (now - self._held_since), 0.9)
        return Bounds(
            np.fmax(low, np.minimum(self._held_at - lean, high)),
            np.fmin(high, np.maximum(self._held_at + lean, low)),
            0.99 * speeds,
            accelerations,
        )

    def _is_due(self, aim: Aim, bounds: Bounds, joints: Measured, hops: bool, now: float) -> bool:
        assert self._move is not None
        move, age = self._move, now - self._sent
        left = move.seconds - age
        if hops and left > (_CYCLE if self._goal_only else 0):
            # Only a driver that plans for itself can be interrupted without a jolt.
            wanted = np.clip(aim.after(min(left, FOLLOWED_SECONDS)), bounds.low, bounds.high)
            way = apart(move.angles, joints.angles)
            return self._goal_only and (
                self._overdue or apart(wanted, move.angles) > ARRIVED + way / 4
            )
        if self._aim is None or self._overdue:
            return True
        wanted = np.clip(aim.after(_SHORTEST_HOP), bounds.low, bounds.high)
        meant = move.angles
        if left > 0 and self._aim.velocity.any():
            later = np.clip(aim.after(FOLLOWED_SECONDS), bounds.low, bounds.high)
            if left < _RENEWAL:
                return apart(later, meant) > _SAME_AIM
            meant = np.clip(self._aim.after(age + _SHORTEST_HOP), bounds.low, bounds.high)
        if apart(wanted, meant) > _SAME_AIM + apart(wanted, move.at(age)[0]) / 10:
            return True
        lost = left < -FOLLOWED_SECONDS and apart(move.angles, joints.angles) > ARRIVED
        return lost and not self.held

    def _watch(self, joints: Measured, now: float) -> bool:
        """Notes which joints are held, and says whether one has just left the plan."""
        planned, here, head = self.position(now), joints.angles, self.head
        if planned is None:
            return False
        trail = self._trail
        trail.append((now, planned))
        while len(trail) > 1 and trail[1][0] <= joints.since - head.lag:
            trail.popleft()
        if self._goal_only:  # The driver chooses the speed, so only a standstill shows anything.
            behind = np.abs(planned - here) > head.slack
            strayed = self._stillness(here, behind, now) > head.lag + _STILL
        else:
            lately, readings = np.array([each for _, each in trail]), joints.readings[:2]
            off = np.abs(readings - readings.clip(lately.min(axis=0), lately.max(axis=0)))
            strayed = (off > head.slack).all(axis=0)  # One reading may be a glitch.
            gone = np.minimum(np.abs(planned - self._origin), np.abs(here - self._origin))
            self._follows |= bool(gone.max() > _FOLLOWED and off.max() <= head.slack)
        progress = np.sign(planned - self._held_at) * (here - self._held_at)
        freed = progress > _STIRRED * head.slack
        self._held_at[freed], self._overdue = math.nan, self._overdue or bool(freed.any())
        self._held_at[strayed], self._held_since[strayed] = here[strayed], now
        self._still_since[strayed] = now
        return bool(strayed.any())

    def _stillness(self, here: Points, counts: NDArray[np.bool_], now: float) -> Points:
        """For how long each joint has stood still while it `counts`."""
        stirred = np.abs(here - self._still_at) > _STIRRED * self.head.slack
        afresh = stirred | ~counts | (self._still_since > now)
        self._still_at[afresh], self._still_since[afresh] = here[afresh], now
        return np.asarray(now - self._still_since)
