"""Where a person's head is, and how large, from the box of their body."""

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled
from saliency_ros.pathways.faces.boxes import HEIGHT, MARKS, WIDTH

_FACES_TALL, _FACES_WIDE = 1.7 / 0.18, 0.6 / 0.18
"""An adult's box, in metres over those of a face's."""

_CROWN = 0.66
"""The least that a head's middle lies below the top of its body, in faces."""


def centres(boxes: Points) -> Points:
    """Of a box, or of each of several."""
    return boxes[..., :2] + boxes[..., 2:4] / 2


def heads_of(people: Points, camera: Camera) -> Points:
    """N×4: the box that each person's face would have.

    A body that is seated, hidden or cut by the frame looks short, so its width then gives the size.
    """
    if not len(people):
        return np.zeros((0, 4))
    sides, offsets = _sides_and_offsets(people.copy())
    return _squares(camera.marks(people, offsets), sides, camera.map_shape, camera.spherical)


def upper_bodies(camera: Camera, people: Points) -> Points:
    """N×4: each person's head and shoulders, by which they are followed. Limbs swing."""
    heads = heads_of(people, camera)
    return np.asarray(heads + heads[:, 2:3] * (-0.5, -0.2, 1, 1))


@compiled
def _sides_and_offsets(people: Points) -> tuple[Points, Points]:
    sides, offsets = np.empty(len(people)), np.empty((len(people), 1, 2))
    for index, person in enumerate(people):
        width, height = person[WIDTH], person[HEIGHT]
        sides[index] = max(height / _FACES_TALL, min(width, height) / _FACES_WIDE)
        offsets[index, 0, 0] = person[MARKS]
        offsets[index, 0, 1] = max(person[MARKS + 1], _CROWN * sides[index] / height - 0.5)
    return sides, offsets


@compiled
def _squares(points: Points, sides: Points, shape: tuple[int, int], wraps: bool) -> Points:
    boxes = np.empty((len(sides), 4))
    for index, side in enumerate(sides):
        for axis in range(2):
            corner = points[index, 0, axis] - side / 2
            boxes[index, axis] = corner if wraps else max(min(corner, shape[1 - axis] - side), 0)
            boxes[index, 2 + axis] = side
    return boxes
