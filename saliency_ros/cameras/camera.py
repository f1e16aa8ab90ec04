"""What flat and spherical cameras have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Lens, Points
from saliency_ros.compute.device import Device
from saliency_ros.compute.site import Picture
from saliency_ros.config import RegionSettings

Box = tuple[int, int, int, int]
"""x, y, width and height in input pixels."""


class Spot(NamedTuple):
    """A place in the input. On a sphere, `reach` is the angle within which a peak is on it."""

    box: Box
    point: tuple[float, float]
    direction: tuple[float, float, float]
    reach: float = 0.0


class Peak(NamedTuple):
    """A peak of a map, with its height and the row and column of its cell."""

    spot: Spot
    height: float
    cell: tuple[int, int]


class Camera(ABC):
    """A camera with input images of one `shape`. The model works on upright, level *maps*.

    Attributes:
        lens: Between the input's pixels and the optical frame.
        map_shape: The working size.
        thumbnail_shape: Of `thumbnail`, in multiples of 8.
        bearings: The least and the greatest angle in view, across and then down. Then 1 if those
            are the parts of the angle from the axis, as suits a fisheye, and otherwise 0.
        buffers: Cameras for which this is equal can share a frame's buffers.
    """

    spherical: bool
    shape: tuple[int, ...]
    lens: Lens
    map_shape: tuple[int, int]
    thumbnail_shape: tuple[int, int]
    bearings: Points
    buffers: object

    @abstractmethod
    def picture(self, device: Device) -> Picture:
        """A device's copy of the frame."""

    @abstractmethod
    def fit(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """An input image as a `picture` takes it."""

    @abstractmethod
    def thumbnail(self, fitted: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A small BGR picture that is laid out like the maps, from what `fit` gave."""

    def visible(self, grid: tuple[int, int]) -> NDArray[np.float32] | None:
        """A map that is 0 wherever nothing is to be seen, or None if there is no such place."""
        return None

    def near_a_seam(self, points: Points, reach: float) -> NDArray[np.bool_]:
        """Which points are within `reach` of where two lenses meet, all in working pixels."""
        return np.zeros(points.shape[:-1], bool)

    def stand_up(self, image: NDArray[Any]) -> NDArray[Any]:
        """An image that is laid out like a result's maps, as the model has it."""
        return image

    def lay_back(self, planes: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `stand_up`, for H×W or N×H×W."""
        return planes

    @abstractmethod
    def map_rays(self, points: Points) -> Points:
        """The optical frame's rays through N×2 points in working pixels."""

    @abstractmethod
    def spots(self, boxes: Points) -> list[Spot]:
        """For rows that begin with a box's x, y, width and height in working pixels."""

    @abstractmethod
    def marks(self, boxes: Points, offsets: Points) -> Points:
        """In working pixels, the places that lie N×K×2 `offsets` from the centres, in box sides."""

    @abstractmethod
    def in_input(self, points: Points) -> Points:
        """Working pixels as the input's."""

    def offsets(self, points: Points, origins: Points) -> Points:
        """How far right and down points lie from origins, in the units of a box's sides."""
        return points - origins

    @abstractmethod
    def peaks(
        self, heights: NDArray[np.float32], settings: RegionSettings, spare: int, droop: float
    ) -> Iterator[Peak]:
        """A small map's peaks, highest first, with `spare` more than the settings ask for.

        `droop` is how far a flat map's peaks lie below their causes, as a share of its height.
        """

    @abstractmethod
    def covers(self, thing: Spot, peak: Spot) -> bool:
        """Whether a peak is on one of `spots`."""

    @abstractmethod
    def read(self, saliency: NDArray[np.float32], point: tuple[float, float]) -> float:
        """A result's map at a point of the input."""

    def shifted(self, box: Box, right: float, down: float) -> Box:
        """A box moved, but not out of the input; on a panorama it wraps."""
        (x, y, width, height), (rows, columns) = box, self.shape
        x, y = x + round(right), y + round(down)
        x = x % columns if self.spherical else max(min(x, columns - width), 0)
        return x, max(min(y, rows - height), 0), width, height
