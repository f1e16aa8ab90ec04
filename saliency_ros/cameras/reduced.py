"""A frame that was decoded at a fraction of its size, since the model needs no more."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.spherical_picture import REDUCED_TO
from saliency_ros.config import Config

_CLOSEST_LOOK = 3
"""The second look for small faces enlarges the working picture up to so many times."""


class Reduced:
    """The model reads `pixels`. Boxes, points and calibrations still go by the whole `shape`."""

    def __init__(
        self, pixels: NDArray[np.uint8], factor: int, decode: Callable[[], NDArray[np.uint8]]
    ) -> None:
        self.pixels, self._decode = pixels, decode
        self.shape = (factor * pixels.shape[0], factor * pixels.shape[1], *pixels.shape[2:])

    @cached_property
    def whole(self) -> NDArray[np.uint8]:
        """Decoded again, for an output that shows the frame."""
        return self._decode()


Decoded = NDArray[np.uint8] | Reduced


def needed_side(config: Config) -> int:
    """The long side beyond which the model has no use for a frame's detail."""
    return _CLOSEST_LOOK * config.working_size if config.projection == "pinhole" else REDUCED_TO


def pixels_of(image: Decoded) -> NDArray[np.uint8]:
    """What has been decoded."""
    return image.pixels if isinstance(image, Reduced) else image


def whole(image: Decoded) -> NDArray[np.uint8]:
    """The frame at its own size."""
    return image.whole if isinstance(image, Reduced) else image
