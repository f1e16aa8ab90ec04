"""A 360° camera as it is mounted."""

import math
import operator
from collections.abc import Iterator
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera, Peak, Spot
from saliency_ros.cameras.fisheye import DualFisheye
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.mask import visible_sphere
from saliency_ros.cameras.resize import as_bgr, resized
from saliency_ros.cameras.sphere import (
    Equirectangular,
    facing,
    pixel_centres,
    rotation,
    sample,
)
from saliency_ros.cameras.spherical_picture import SphericalPicture, kept_shape
from saliency_ros.cameras.view_pixels import view_pixels
from saliency_ros.compute.device import Device
from saliency_ros.compute.peaks import centre_on_sphere, find_peaks
from saliency_ros.config import Config, PanoramaSettings, RegionSettings

_VIEW_SHAPE = (360, 480)
_VIEW_HALF_WIDTH = np.tan(np.radians(30))
_LAYOUT_WIDTH = 640
_OUTLINE = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]) / 2


def has_aspect(shape: tuple[int, ...], aspect: float) -> bool:
    """Whether the width is so many times the height, but for a codec's padding."""
    return math.isclose(shape[1] / shape[0], aspect, rel_tol=0.02)


def _first_eye(shape: tuple[int, ...], settings: PanoramaSettings) -> Equirectangular:
    (height, width), stereo, coverage = shape[:2], settings.stereo, settings.coverage
    if stereo == "auto" and coverage.width == 360 and not coverage.height and has_aspect(shape, 1):
        stereo = "top_bottom"
    eyes = {
        "top_bottom": (max(height // 2, 1), width),
        "side_by_side": (height, max(width // 2, 1)),
    }
    eye = eyes.get(stereo, (height, width))
    square = coverage.width * eye[0] / eye[1]
    # A pair is often squeezed into one eye's frame, so its pixels say nothing.
    full = stereo in eyes or square > 180 or has_aspect(eye, coverage.width / 180)
    degrees = coverage.width, coverage.height or (180 if full else square)
    return Equirectangular(eye, degrees, (coverage.yaw, coverage.pitch))


@cache
def _cell_rays(grid: tuple[int, ...]) -> Points:
    return Equirectangular(grid).rays(pixel_centres(grid))


class SphericalCamera(Camera):
    """Joins three frames of reference, for input images of `shape`.

    The model works in the *level* frame, in which people stand upright. The mounting turns that
    into the camera's *optical* frame, and `lens` turns that into input pixels.
    """

    spherical, thumbnail_shape = True, (320, 640)
    lens: DualFisheye | Equirectangular

    def __init__(self, config: Config, shape: tuple[int, ...]) -> None:
        self.buffers = self.shape = shape[:2]
        self._settings, height = config.panorama, 8 * round(config.working_size / 16)
        self.map_shape, self.bearings = (height, 2 * height), np.array([-4.0, 4, -4, 4, 0])
        fisheye = config.projection == "dual_fisheye"
        self.lens = (
            DualFisheye(shape, config.fisheye) if fisheye else _first_eye(shape, config.panorama)
        )
        mount = config.panorama.mount
        self.mount = rotation(mount.yaw, mount.pitch, mount.roll)

    def picture(self, device: Device) -> SphericalPicture:
        """See `Camera`."""
        return SphericalPicture(device, self)

    def fit(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """See `Camera`."""
        return as_bgr(resized(image, kept_shape(self.shape)))

    def thumbnail(self, fitted: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """See `Camera`."""
        shape, places = self._thumbnail_sources
        if places is None:
            return resized(fitted, self.thumbnail_shape)
        small = resized(fitted, shape)
        return np.asarray(
            cv2.remap(small, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        )  # type: ignore[call-overload]

    def visible(self, grid: tuple[int, int]) -> NDArray[np.float32]:
        """See `Camera`."""
        return visible_sphere(self._settings, self, grid)

    def near_a_seam(self, points: Points, reach: float) -> NDArray[np.bool_]:
        """See `Camera`."""
        near = np.abs(self.map_rays(points)[..., 2]) < reach * math.tau / self.map_shape[1]
        return np.asarray(near & isinstance(self.lens, DualFisheye))

    def map_rays(self, points: Points) -> Points:
        """See `Camera`."""
        return self.optical(Equirectangular(self.map_shape).rays(points))

    def spots(self, boxes: Points) -> list[Spot]:
        """See `Camera`. A box's sides are angles, at the equator's scale."""
        width, spots = self.map_shape[1], []
        directions = Equirectangular(self.map_shape).rays(boxes[:, :2] + boxes[:, 2:4] / 2)
        for level, size in zip(directions, boxes[:, 2:4] * math.tau / width, strict=True):
            corners = np.column_stack([2 * np.tan(size / 2) * _OUTLINE, np.ones(len(_OUTLINE))])
            reach = size[1] / 2 + 8 * math.tau / width
            spots.append(self._spot(level, corners @ facing(level).T, reach))
        return spots

    def marks(self, boxes: Points, offsets: Points) -> Points:
        """See `Camera`."""
        grid, size = Equirectangular(self.map_shape), boxes[:, 2:4] * math.tau / self.map_shape[1]
        axes = np.array(list(map(facing, grid.rays(boxes[:, :2] + boxes[:, 2:4] / 2))))
        local = np.dstack([2 * np.tan(size / 2)[:, None] * offsets, np.ones(offsets.shape[:2])])
        return grid.pixels(local @ axes.transpose(0, 2, 1))

    def in_input(self, points: Points) -> Points:
        """See `Camera`."""
        return self.lens.pixels(self.map_rays(points))

    def offsets(self, points: Points, origins: Points) -> Points:
        """See `Camera`. It goes the short way round."""
        (height, width), apart = self.map_shape, points - origins
        across = (apart[..., 0] + width / 2) % width - width / 2
        return np.stack([across * np.sin(math.pi * points[..., 1] / height), apart[..., 1]], -1)

    def peaks(
        self, heights: NDArray[np.float32], settings: RegionSettings, spare: int, droop: float
    ) -> Iterator[Peak]:
        """See `Camera`."""
        # Cut the sphere open where it is dullest, so that no peak is split.
        cut, grid = int(heights.max(axis=0).argmin()), Equirectangular(heights.shape)
        most = settings.candidates + settings.max_count + spare
        found = find_peaks(np.roll(heights, -cut, 1), most, settings.min_contrast)
        found[:, [0, 3, 5]] += cut
        directions = grid.rays(found[:, :2])
        distinct = centre_on_sphere(
            directions, found[:, 2].copy(), heights, _cell_rays(heights.shape)
        )
        low, high = found[:, None, 3:5], found[:, None, 5:7]
        outlines = grid.rays((low + high) / 2 + (high - low) * _OUTLINE)
        for index in np.flatnonzero(distinct):
            x, y, height = found[index, :3].tolist()
            cell = int(y), int(x) % heights.shape[1]
            yield Peak(self._spot(directions[index], outlines[index]), height, cell)

    def covers(self, thing: Spot, peak: Spot) -> bool:
        """See `Camera`."""
        return sum(map(operator.mul, thing.direction, peak.direction)) > math.cos(thing.reach)

    def read(self, saliency: NDArray[np.float32], point: tuple[float, float]) -> float:
        """See `Camera`."""
        level = self.mount @ self.lens.rays(np.array([point]))[0]
        x, y = Equirectangular(saliency.shape).pixels(level).astype(int)
        return float(saliency[min(y, len(saliency) - 1), min(x, saliency.shape[1] - 1)])

    def optical(self, level: Points) -> Points:
        """Level rays in the optical frame."""
        return level @ self.mount

    def pixels(self, level: Points) -> Points:
        """Where level rays fall in the input."""
        return self.lens.pixels(self.optical(level))

    def view(self, frame: NDArray[np.uint8], direction: tuple[float, ...]) -> NDArray[np.uint8]:
        """An upright, undistorted picture, 60° across, along a direction in the optical frame."""
        half_height = _VIEW_HALF_WIDTH * _VIEW_SHAPE[0] / _VIEW_SHAPE[1]
        axes, halves = facing(self.mount @ direction), (_VIEW_HALF_WIDTH, half_height)
        places = view_pixels(lambda rays: self.pixels(rays @ axes.T), _VIEW_SHAPE, halves)
        return sample(frame, places)

    def lay_over_input(self, saliency: NDArray[np.float32]) -> NDArray[np.float32]:
        """A level equirectangular map in the input's layout, at a small size."""
        shares, seen = self._layout
        return np.asarray(sample(saliency, shares * saliency.shape[::-1]) * seen)

    def _spot(self, level: Points, outline: Points, reach: float = 0.0) -> Spot:
        direction = self.optical(level)
        left, top, right, bottom = map(round, self.lens.bounds(direction, self.optical(outline)))
        box = (left % self.shape[1], top, max(right - left, 1), max(bottom - top, 1))
        return Spot(box, (*self.lens.pixels(direction).tolist(),), (*direction.tolist(),), reach)

    @cached_property
    def _thumbnail_sources(self) -> tuple[tuple[int, int], NDArray[np.float32] | None]:
        """The size to which a frame is reduced first, and each pixel's place in that.

        A whole, level panorama needs no places.
        """
        height, width = kept_shape(self.shape)
        if width * self.lens.pixels_around / self.shape[1] >= 2 * self.thumbnail_shape[1]:
            height, width = max(height // 2, 1), max(width // 2, 1)
        centres = pixel_centres(self.thumbnail_shape)
        shares = self.pixels(Equirectangular(self.thumbnail_shape).rays(centres)) / self.shape[::-1]
        is_plain = np.allclose(shares, centres / self.thumbnail_shape[::-1], atol=1e-4)
        places = (shares * (width, height) - 0.5).astype(np.float32)
        return (height, width), None if is_plain else places

    @cached_property
    def _layout(self) -> tuple[Points, NDArray[np.bool_]]:
        small = (max(_LAYOUT_WIDTH * self.shape[0] // self.shape[1], 1), _LAYOUT_WIDTH)
        pixels = pixel_centres(small) * np.divide(self.shape, small)[::-1]
        level = self.lens.rays(pixels) @ self.mount.T
        return Equirectangular((1, 1)).pixels(level), self.lens.shows(pixels)
