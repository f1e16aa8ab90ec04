"""What a simulated head can look at."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import cv2
import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.pinhole import Calibration, Pinhole
from saliency_ros.media.writers.overlay import Picture

RATE = 20.0
"""Frames a second, for a world that has no rate of its own."""


class World(ABC):
    """Its `axes` are those of the head's camera, as columns: x right, y down, z forward.

    Attributes:
        lens: That of the head's camera.
        rate: The frames a second that suit it.
        reach: The least and the greatest yaw, and then pitch, in degrees; None for a usual neck.
        spherical: Whether it has a `panorama`.
    """

    lens: Calibration
    rate = RATE
    reach: Points | None = None
    spherical = False

    @abstractmethod
    def advance(self, seconds: float) -> None:
        """Lets time pass."""

    @abstractmethod
    def head_view(self, axes: Points) -> Picture:
        """What the head's camera sees."""

    @abstractmethod
    def wide_view(self, axes: Points) -> Picture:
        """The whole scene, dimmed outside the head camera's window."""

    def panorama(self) -> Picture:
        """What a level 360° camera sees."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        """What the user should know, a line each."""
        return []

    def close(self) -> None:  # noqa: B027
        """Ends what `advance` began."""


def outline(lens: Calibration) -> Points:
    """Rays round the edge of a camera's picture, in order."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (lens.width, lens.height)
    edges = np.linspace(corners, np.roll(corners, -1, axis=0), 8, endpoint=False, axis=1)
    return Pinhole((lens.height, lens.width), lens).rays(edges.reshape(-1, 2))


def with_windows(scene: Picture, outlines: Sequence[Points]) -> Picture:
    """A copy that is dimmed outside these polygons."""
    windows = [np.rint(16 * each).astype(np.int32) for each in outlines]
    inside = cv2.fillPoly(np.zeros(scene.shape[:2], np.uint8), windows, [255], shift=4)
    picture = cv2.copyTo(scene, inside, cv2.convertScaleAbs(scene, alpha=0.6))
    return np.asarray(cv2.polylines(picture, windows, True, (255, 255, 255), 2, cv2.LINE_AA, 4))
