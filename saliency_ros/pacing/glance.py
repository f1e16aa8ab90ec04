"""A cheap look at each frame: where it has changed, and how it has moved."""

import math
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import resized
from saliency_ros.pacing.windows import follow_windows

Image = NDArray[np.uint8]
Map = NDArray[np.float32]

_LEAST_CHANGE, _MOST_NOISE, _NOISE_PEAKS = 5.0, 16.0, 6.0
"""In levels: a change is more than so many times the mean, which is taken to be noise."""

_UNEXPLAINED, _RECENT_SECONDS = 20, 0.5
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
    """

    def __init__(self, camera: Camera, changed: Image, greys: tuple[Image, Image]) -> None:
        self._camera, self._greys = camera, greys
        self.changed, self.sudden = changed, np.zeros_like(changed)
        self.is_still = not changed.any()
        self.flow: Map = np.zeros((*changed.shape, 2), np.float32)
        """In cells: how far away each lay in the last frame."""

    def carry_map(self, values: Map) -> Map:
        """A map of the last frame, at half the working size, as it would lie in this one."""
        if self.is_still:
            return values
        border = cv2.BORDER_WRAP if self._camera.spherical else cv2.BORDER_CONSTANT
        return np.asarray(cv2.remap(values, self._sources, None, cv2.INTER_LINEAR, None, border))  # type: ignore[call-overload]

    def carry_boxes(self, boxes: Points, windows: Points) -> Points:
        """Each box moves as its window does, or is left out if that cannot be found again.

        Both are rows that begin with x, y, width and height in working pixels.
        """
        if self.is_still or not len(boxes):
            return boxes
        height, width = self._camera.map_shape
        scale = np.divide(self._greys[0].shape, (height, width))[::-1]
        places = windows[:, :4] * np.tile(scale, 2)
        moves = follow_windows(*self._greys, self.flow, places, self._camera.spherical)
        boxes = boxes.copy()
        boxes[:, :2] += moves / scale
        if self._camera.spherical:
            boxes[:, 0] = (boxes[:, 0] + boxes[:, 2] / 2) % width - boxes[:, 2] / 2
        return np.asarray(boxes[np.isfinite(moves[:, 0])])

    @cached_property
    def _sources(self) -> Map:
        height, width = (math.ceil(side / 2) for side in self._camera.map_shape)
        scale = np.divide((width, height), self.flow.shape[1::-1], dtype=np.float32)
        sources = cv2.resize(self.flow * scale, (width, height))
        return np.asarray(cv2.add(sources, _places(height, width), sources))


class Glancer:
    """Gives a `Glance` for each frame of one stream."""

    def __init__(self, camera: Camera) -> None:
        self._grid = grid = grid_of(camera)
        visible = camera.visible(grid)
        self._visible = None if visible is None else (visible > 0).astype(np.uint8)
        self._flow = flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        flow.setFinestScale(0)
        flow.setGradientDescentIterations(4)
        self._settled: Image = np.zeros(0, np.uint8)
        """Each pixel as it was when it last changed, so that a slow change adds up."""
        self._greys = self._settled, self._settled
        self._calm = np.zeros(grid, np.float32)
        blank = np.zeros((1, 1), np.uint8)  # No warm-up frame has a box to follow.
        follow_windows(blank, blank, np.zeros((1, 1, 2), np.float32), np.zeros((0, 4)), False)

    def __call__(self, camera: Camera, image: Image, interval: float | None) -> Glance:
        """For an image as `camera.fit` gives it. With no `interval`, nothing has happened yet."""
        thumbnail, (rows, columns) = camera.thumbnail(image), self._grid
        colours = resized(thumbnail, (2 * rows, 2 * columns)).reshape(2 * rows, -1)
        grey = np.asarray(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY))
        if interval is None:
            self._settled, self._calm[:] = colours.copy(), _RECENT_SECONDS
            self._greys = grey, resized(grey, self._grid)
        self._calm += interval or 0
        glance = Glance(camera, self._changes(colours), (self._greys[0], grey))
        if not glance.is_still:
            coarse, before = resized(grey, self._grid), self._greys[1]
            glance.flow = np.asarray(self._flow.calc(coarse, before, _shift(coarse, before)))
            glance.sudden = self._sudden(coarse, before, glance)
            self._greys = grey, coarse
        return glance

    def _changes(self, colours: Image) -> Image:
        difference = cv2.absdiff(colours, self._settled)
        least = min(max(_NOISE_PEAKS * cv2.mean(difference)[0], _LEAST_CHANGE), _MOST_NOISE)
        changed = cv2.threshold(difference, least, 255, cv2.THRESH_BINARY)[1]
        cv2.copyTo(colours, changed, self._settled)
        cells = resized(np.asarray(changed).reshape(len(changed), -1, 3), self._grid)
        # One colour of one pixel alone is noise.
        found = (cv2.transform(cells, np.ones((1, 3))) > 64).view(np.uint8)
        return np.asarray(found if self._visible is None else found & self._visible)

    def _sudden(self, now: Image, before: Image, glance: Glance) -> Image:
        expected = now.copy()  # What has only just come into view is no surprise.
        sources = glance.flow + _places(*self._grid)
        cv2.remap(before, sources, None, cv2.INTER_LINEAR, expected, cv2.BORDER_TRANSPARENT)  # type: ignore[call-overload]
        unexplained = (cv2.absdiff(now, expected) > _UNEXPLAINED) & (glance.changed > 0)
        sudden = unexplained & (cv2.erode(self._calm, _NEARBY) >= _RECENT_SECONDS)
        self._calm[unexplained] = 0
        return np.asarray(sudden.view(np.uint8))


def _shift(now: Image, before: Image) -> Map:
    """A first guess at the flow. A head turns further in a frame than gradients reach."""
    now, before = (resized(each, (len(each) // 2, each.shape[1] // 2)) for each in (now, before))
    (height, width), flow = now.shape, np.empty((2 * len(now), 2 * now.shape[1], 2), np.float32)
    top, left = height // 5, width // 4
    middle = now[top : height - top, left : width - left]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(before, middle, cv2.TM_SQDIFF))[2]
    flow.view(np.complex64)[...] = complex(2 * (x - left), 2 * (y - top))
    return flow


@lru_cache(maxsize=8)
def _places(height: int, width: int) -> Map:
    return np.ascontiguousarray(np.indices((height, width), np.float32)[::-1].transpose(1, 2, 0))
