"""Finds a few small windows of one grey picture again in the next (Lucas and Kanade 1981)."""

import math
from typing import Any

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled

_SAMPLES = 14
_STEPS = 1.0, 2.5
"""The least and the greatest distance between a window's samples, in pixels."""

_NOISE = 6.0
"""In grey levels. A window is lost if it differs by more than this and its own contrast."""


@compiled
def follow_windows(
    before: Any,
    now: Any,
    flow: Any,
    boxes: Points,
    windows: Points,
    shape: tuple[int, int],
    wraps: bool,
) -> Points:
    """The boxes whose windows are found again, each moved as its window has.

    Both are in the pixels of a picture of `shape`. `flow` leads back from `now` on a coarser grid,
    and gives the first guesses.
    """
    moved, count, cell = np.empty_like(boxes), 0, now.shape[1] / flow.shape[1]
    scale_x, scale_y = now.shape[1] / shape[1], len(now) / shape[0]
    old, new = np.empty((2, _SAMPLES, _SAMPLES))
    usual = np.median(flow[::5, ::5, 0]), np.median(flow[::5, ::5, 1])
    for index in range(len(windows)):
        left, top, width, height = windows[index]
        x, y = (left + width / 2) * scale_x - 0.5, (top + height / 2) * scale_y - 0.5
        step = min(max(scale_x * max(width, height) / _SAMPLES, _STEPS[0]), _STEPS[1])
        _sample(old, before, x, y, step, wraps)
        _sample(new, now, x, y, step, wraps)
        least, dx, dy = _error(old, new), 0.0, 0.0
        for attempt in range(3):  # The picture's flow, then twice that where the best guess leads.
            row = min(max(int((y + dy) / cell), 0), len(flow) - 1)
            column = min(max(int((x + dx) / cell), 0), flow.shape[1] - 1)
            guess_x = -cell * (flow[row, column, 0] if attempt else usual[0])
            guess_y = -cell * (flow[row, column, 1] if attempt else usual[1])
            _sample(new, now, x + guess_x, y + guess_y, step, wraps)
            error = _error(old, new)
            if error < least:
                least, dx, dy = error, guess_x, guess_y
        for _ in range(6):
            _sample(new, now, x + dx, y + dy, step, wraps)
            across, down = _correction(old, new)
            dx, dy = dx + step * across, dy + step * down
            if abs(across) + abs(down) < 0.02:
                break
        inside = 0 <= y + dy < len(now) and (wraps or 0 <= x + dx < now.shape[1])
        if inside and _error(old, new) < _NOISE + 0.8 * math.sqrt(np.mean(old * old)):
            box, count = moved[count], count + 1
            box[:] = boxes[index]
            box[0], box[1] = box[0] + dx / scale_x, box[1] + dy / scale_y
            if wraps:
                box[0] = (box[0] + box[2] / 2) % shape[1] - box[2] / 2
    return moved[:count]


@compiled
def _sample(out: Points, image: Any, x: float, y: float, step: float, wraps: bool) -> None:
    """Around (x, y), less the mean, so that exposure does not count."""
    (height, width), total = image.shape, 0.0
    for row in range(_SAMPLES):
        at_y = min(max(y + step * (row - (_SAMPLES - 1) / 2), 0.0), height - 1.001)
        above, below, down = image[int(at_y)], image[int(at_y) + 1], at_y - int(at_y)
        for column in range(_SAMPLES):
            at_x = x + step * (column - (_SAMPLES - 1) / 2)
            at_x = min(max(at_x % width if wraps else at_x, 0.0), width - 1.001)
            left, right = int(at_x), at_x - int(at_x)
            upper = above[left] * (1 - right) + above[left + 1] * right
            lower = below[left] * (1 - right) + below[left + 1] * right
            out[row, column] = upper + down * (lower - upper)
            total += out[row, column]
    out -= total / out.size


@compiled
def _error(old: Points, new: Points) -> float:
    total = 0.0
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            total += (old[row, column] - new[row, column]) ** 2
    return math.sqrt(total / old.size)


@compiled
def _correction(old: Points, new: Points) -> tuple[float, float]:
    """In samples. It is damped, so that a plain window stays where the flow put it."""
    xx = yy = 4.0 * old.size
    xy = xt = yt = 0.0
    for row in range(1, _SAMPLES - 1):
        for column in range(1, _SAMPLES - 1):
            across = (old[row, column + 1] - old[row, column - 1]) / 2
            down = (old[row + 1, column] - old[row - 1, column]) / 2
            change = old[row, column] - new[row, column]
            xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
            xt, yt = xt + across * change, yt + down * change
    scale = 1 / (xx * yy - xy * xy)
    x, y = (yy * xt - xy * yt) * scale, (xx * yt - xy * xt) * scale
    return min(max(x, -1.0), 1.0), min(max(y, -1.0), 1.0)
