"""Faces on the sphere, searched for in sectors that take turns.

A sector is a picture of one or four upright stereographic tiles. That projection keeps a face's
shape wherever in the tile it falls.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import Equirectangular, in_box_sides, pixel_centres, rotation
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Device, Mirror
from saliency_ros.frame import Frame
from saliency_ros.pathways.carried import EXTRA_COLUMNS, ZoneBoxes
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    FACE_FIELDS,
    HITS_PER_PROBABILITY,
    MARKS,
    Detections,
    Detector,
)
from saliency_ros.pathways.heads import centres

_PICTURE = (704, 768)
_FOCUS, _POLAR_FOCUS = 385, 365
"""Pixels to a radian: 1.2 times a 1920×960 panorama's, which YuNet needs for a face of 16."""

_WIDTHS, _SCORE_OFFSETS = (24, 44), (-0.1, 0.12)
"""What is added to the least score, by a face's width. It is unsure of every small face, and
a whole sphere of floor and ceiling gives it many chances to imagine a large one."""

_SAME_FACE = 0.6
"""Two tiles show one face if they put it within so many of its widths."""


@dataclass(frozen=True, eq=False)
class _Tile:
    axes: Points
    focus: float
    corner: tuple[int, int]
    size: tuple[int, int]

    def rays(self, pixels: Points) -> Points:
        plane = (pixels - self.corner - np.divide(self.size, 2)) / (2 * self.focus)
        square = (plane * plane).sum(axis=-1, keepdims=True)
        return np.asarray(np.concatenate([2 * plane, 1 - square], -1) / (1 + square) @ self.axes.T)

    def clearance(self, low: Points, high: Points) -> float:
        """How far inside the tile a box lies, in pixels."""
        return float(min(*(low - self.corner), *(np.add(self.corner, self.size) - high)))


def _sectors() -> list[list[_Tile]]:
    height, width = _PICTURE
    around = [[_Tile(rotation(yaw), _FOCUS, (0, 0), (width, height))] for yaw in (0, 180, 90, 270)]
    polar = [rotation(yaw, pitch) for pitch in (65.5, -65.5) for yaw in range(0, 360, 60)]
    size = (width // 2, height // 2)
    tiles = [
        _Tile(axes, _POLAR_FOCUS, (index % 2 * size[0], index // 2 % 2 * size[1]), size)
        for index, axes in enumerate(polar)
    ]
    return around + [tiles[first : first + 4] for first in range(0, len(tiles), 4)]


_SECTORS = _sectors()


def sector_zones(grid: tuple[int, int]) -> NDArray[np.float32]:
    """For each sector, 1 in the cells of a level equirectangular grid that it shows."""
    zones, cells = np.zeros((len(_SECTORS), *grid), np.float32), Equirectangular(grid)
    for zone, tiles in zip(zones, _SECTORS, strict=True):
        x, y = cells.pixels(_rays(tiles, step=4).reshape(-1, 3)).astype(int).T
        zone[y.clip(0, grid[0] - 1), x % grid[1]] = 1
    return zones


class SectorSearch:
    """Searches the sectors that are due, and remembers the others' faces."""

    def __init__(
        self,
        device: Device,
        detector: Callable[[Mirror, float], Detector],
        min_score: float,
        source: SphericalPicture,
        camera: Camera,
    ) -> None:
        self._picture = device.mirror((*_PICTURE, 3), np.uint8)
        self._detector = detector(self._picture, _SCORE_OFFSETS[0])
        self._min_score = min_score
        self._gather = source.gather(map(_rays, _SECTORS), len(_SECTORS), _FOCUS)
        self._searches = [device.task([partial(self._search, i)]) for i in range(len(_SECTORS))]
        self._shape, self._remembered = camera.map_shape, ZoneBoxes("face", self._same)

    def __call__(self, frame: Frame) -> Detections:
        """One box for each face, centred on it, with its angular size at the equator's scale."""
        due = np.flatnonzero(np.broadcast_to(frame.duty("face").due, len(_SECTORS))).tolist()
        found = [self._on_sphere(box, sector) for sector in due for box in self._boxes(sector)]
        return self._remembered(frame, np.reshape(found, (-1, FACE_FIELDS + len(EXTRA_COLUMNS))))

    def _boxes(self, sector: int) -> Detections:
        self._searches[sector].run()
        boxes = self._detector.detections(restart=True)
        if self._detector.on_device is None:
            return boxes
        least = self._min_score + np.interp(boxes[:, 2], _WIDTHS, _SCORE_OFFSETS)
        return np.asarray(boxes[boxes[:, CONFIDENCE] >= HITS_PER_PROBABILITY * least])

    def _search(self, sector: int) -> None:
        self._gather(self._picture.device[None], sector)
        if self._detector.on_device is None:
            self._picture.download()
        else:
            self._detector.on_device()

    def _on_sphere(self, box: Points, sector: int) -> Points:
        centre, half, tiles = box[:2] + box[2:4] / 2, box[2:4] / 2, _SECTORS[sector]
        tile = max(tiles, key=lambda each: each.clearance(centre, centre))
        rays = tile.rays(centre + half * np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]))
        angles = np.arccos(np.clip([rays[1] @ rays[2], rays[3] @ rays[4]], -1, 1))
        if (marks := box[MARKS:]).any():
            marks = in_box_sides(
                tile.rays(centre + marks.reshape(-1, 2) * box[2:4]), rays[0], angles
            )
        size = angles * self._shape[1] / math.tau
        corner = Equirectangular(self._shape).pixels(rays[0]) - size / 2
        cut = tile.clearance(centre - half, centre + half) < 2
        source = 4 * sector + tiles.index(tile)
        return np.array([*corner, *size, box[CONFIDENCE], 0, *marks.ravel(), sector, source, cut])

    def _same(self, faces: Detections) -> NDArray[np.bool_]:
        rays = Equirectangular(self._shape).rays(centres(faces))
        widths = np.maximum(faces[:, 2], faces[:, 2:3]) * math.tau / self._shape[1]
        return np.asarray(rays @ rays.T > np.cos(_SAME_FACE * widths))


def _rays(tiles: list[_Tile], step: int = 1) -> Points:
    pixels = pixel_centres(_PICTURE)[::step, ::step]
    rays = np.zeros((*pixels.shape[:2], 3))
    for tile in tiles:
        (x, y), (width, height) = np.floor_divide([tile.corner, tile.size], step)
        rays[y : y + height, x : x + width] = tile.rays(pixels[y : y + height, x : x + width])
    return rays
