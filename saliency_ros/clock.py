"""Turns the stamps that cameras really send into intervals between frames."""

NOMINAL_INTERVAL = 1 / 30
_LONGEST_GAP = 2.0
_SHORTEST_INTERVAL = 0.002
_LARGEST_STEP_BACK = 0.25


class FrameClock:
    """Follows the stamps of one stream."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Makes the next frame the first."""
        self._last_ns: int | None = None
        self._interval = NOMINAL_INTERVAL

    def advance(self, stamp_ns: int | None) -> tuple[int, float | None]:
        """The frame's stamp, and the seconds since the last or None if the stream starts here.

        A missing or repeated stamp, or a small step back, counts as the last good interval. A long
        gap or a jump back, as when a bag loops, starts the stream afresh.
        """
        last_ns = self._last_ns
        if stamp_ns is None:
            stamp_ns = 0 if last_ns is None else last_ns + round(self._interval * 1e9)
        self._last_ns = stamp_ns = int(stamp_ns)
        if last_ns is None:
            return stamp_ns, None
        elapsed = (stamp_ns - last_ns) / 1e9
        if not -_LARGEST_STEP_BACK <= elapsed <= _LONGEST_GAP:
            return stamp_ns, None
        if elapsed >= _SHORTEST_INTERVAL:
            self._interval = elapsed
        return stamp_ns, self._interval
