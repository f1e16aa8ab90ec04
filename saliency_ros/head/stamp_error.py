"""Learns by how much a camera's stamps are later than its pictures.

Many drivers stamp a picture when it arrives. A target then seems to move by that error times the
head's velocity, and following that movement would make the head swing.
"""

import statistics
from collections import deque

import numpy as np

from saliency_ros.cameras.lens import Points

_SPAN, _LONGEST, _LEAST, _MOST = 0.2, 0.45, 0.005, 0.15
_ANOTHER_TARGET, _TELLING, _ENOUGH, _KEPT = np.radians(6), 0.15, 4, 60


class StampError:
    """Compares the bends in a target's path with those in the head's velocity.

    Attributes:
        seconds: To be taken off each stamp.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._path: deque[tuple[float, Points]] = deque(maxlen=100)
        self._estimates: deque[float] = deque(maxlen=_KEPT)

    def add(self, stamp: float, place: Points, velocity: Points) -> None:
        """Takes a target's angles and the head's velocity, both for `stamp` less `seconds`."""
        path, row = self._path, np.array([place + self.seconds * velocity, velocity])
        if path and (stamp <= path[-1][0] or np.abs(row - path[-1][1])[0].max() > _ANOTHER_TARGET):
            path.clear()
        path.append((stamp, row))
        while len(path) > 3 and stamp - path[1][0] >= _SPAN:
            path.popleft()
        (began, first), (between, middle) = path[0], path[len(path) // 2]
        if len(path) < 3 or not _SPAN / 2 <= stamp - began <= _LONGEST:
            return
        seen, own = middle - first - (row - first) * (between - began) / (stamp - began)
        if own @ own > _TELLING**2:
            self._estimates.append(float(seen @ own / (own @ own)))
            if len(self._estimates) >= _ENOUGH:
                error = min(max(statistics.median(self._estimates), -_MOST), _MOST)
                self.seconds = error if abs(error) > _LEAST else 0.0
