"""Times contenders on the same frames in the same run."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TURN = 20
"""Frames before the next contender's turn, so that a busy spell falls on all of them alike."""

Contender = Callable[[NDArray[np.uint8]], Any]


def time_in_turns(
    contenders: Mapping[str, Contender], frames: Sequence[NDArray[np.uint8]], count: int
) -> dict[str, dict[str, float]]:
    """Each contender's milliseconds a frame, over `count` frames played to and fro."""
    order = [*frames, *frames[-2:0:-1]]
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for process in contenders.values():
        for frame in order[-5:]:
            process(frame)
    for start in range(0, count, _TURN):
        for name, process in contenders.items():
            for index in range(start, min(start + _TURN, count)):
                began = time.perf_counter()
                process(order[index % len(order)])
                seconds[name].append(time.perf_counter() - began)
    return {
        name: {
            "mean": 1e3 * float(np.mean(times)),
            "median": 1e3 * float(np.median(times)),
            "p99": 1e3 * float(np.percentile(times, 99)),
        }
        for name, times in seconds.items()
    }
