"""Cuts views out of pictures that any lens took, cheaply enough for a new view on every frame."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Lens, Points
from saliency_ros.cameras.resize import cells
from saliency_ros.cameras.sphere import pixel_centres
from saliency_ros.media.writers.overlay import Picture

NOWHERE = -100.0
_CELL, _TOLERANCE = 16, 0.25
_GREY = (64, 64, 64)


class Window:
    """A view of `shape` through `lens`. What the picture does not show is grey.

    Rays are traced on a coarse grid and interpolated. Only the cells in which that errs, as at a
    seam, a pole or the picture's edge, are traced pixel by pixel.

    Args:
        locate: Gives the picture's N×2 image coordinates for N×3 rays, or `NOWHERE`.
    """

    def __init__(
        self, shape: tuple[int, int], lens: Lens, locate: Callable[[Points], Points]
    ) -> None:
        self._shape, self._locate = shape, locate
        self._grid = rows, columns = cells(shape, _CELL)
        corners = _CELL * (pixel_centres((rows + 1, columns + 1)) - 0.5)
        middles, every = _CELL * pixel_centres(self._grid), np.multiply(self._grid, _CELL)
        self._corners, self._middles = (lens.rays(e.reshape(-1, 2)) for e in (corners, middles))
        rays = lens.rays(pixel_centres(tuple(every)).reshape(-1, 2)).astype(np.float32)
        self._rays = rays.reshape(rows, _CELL, columns, _CELL, 3).swapaxes(1, 2)
        self._axes, self._table = np.zeros((3, 3)), np.zeros(0, np.float32)

    def cut(self, picture: Picture, axes: Points) -> Picture:
        """The view of a camera with these axes."""
        if not np.array_equal(axes, self._axes):
            self._axes, self._table = axes, self._trace(axes)
        view = cv2.remap(picture, self._table, None, cv2.INTER_LINEAR, borderValue=_GREY)  # type: ignore[call-overload]
        return np.asarray(view)

    def _trace(self, axes: Points) -> NDArray[np.float32]:
        def trace(rays: Points) -> NDArray[np.float32]:
            # OpenCV puts 0 at the first pixel's centre.
            return (self._locate(rays.reshape(-1, 3) @ axes.T) - 0.5).astype(np.float32)

        (rows, columns), half = self._grid, _CELL // 2
        at = trace(self._corners).reshape(rows + 1, columns + 1, 2)
        means = (at[:-1, :-1] + at[:-1, 1:] + at[1:, :-1] + at[1:, 1:]) / 4
        wrong = np.abs(trace(self._middles).reshape(means.shape) - means).max(axis=2) > _TOLERANCE
        table = np.asarray(cv2.resize(at, None, fx=_CELL, fy=_CELL), np.float32)
        table = table[half:-half, half:-half]
        if wrong.any():
            in_cells = table.reshape(rows, _CELL, columns, _CELL, 2).swapaxes(1, 2)
            in_cells[wrong] = trace(self._rays[wrong]).reshape(-1, _CELL, _CELL, 2)
        return table[: self._shape[0], : self._shape[1]]
