"""Face boxes, and which of two overlapping ones to keep."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.cpu import run_on_host
from saliency_ros.compute.device import Work
from saliency_ros.compute.kernel import (
    Array,
    Scalar,
    columns,
    f32,
    inline,
    reduction,
    row_max,
    rows,
)

MAX_FACES = 128

Detections = NDArray[np.float64]
"""N×6: x, y, width, height in working pixels; confidence as a count of hits; 1 for a profile."""

X, Y, WIDTH, HEIGHT, CONFIDENCE, PROFILE = range(6)
HITS_PER_PROBABILITY = 10.0

_OVERLAP = 0.6
_SAME_POSE_OVERLAP = 0.8


class Detector(Protocol):
    """Finds faces in the frames of one size."""

    @property
    def on_device(self) -> Work | None:
        """The part of the search that runs as a device task, if any does."""

    def detections(self, restart: bool) -> Detections:
        """The rest, on the host. `restart` says that the frame follows no earlier one."""


def listed(table: NDArray[np.float32]) -> Detections:
    """The faces in a `MAX_FACES`×6 table, whose spare rows have no confidence."""
    return table[: np.count_nonzero(table[:, CONFIDENCE])].astype(float)


def resolve_overlaps(found: Detections) -> Detections:
    """`keep_best` for boxes on the host."""
    table = np.zeros((1, MAX_FACES, 6), np.float32)
    boxes = np.ascontiguousarray(found.T, np.float32)
    run_on_host(keep_best, table, boxes, np.zeros(len(found), np.float32))
    return listed(table[0])


@inline
def _area(boxes: Array, i: int) -> Scalar:
    return boxes[WIDTH, i] * boxes[HEIGHT, i]


@inline
def _common(boxes: Array, axis: int, i: int, j: int) -> Scalar:
    end = min(boxes[axis, i] + boxes[WIDTH + axis, i], boxes[axis, j] + boxes[WIDTH + axis, j])
    return max(end - max(boxes[axis, i], boxes[axis, j]), f32(0))


@inline
def _shared(boxes: Array, i: int, j: int) -> Scalar:
    """The share of the smaller box that lies in the other."""
    return _common(boxes, X, i, j) * _common(boxes, Y, i, j) / min(_area(boxes, i), _area(boxes, j))


@inline
def _gives_way(boxes: Array, best: int, other: int) -> bool:
    return bool(
        boxes[PROFILE, other] != boxes[PROFILE, best]
        and _area(boxes, other) < _area(boxes, best)
        and _OVERLAP < _shared(boxes, best, other) <= _SAME_POSE_OVERLAP
    )


@reduction
def keep_best(table: Array, boxes: Array, waiting: Array) -> None:
    """Lists one of 6×N boxes for each face in a 1×`MAX_FACES`×6 table, most confident first.

    Of two boxes that overlap the more confident stays, unless they are a frontal and a profile box
    that overlap only partly, in which case the smaller does. `waiting` is N of scratch space.
    """
    count = len(waiting)
    for _ in rows(1):
        for i in columns(count):
            waiting[i] = boxes[CONFIDENCE, i]
        kept = 0
        for _turn in range(count):
            top = first = f32(0)
            for i in columns(count):
                if waiting[i] > top:
                    top, first = waiting[i], f32(count - i)
            highest = row_max(top)
            if highest <= 0 or kept == MAX_FACES:
                break
            best = count - int(row_max(first if top == highest else f32(0)))
            beaten = f32(0)
            for i in columns(count):
                if waiting[i] > 0 and _gives_way(boxes, best, i):
                    beaten = f32(1)
            stays = row_max(beaten) == 0
            for i in columns(count):
                if i == best or (stays and waiting[i] > 0 and _shared(boxes, best, i) > _OVERLAP):
                    waiting[i] = 0
            if stays:
                for field in columns(6):
                    table[0, kept, field] = boxes[field, best]
                kept += 1
        for spare in columns(MAX_FACES - kept):
            table[0, kept + spare, CONFIDENCE] = 0
