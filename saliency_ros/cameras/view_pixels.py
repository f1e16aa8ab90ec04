"""Where each pixel of an undistorted view lies in a panorama."""

from collections.abc import Callable

import cv2
import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import view_rays

_STEP = 4
_MOST_BEND = 0.25
"""In pixels from one step to the next. Interpolation is off by an eighth of it each way."""


def view_pixels(
    pixels: Callable[[Points], Points], shape: tuple[int, int], halves: tuple[float, float]
) -> Points:
    """`pixels` of `view_rays`. The sides of `shape` are multiples of four.

    Every fourth pixel is enough, except across a seam or near a pole.
    """
    rows, columns = (side // _STEP + 2 for side in shape)
    wider = np.multiply(halves, _STEP) * (columns, rows) / shape[::-1]
    coarse = pixels(view_rays((rows, columns), *wider))
    if any(np.abs(np.diff(coarse, 2, axis)).max() > _MOST_BEND for axis in (0, 1)):
        return pixels(view_rays(shape, *halves))
    fine = cv2.resize(coarse.astype(np.float32), None, fx=_STEP, fy=_STEP)
    return np.asarray(fine[_STEP:-_STEP, _STEP:-_STEP])
