"""Gives each body that a frame shows its face, if that is seen too."""

from typing import NamedTuple

import numpy as np

from saliency_ros.cameras.camera import Box, Camera, Spot
from saliency_ros.cameras.lens import Points
from saliency_ros.pathways.faces.boxes import CONFIDENCE, HITS_PER_PROBABILITY, Detections
from saliency_ros.pathways.heads import centres

_FACES_AWAY = 2.5
"""How far a face may be from where a body's head was put, in the larger one's sides. Being three
times too large or too small counts as that far too."""

LEAST_SALIENCE = 0.25
"""A person's: the back of a head is dull to look at."""


class Body(NamedTuple):
    """A person's body in one frame.

    Attributes:
        id: Its face's, if that is seen.
        head: The box that the face would have.
        place: Its box in working pixels.
    """

    id: int
    box: Box
    head: Spot
    score: float
    place: Points

    def holds(self, camera: Camera, point: Points) -> bool:
        """Whether a point in working pixels is on it."""
        return bool((np.abs(camera.offsets(point, centres(self.place))) < self.place[2:] / 2).all())


def find_bodies(
    camera: Camera, people: Detections, heads: Points, faces: Detections, first_id: int
) -> list[Body]:
    """The faces have the ids from 1. Bodies with none of them have ids from `first_id` up."""
    if not len(people):
        return []
    ids = list(range(first_id, first_id + len(people)))
    apart = np.linalg.norm(camera.offsets(centres(faces), centres(heads)[:, None]), axis=2)
    apart /= np.maximum(heads[:, 2:3], faces[:, 3])
    apart = np.hypot(apart, 2 * np.log(heads[:, 2:3] / faces[:, 3]))
    while apart.size and apart.min() < _FACES_AWAY:
        body, face = divmod(int(apart.argmin()), len(faces))
        ids[body], apart[body], apart[:, face] = face + 1, np.inf, np.inf
    spots, bodies = camera.spots(np.concatenate([people[:, :4], heads])), []
    for number, row, whole, head in zip(ids, people, spots, spots[len(people) :], strict=False):
        score = min(row.item(CONFIDENCE) / HITS_PER_PROBABILITY, 1.0)
        bodies.append(Body(number, whole.box, head, score, row[:4]))
    return bodies
