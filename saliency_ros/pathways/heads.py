"""Where a person's head is, and how large, from the box of their body."""

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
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
    width, height = people[:, WIDTH], people[:, HEIGHT]
    sides = np.maximum(height / _FACES_TALL, np.minimum(width, height) / _FACES_WIDE)[:, None]
    offsets = people[:, MARKS:].copy()
    offsets[:, 1] = np.maximum(offsets[:, 1], _CROWN * sides[:, 0] / height - 0.5)
    points = camera.marks(people, offsets[:, None])[:, 0]
    corners = points - sides / 2
    if not camera.spherical:
        corners = np.minimum(corners, camera.map_shape[::-1] - sides).clip(0)
    return np.hstack([corners, sides, sides])


def upper_bodies(camera: Camera, people: Points) -> Points:
    """N×4: each person's head and shoulders, by which they are followed. Limbs swing."""
    heads = heads_of(people, camera)
    return np.asarray(heads + heads[:, 2:3] * (-0.5, -0.2, 1, 1))
