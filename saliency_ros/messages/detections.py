"""Reads another detector's boxes, from `vision_msgs` or from yolo_ros' own messages."""

import math
from typing import Any

from saliency_ros.attention.detections import Detection
from saliency_ros.errors import InputError

_MOST, _LONGEST_LABEL = 100, 60


def read_detections(message: Any, shape: tuple[int, ...], stamp_ns: int) -> list[Detection]:
    """The surest ones, each with its likeliest class, in an image of `shape`.

    Raises:
        InputError: If a number is not finite, or the boxes are not this image's.
    """
    found = []
    for each in message.detections:
        score, label, width, height = _fields(each)
        centre, label = each.bbox.center.position, label[:_LONGEST_LABEL] or "object"
        if not math.isfinite(centre.x + centre.y + width + height + score):
            raise InputError(f"the box or the score of {label!r} is NaN or infinite")
        box = centre.x - width / 2, centre.y - height / 2, width, height
        if box[0] > shape[1] or box[1] > shape[0]:
            raise InputError(
                f"{label!r} at ({centre.x:.0f}, {centre.y:.0f}) is outside the {shape[1]}×"
                f"{shape[0]} image; give boxes in the image's pixels, not the network's"
            )
        if width > 0 and height > 0:
            found.append(Detection(box=box, label=label, score=score, stamp_ns=stamp_ns))
    return sorted(found, key=lambda each: -each.score)[:_MOST]


def _fields(detection: Any) -> tuple[float, str, float, float]:
    box = detection.bbox
    if hasattr(detection, "class_name"):
        label = detection.class_name or str(detection.class_id)
        return detection.score, label, box.size.x, box.size.y
    guesses = [(each.hypothesis.score, each.hypothesis.class_id) for each in detection.results]
    return *max(guesses, default=(1.0, "")), box.size_x, box.size_y
