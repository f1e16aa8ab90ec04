"""Times contenders on the same frames in the same run."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_TURN = 20
"""Frames before the next contender's turn, so that a busy spell falls on all of them alike."""

WARM_UP = 5
"""Frames that come before those timed."""

Contender = Callable[[NDArray[np.uint8]], Any]

Times = dict[str, float]
"""The mean, the median and the 99th percentile, in milliseconds.

`time_in_turns` adds `processor`: the mean processor time of all threads of this process.
"""


def to_and_fro(frames: Sequence[NDArray[np.uint8]], count: int) -> list[NDArray[np.uint8]]:
    """`count` frames and a warm-up, with no cut between any two."""
    return list(islice(cycle([*frames, *frames[-2:0:-1]]), WARM_UP + count))


def time_in_turns(
    contenders: Mapping[str, Contender], frames: Sequence[NDArray[np.uint8]], count: int
) -> dict[str, Times]:
    """Each contender's time a frame, over `count` frames played to and fro."""
    order = to_and_fro(frames, count)
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    busy = dict.fromkeys(contenders, 0.0)
    for process in contenders.values():
        for frame in order[:WARM_UP]:
            process(frame)
    for start in range(WARM_UP, len(order), _TURN):
        for name, process in contenders.items():
            busy_before = time.process_time()
            for frame in order[start : start + _TURN]:
                began = time.perf_counter()
                process(frame)
                seconds[name].append(time.perf_counter() - began)
            busy[name] += time.process_time() - busy_before
    return {
        name: _summary(times) | {"processor": 1e3 * busy[name] / count}
        for name, times in seconds.items()
    }


def against_the_best(ours: Times, peers: Mapping[str, Times]) -> dict[str, dict[str, Any]]:
    """For the mean time and for processor time, the peer that needs least, and that over ours."""
    comparison = {}
    for measure in ("mean", "processor"):
        least, peer = min((times[measure], name) for name, times in peers.items())
        comparison[measure] = {"peer": peer, "ratio": least / ours[measure]}
    return comparison


def intervals(moments: Sequence[float]) -> Times:
    """The times between moments that are given in seconds."""
    return _summary(np.diff(moments))


def _summary(seconds: ArrayLike) -> Times:
    times = 1e3 * np.asarray(seconds)
    return {
        "mean": float(times.mean()),
        "median": float(np.median(times)),
        "p99": float(np.percentile(times, 99)),
    }
