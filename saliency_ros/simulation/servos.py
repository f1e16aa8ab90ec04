"""A pan-tilt head's joints, moved as by ros2_control's trajectory controller at its defaults."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.moves import Move
from saliency_ros.messages.stamps import nanoseconds

CYCLE = 0.01
_MOST_CYCLES = 1000


class Servos:
    """On each cycle the controller reads the joints, takes the newest trajectory and commands them.

    A trajectory starts from the measured state, and from rest unless the joints report velocities.

    Args:
        delay: Seconds from a command until the joints obey it.

    Attributes:
        held: The angles at which a hand holds the joints, if one does.
    """

    def __init__(self, velocity_states: bool = False, delay: float = 0.0) -> None:
        self.held: Points | None = None
        self._cycle = -1
        self._angles, self._next, self._velocity = np.zeros((3, 2))
        self.equip(velocity_states, delay)
        self._arrived: tuple[Move, float, bool] | None = None
        self._path, self._began, self._linear = _at_rest(self._angles), 0.0, False

    def equip(self, velocity_states: bool, delay: float) -> None:
        """Changes the joints' kind, and leaves them where they are."""
        self._velocity_states = velocity_states
        self._commands = deque([self._next] * round(delay / CYCLE))

    def move(self, move: Move, now: float) -> None:
        """Takes the points that the head's controller would send."""
        self.state(now)
        self._arrived = move.as_sent(), 0.0, False

    def follow(self, trajectory: Any, joints: Sequence[str], now: float) -> None:
        """Takes a `JointTrajectory` for the pan and tilt `joints`.

        Raises:
            InputError: If the real controller would reject it.
        """
        names, points = list(trajectory.joint_names), trajectory.points
        if sorted(names) != sorted(joints):
            raise InputError(f"a trajectory names {names}, and the joints are {list(joints)}")
        if not points or any(
            len(e.positions) != 2 or len(e.velocities) not in (0, 2) for e in points
        ):
            raise InputError("a trajectory needs points, each with a value for both joints")
        times = np.array([nanoseconds(each.time_from_start) / 1e9 for each in points])
        order, linear = [names.index(each) for each in joints], not len(points[0].velocities)
        positions = np.array([each.positions for each in points])[:, order]
        velocities = np.array([list(each.velocities) or [0.0, 0.0] for each in points])[:, order]
        if (np.diff(times) <= 0).any() or np.abs(velocities[-1]).max() > 1e-7:
            raise InputError("a trajectory's times must rise, and it must end at rest")
        stamp = nanoseconds(trajectory.header.stamp) / 1e9
        if not np.isfinite([positions, velocities]).all() or 0 < stamp < now - times[-1]:
            raise InputError("a trajectory is not finite, or ends in the past")
        self.state(now)
        self._arrived = Move(times, positions, velocities), stamp, linear

    def go(self, angles: ArrayLike, now: float) -> None:
        """Takes a forward position controller's command."""
        self.move(_at_rest(np.asarray(angles, float)), now)

    def state(self, now: float) -> tuple[Points, Points]:
        """The pan and tilt angles, and their velocities."""
        cycle = int(now / CYCLE + 1e-3)
        if not 0 <= cycle - self._cycle <= _MOST_CYCLES or self._cycle < 0:  # The clock has jumped.
            self._cycle, self._path = cycle, _at_rest(self._next)
        while self._cycle < cycle:
            self._cycle += 1
            self._update(self._cycle * CYCLE)
        share = min(max(now / CYCLE - cycle, 0), 1)
        return self._angles + share * (self._next - self._angles), self._velocity

    def _update(self, now: float) -> None:
        self._angles, self._velocity = self._next, (self._next - self._angles) / CYCLE
        if self._arrived:
            (path, stamp, self._linear), self._arrived = self._arrived, None
            self._path, self._began = path, stamp or now
            if self._began + path.times[0] > now:
                self._path = Move(
                    np.append(now - self._began, path.times),
                    np.vstack([self._angles, path.positions]),
                    np.vstack([self._velocity * self._velocity_states, path.velocities]),
                )
        seconds, path = now + CYCLE - self._began, self._path
        if self._linear:
            command = np.array([np.interp(seconds, path.times, each) for each in path.positions.T])
        else:
            command = path.at(seconds)[0] if len(path.times) > 1 else path.angles
        self._commands.append(command)
        obeyed = self._commands.popleft()
        self._next = obeyed if self.held is None else self.held


def _at_rest(angles: Points) -> Move:
    return Move(np.zeros(1), angles[None], np.zeros((1, 2)))
