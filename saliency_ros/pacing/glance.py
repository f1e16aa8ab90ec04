"""A cheap look at each frame: where it has changed, and how it has moved."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import cells, resized
from saliency_ros.compute.resample import move_onto
from saliency_ros.pacing.coarse_flow import coarse_flow
from saliency_ros.pacing.windows import follow_windows

Image = NDArray[np.uint8]
Map = NDArray[np.float32]

_LEAST_CHANGE, _MOST_NOISE, _NOISE_PEAKS = 5.0, 16.0, 6.0
"""In levels: a change is more than so many times the mean, which is taken to be noise."""

_UNEXPLAINED, _RECENT_SECONDS = 20, 0.5
"""How many levels off the flow's forecast a cell may be, and for how long a miss is recent."""

_LOST, _WITHIN_REACH = 0.03, 3
"""The flow is tried again from a first guess if it leaves such a share of the cells unexplained,
and the whole picture seems to have shifted by more than so many."""

_LEAST_LIKENESS, _LEAP = 0.75, 0.25
"""A cut: a picture correlates less with the last one, moved, or such a share of it is new."""

_NEARBY = np.ones((5, 5), np.uint8)


def grid_of(camera: Camera) -> tuple[int, int]:
    """The shape of a glance's `changed` and `sudden`. The cells cover the camera's maps."""
    height, width = camera.thumbnail_shape
    return height // 4, width // 4


class Glance:
    """What has happened since the last frame.

    Attributes:
        changed: For each cell, above 0 if it differs from when it last changed.
        sudden: Above 0 where movement explains no such change, and nothing near was like it lately.
        revealed: The share of the picture that has only just come into view.
        is_cut: Whether the picture has so little to do with the last that nothing can be carried.
    """

    def __init__(self, camera: Camera, changed: Image, greys: tuple[Image, Image]) -> None:
        self._camera, self._greys = camera, greys
        self.changed, self.sudden = changed, np.zeros_like(changed)
        self.is_still, self.is_cut = not cv2.countNonZero(changed), False
        self.revealed = 0.0
        self.flow: Map = np.zeros((*changed.shape, 2), np.float32)
        """In cells: how far away each lay in the last frame."""

    def carry_map(self, values: Map) -> Map:
        """A map of the last frame, at half the working size, as it would lie in this one."""
        if self.is_still:
            return values
        # What comes into view is taken to be ordinary. Repeating the edge would drag a peak there.
        moved = np.full_like(values, cv2.mean(values)[0])
        move_onto(moved, values, self._offsets, self._camera.spherical)
        return moved

    def carry_boxes(self, boxes: Points, windows: Points) -> Points:
        """Each box moves as its window does, or is left out if that cannot be found again.

        Both are rows that begin with x, y, width and height in working pixels.
        """
        layout = self._camera.map_shape, self._camera.spherical
        return follow_windows(*self._greys, self.flow, boxes, windows[:, :4].copy(), *layout)

    @cached_property
    def _offsets(self) -> Map:
        height, width = cells(self._camera.map_shape, 2)
        scale = width / self.flow.shape[1], height / len(self.flow), 0, 0
        return np.asarray(cv2.resize(cv2.multiply(self.flow, scale), (width, height)))  # type: ignore[call-overload]


class Glancer:
    """Gives a `Glance` for each frame of one stream."""

    def __init__(self, camera: Camera) -> None:
        self._grid = grid = grid_of(camera)
        visible = camera.visible(grid)
        self._visible = None if visible is None else (visible > 0).astype(np.uint8)
        self._settled: Image = np.zeros(0, np.uint8)
        """Each pixel as it was when it last changed, so that a slow change adds up."""
        self._greys: tuple[Image, Image] = self._settled, self._settled
        self._calm = np.zeros(grid, np.float32)
        # No warm-up frame has moved, or has a box to follow.
        blank, none = np.zeros((8, 8), np.uint8), np.zeros((0, 4))
        _explain(blank, blank, 0j)
        follow_windows(blank, blank, np.zeros((1, 1, 2), np.float32), none, none, (1, 1), False)

    def __call__(self, camera: Camera, image: Image, interval: float | None) -> Glance:
        """For an image as `camera.fit` gives it. With no `interval`, nothing has happened yet."""
        thumbnail, (rows, columns) = camera.thumbnail(image), self._grid
        colours = resized(thumbnail, (2 * rows, 2 * columns)).reshape(2 * rows, -1)
        grey = np.asarray(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY), np.uint8)
        if interval is None:
            self._settled, self._calm[:] = colours.copy(), _RECENT_SECONDS
            self._greys = grey, resized(grey, self._grid)
        self._calm += interval or 0
        glance = Glance(camera, self._changes(colours), (self._greys[0], grey))
        if not glance.is_still:
            coarse, before = resized(grey, self._grid), self._greys[1]
            unexplained = self._follow(glance, coarse, before)
            across, down = cv2.mean(glance.flow)[:2]
            glance.revealed = 0 if camera.spherical else abs(across) / columns + abs(down) / rows
            glance.is_cut |= glance.revealed > _LEAP
            glance.flow *= cv2.dilate(glance.changed, _NEARBY)[..., None]  # Elsewhere it is noise.
            unexplained &= glance.changed.view(bool)
            sudden = unexplained & (cv2.erode(self._calm, _NEARBY) >= _RECENT_SECONDS)
            glance.sudden, self._calm[unexplained] = sudden.view(np.uint8), 0
            self._greys = grey, coarse
        return glance

    def _changes(self, colours: Image) -> Image:
        difference = cv2.absdiff(colours, self._settled)
        least = min(max(_NOISE_PEAKS * cv2.mean(difference)[0], _LEAST_CHANGE), _MOST_NOISE)
        changed = cv2.threshold(difference, least, 255, cv2.THRESH_BINARY)[1]
        cv2.copyTo(colours, changed, self._settled)
        shares = resized(np.asarray(changed, np.uint8).reshape(len(changed), -1, 3), self._grid)
        # One colour of one pixel alone is noise.
        found = (cv2.transform(shares, np.ones((1, 3))) > 64).view(np.uint8)
        return np.asarray(found if self._visible is None else found & self._visible)

    def _follow(self, glance: Glance, now: Image, before: Image) -> NDArray[np.bool_]:
        """Finds the glance's flow, and returns the cells that it does not account for."""
        glance.flow, expected = _explain(now, before, 0j)
        unexplained: NDArray[np.bool_] = cv2.absdiff(now, expected) > _UNEXPLAINED
        if np.count_nonzero(unexplained) <= _LOST * unexplained.size:
            return unexplained
        if abs(shift := _shift(now, before)) > _WITHIN_REACH:
            glance.flow, expected = _explain(now, before, shift)
        likeness = cv2.matchTemplate(now, expected, cv2.TM_CCOEFF_NORMED).item()
        glance.is_cut = likeness < _LEAST_LIKENESS
        return cv2.absdiff(now, expected) > _UNEXPLAINED


def _explain(now: Image, before: Image, guess: complex) -> tuple[Map, Image]:
    """The flow, and the last picture moved along it."""
    # What has only just come into view is left as it is, and so is no surprise.
    flow, expected = coarse_flow(now, before, guess), now.astype(np.float32)
    move_onto(expected, before.astype(np.float32), flow, False)
    return flow, np.asarray(cv2.convertScaleAbs(expected), np.uint8)


def _shift(now: Image, before: Image) -> complex:
    """The flow as one shift. A head turns further in a frame than gradients reach."""
    now, before = (resized(each, (len(each) // 2, each.shape[1] // 2)) for each in (now, before))
    top, left = len(now) // 5, now.shape[1] // 4
    x, y = cv2.minMaxLoc(cv2.matchTemplate(before, now[top:-top, left:-left], cv2.TM_SQDIFF))[2]
    return 2 * complex(x - left, y - top)
