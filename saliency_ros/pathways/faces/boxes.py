"""Boxes of faces and people, and which of two overlapping ones to keep."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.cpu import run_on_host
from saliency_ros.compute.device import Device, Work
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
"""Rows of: x, y, width, height in working pixels; confidence as a count of hits; 1 for a profile.

Any marks follow, each as x and y from the box's centre, in box sides: a person's head, or a face's
five landmarks, which are all 0 if its detector gives none.
"""

X, Y, WIDTH, HEIGHT, CONFIDENCE, PROFILE, MARKS = range(7)
FACE_FIELDS = MARKS + 10
HITS_PER_PROBABILITY = 10.0

FACE_OVERLAP = 0.6
_SAME_POSE_OVERLAP = 0.8
_GUESSES = 3


class Detector(Protocol):
    """Finds faces in the frames of one size."""

    @property
    def on_device(self) -> Work | None:
        """The part of the search that runs as a device task, if any does."""

    def detections(self, restart: bool) -> Detections:
        """The rest, on the host. `restart` says that the frame follows no earlier one."""


def listed(table: NDArray[np.float32]) -> Detections:
    """The boxes in a table whose spare rows have no confidence."""
    return table[: np.count_nonzero(table[:, CONFIDENCE])].astype(float)


def resolve_overlaps(found: Detections) -> Detections:
    """`keep_best` for boxes on the host."""
    table = np.zeros((1, MAX_FACES, 6), np.float32)
    boxes = np.ascontiguousarray(found.T[None], np.float32)
    scratch = np.zeros((1, len(found)), np.float32)
    run_on_host(keep_best, table, boxes, scratch, f32(FACE_OVERLAP), f32(0))
    return listed(table[0])


class Shortlist:
    """For each of some pictures: candidate boxes, and a table of the best, which the host reads.

    Only the first `_GUESSES` of a table may have a confidence under `least`.

    Attributes:
        candidates: Pictures × fields × candidates. One with no confidence does not count.
        tables: Pictures × `MAX_FACES` × fields.
    """

    def __init__(
        self,
        device: Device,
        shape: tuple[int, int, int],
        overlap: float = FACE_OVERLAP,
        least: float = 0,
    ) -> None:
        self._device, self._limits = device, (f32(overlap), f32(least))
        self.candidates, self._waiting = device.zeros(shape), device.zeros(shape[::2])
        self.tables = device.mirror((shape[0], MAX_FACES, shape[1]))

    def choose(self) -> None:
        """Fills the tables."""
        tables = self.tables
        self._device.run(keep_best, tables.device, self.candidates, self._waiting, *self._limits)
        tables.download()

    def found(self, picture: int = 0) -> Detections:
        """When the task has finished."""
        return listed(self.tables.host[picture])

    def replace(self, boxes: Detections) -> None:
        """Rewrites the host's side of the first table."""
        self.tables.host[0, : len(boxes)] = boxes
        self.tables.host[0, len(boxes) :, CONFIDENCE] = 0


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
        and FACE_OVERLAP < _shared(boxes, best, other) <= _SAME_POSE_OVERLAP
    )


@reduction
def keep_best(
    table: Array, candidates: Array, scratch: Array, overlap: Scalar, least: Scalar
) -> None:
    """Lists one box for each thing, most confident first. `Shortlist` gives the shapes.

    Where more than `overlap` of one box lies in another the more confident stays, unless they are
    a frontal and a profile box that overlap only partly, in which case the smaller does.
    """
    count = scratch.shape[1]
    for picture in rows(len(table)):
        boxes, waiting = candidates[picture], scratch[picture]
        for i in columns(count):
            waiting[i] = boxes[CONFIDENCE, i]
        kept = 0
        for _turn in range(count):
            top = first = f32(0)
            for i in columns(count):
                if waiting[i] > top:
                    top, first = waiting[i], f32(count - i)
            highest = row_max(top)
            if highest <= 0 or kept == MAX_FACES or (highest < least and kept >= _GUESSES):
                break
            best = count - int(row_max(first if top == highest else f32(0)))
            beaten = f32(0)
            for i in columns(count):
                if waiting[i] > 0 and _gives_way(boxes, best, i):
                    beaten = f32(1)
            stays = row_max(beaten) == 0
            for i in columns(count):
                if i == best or (stays and waiting[i] > 0 and _shared(boxes, best, i) > overlap):
                    waiting[i] = 0
            if stays:
                for field in columns(len(boxes)):
                    table[picture, kept, field] = boxes[field, best]
                kept += 1
        for spare in columns(MAX_FACES - kept):
            table[picture, kept + spare, CONFIDENCE] = 0
