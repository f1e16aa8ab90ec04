"""A pathway's boxes between its runs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.frame import Frame
from saliency_ros.pathways.faces.boxes import CONFIDENCE, MAX_FACES, Detections

Windows = Callable[[Detections], Points]
"""Gives, for each box, the box of the part by which it is followed."""

ZONE, SOURCE, CUT = EXTRA_COLUMNS = range(-3, 0)
"""After a box's own columns: the zone and the picture in which it was found, and 1 if the edge of
that picture cuts it."""

_CURRENT_BONUS = 3.0
"""In hits: how much more a box counts if nothing has changed in its zone since it was found."""


def whole(boxes: Detections) -> Points:
    """`Windows` that are the boxes themselves."""
    return boxes


class CarriedBoxes:
    """What `found` gives when the pathway `beat` has run, and otherwise the last boxes, moved."""

    def __init__(
        self, beat: str, found: Callable[[Frame], Detections], windows: Windows = whole
    ) -> None:
        self._beat, self._found, self._windows = beat, found, windows
        self._boxes: Detections = np.zeros((0, 0))

    def __call__(self, frame: Frame) -> Detections:
        """For the stream's next frame."""
        duty = frame.duty(self._beat)
        if duty.runs:
            self._boxes = self._found(frame)
        if duty.is_late or not duty.runs:
            self._boxes = carry(frame, self._boxes, self._windows)
        return self._boxes


class ZoneBoxes:
    """Keeps each zone's boxes until it runs again, and merges those that several zones show.

    Args:
        same: For N boxes, N×N: which are one thing, if they come from different pictures.
    """

    def __init__(
        self, beat: str, same: Callable[[Detections], NDArray[np.bool_]], windows: Windows = whole
    ) -> None:
        self._beat, self._same, self._windows = beat, same, windows
        self._boxes: Detections | None = None

    def __call__(self, frame: Frame, found: Detections) -> Detections:
        """`found` is from the zones that were due, with `EXTRA_COLUMNS`. Most confident first."""
        duty, boxes, worth = frame.duty(self._beat), found, found[:, CONFIDENCE]
        if self._boxes is not None and not duty.due.all():
            kept = self._boxes[~_by_zone(duty.due, self._boxes)]
            boxes = np.concatenate(
                [found, carry(frame, kept, lambda b: self._windows(b[:, :ZONE]))]
            )
            worth = boxes[:, CONFIDENCE] + _CURRENT_BONUS * _by_zone(duty.current, boxes)
        self._boxes = boxes
        if len(boxes) < 2:
            return boxes[:, :ZONE]
        same = self._same(boxes) & (boxes[:, SOURCE] != boxes[:, SOURCE, None])
        chosen: list[int] = []
        for index in np.lexsort([-worth, boxes[:, CUT]]).tolist():
            if len(chosen) < MAX_FACES and not same[index, chosen].any():
                chosen.append(index)
        return boxes[sorted(chosen, key=lambda index: -boxes[index, CONFIDENCE]), :ZONE]


def _by_zone(flags: NDArray[np.bool_], boxes: Detections) -> NDArray[np.bool_]:
    """A pathway that runs as a whole has one flag for all."""
    return flags.take(boxes[:, ZONE].astype(int), mode="clip")


def carry(frame: Frame, boxes: Detections, windows: Windows = whole) -> Detections:
    """The last frame's boxes in this one."""
    if frame.glance is None or frame.glance.is_still or not len(boxes):
        return boxes
    return frame.glance.carry_boxes(boxes, windows(boxes))
