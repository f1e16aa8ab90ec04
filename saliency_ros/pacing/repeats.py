"""Notices a driver that sends a picture again under a new stamp."""

import numpy as np
from numpy.typing import NDArray

_SAMPLED_ROWS = 60
_LONGEST_RUN = 0.5
"""Seconds. Pictures that are the same for longer are a scene in which nothing happens."""


class Repeats:
    """A repeated picture takes no time, for as long as the last run of repeats lasted."""

    def __init__(self) -> None:
        self._last = b""
        self._run = self._usual_run = self._held = 0.0

    def __call__(self, image: NDArray[np.uint8], interval: float | None) -> float | None:
        """The seconds since the last picture that counted, or 0 if this one does not count."""
        step = max(len(image) // _SAMPLED_ROWS, 1)
        samples = image[::step].tobytes()
        repeated, self._last = samples == self._last, samples
        if interval is None:
            self._run = self._usual_run = self._held = 0.0
            return None
        if repeated:
            self._run += interval
            if self._run <= 1.5 * self._usual_run:
                self._held += interval
                return 0.0
        else:
            self._usual_run, self._run = self._run * (self._run <= _LONGEST_RUN), 0.0
        seconds, self._held = interval + self._held, 0.0
        return seconds
