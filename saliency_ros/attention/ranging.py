"""How large each sighting looks, and how far away it is."""

import math

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention.tracks import Table, apart, length
from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled

_LARGEST_RADIUS = math.radians(20)
_SAMPLES = 5
_NEAREST, _FURTHEST = 0.05, 1000.0


@compiled
def outlines(boxes: Points) -> Points:
    """4N×2: the middle of each box's left, right, top and bottom."""
    points = np.empty((4 * len(boxes), 2))
    for index in range(len(boxes)):
        left, top, width, height = boxes[index]
        for side, (x, y) in enumerate(((0.0, 0.5), (1.0, 0.5), (0.5, 0.0), (0.5, 1.0))):
            points[4 * index + side, 0] = left + x * width
            points[4 * index + side, 1] = top + y * height
    return points


@compiled
def size_up(sightings: Table, rays: Points, people: int, face_size: float) -> None:
    """Takes the rays through the `outlines` of every sighting, then of the `people`'s bodies."""
    for index in range(len(sightings)):
        sighting, first = sightings[index], 4 * index
        across, down = apart(rays[first], rays[first + 1]), apart(rays[first + 2], rays[first + 3])
        chord, sighting.span = math.sqrt(across * down), max(across, down, 1e-4)
        sighting.radius = min(max(chord / 2, 1e-4), _LARGEST_RADIUS)
        sighting.nearness = chord / face_size if index < people and face_size else 0.0
    for index in range(people):
        sighting, sides = sightings[index], rays[4 * (len(sightings) + index) :]
        for axis in range(3):
            sighting.body[axis] = sides[0, axis] + sides[1, axis] + sides[2, axis] + sides[3, axis]
        sighting.body /= max(length(sighting.body), 1e-9)
        for axis in range(2):
            sighting.extent[axis] = max(apart(sides[2 * axis], sides[2 * axis + 1]) / 2, 1e-4)


@compiled
def sound(
    sightings: Table,
    ranges: Points,
    depth: NDArray[np.float32],
    scale_x: float,
    scale_y: float,
    along_z: bool,
) -> None:
    """Sets each nearness and range from the median depth around the point, where there is any.

    `depth` is in metres, and its pixels are the input's times the scales. It holds z if `along_z`,
    as an ordinary camera's does, and otherwise the range.
    """
    found = np.empty(_SAMPLES * _SAMPLES)
    for index in range(len(sightings)):
        sighting, count = sightings[index], 0
        for sample in range(len(found)):
            across, down = sample % _SAMPLES - _SAMPLES // 2, sample // _SAMPLES - _SAMPLES // 2
            x = int((sighting.point[0] + 0.08 * across * sighting.box[2]) * scale_x)
            y = int((sighting.point[1] + 0.08 * down * sighting.box[3]) * scale_y)
            inside = 0 <= x < depth.shape[1] and 0 <= y < depth.shape[0]
            if inside and _NEAREST <= depth[y, x] <= _FURTHEST:
                found[count], count = depth[y, x], count + 1
        if count >= 3:
            median = found[np.argsort(found[:count])[count // 2]]
            sighting.nearness = max(sighting.direction[2] if along_z else 1.0, 0.0) / median
            ranges[index] = 1 / sighting.nearness
