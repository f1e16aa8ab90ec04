"""Weighs a frame's sightings by the settings `interest` and `ignore`."""

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention import tracks
from saliency_ros.attention.detections import Mark
from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.config import Ball
from saliency_ros.result import Person, Region


def with_marks(
    things: list[Region], people: list[Person], marks: list[Mark], camera: Camera
) -> tuple[list[Region], list[float], list[int]]:
    """The things, of which the first are the `people`; each one's weight; and each one's kind.

    A mark is a thing, and a peak in it becomes part of it. A mark of a person is that person.
    What lies in an unwanted mark is unwanted too, unless it is wanted by name.
    """
    marks = sorted(marks, key=lambda mark: math.prod(mark.region.box[2:]))
    scores = {mark.region.id: mark.region.score for mark in marks}
    weighed = []
    for thing, person in zip(things, people, strict=False):
        weight = 1.0
        for mark in marks:
            if not mark.holds(person.point, camera):
                continue
            if mark.region.cue.lower() == "person":
                weight *= mark.weight if scores.pop(mark.region.id, None) is not None else 1
            elif not mark.weight and mark.holds(_waist(person), camera):
                weight = 0.0
        weighed.append((thing, weight, tracks.PERSON))
    for thing in things[len(people) :]:
        on = next(
            (m for m in marks if m.region.id in scores and m.holds(thing.point, camera)), None
        )
        if on:
            scores[on.region.id] = max(scores[on.region.id], thing.score)
        else:
            weighed.append((thing, 1.0, tracks.THING))
    unwanted = [mark for mark in marks if not mark.weight]
    for region, weight in marks:
        if region.id in scores and tracks.margin(np.array(region.direction), camera.bearings) > 0:
            shown = weight <= 1 and any(
                m.holds(region.point, camera) and m.holds(_waist(region), camera) for m in unwanted
            )
            kind = tracks.FIRST_CLASS + zlib.crc32(region.cue.encode(errors="replace"))
            weighed.append((replace(region, score=scores[region.id]), weight * (not shown), kind))
    return [w[0] for w in weighed], [w[1] for w in weighed], [w[2] for w in weighed]


def ignored(
    things: list[Region],
    people: list[Person],
    ranges: Points,
    balls: Sequence[Ball],
    frames: Mapping[str, Points],
    camera: Camera,
) -> NDArray[np.bool_]:
    """Whether each thing is in a ball, as far as can be told. `ranges` are measured, or infinite.

    The size of a face says nothing of its range here, since it may be on a screen.
    """
    inside = np.zeros(len(things), bool)
    waists = [_waist(each) for each in people] + [each.point for each in things[len(people) :]]
    rays = np.array([[each.direction for each in things], camera.lens.rays(np.array(waists))])
    for ball in balls:
        if (pose := frames.get(ball.frame)) is None:
            continue
        centre = (ball.centre - pose[:3, 3]) @ pose[:3, :3]
        along, beyond = rays @ centre, centre @ centre - ball.radius**2
        if beyond <= 0:  # From inside, only a range tells.
            inside |= (
                np.linalg.norm(rays[0] * np.minimum(ranges, 1e6)[:, None] - centre, axis=1)
                < ball.radius
            )
            continue
        half_chord = np.sqrt(np.maximum(along[0] ** 2 - beyond, 0))
        in_depth = np.isinf(ranges) | (np.abs(ranges - along[0]) <= half_chord)
        inside |= (along > math.sqrt(beyond)).all(0) & in_depth
    return inside


def _waist(each: Person | Region) -> tuple[float, float]:
    """Someone who stands in front of a screen reaches beyond it."""
    left, top, width, height = each.box
    x, y = left + width / 2, top + height / 2
    return x + (x - each.point[0]) / 2, y + (y - each.point[1]) / 2
