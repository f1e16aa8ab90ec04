"""Turns a sphere's peaks and faces into the things that a frame reports."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention.peaks import find_peaks
from saliency_ros.attention.regions import Peak
from saliency_ros.config import RegionSettings
from saliency_ros.geometry.camera import Points
from saliency_ros.geometry.panoramic import PanoramicCamera
from saliency_ros.geometry.sphere import Equirectangular, facing, latitudes, pixel_centres
from saliency_ros.panorama.faces import SphereFace
from saliency_ros.pathways.faces.boxes import HITS_PER_PROBABILITY
from saliency_ros.result import Box, Face

_OUTLINE = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]) / 2
_SUMMIT = 0.75
"""A peak's direction is the mean of the cells above this share of its height."""

_NEAR = math.cos(math.radians(10))


class SphereDescriber:
    """Describes things found in the level frame as the camera sees them. `grid` is the peaks'."""

    def __init__(self, camera: PanoramicCamera, grid: tuple[int, ...]) -> None:
        self._camera, self._grid = camera, Equirectangular(grid)
        self._rays = self._grid.rays(pixel_centres(grid))
        self._areas = np.cos(latitudes(grid[0]))

    def faces(self, found: list[SphereFace]) -> tuple[Face, ...]:
        """The faces, numbered from 1."""
        faces = []
        for index, face in enumerate(found, start=1):
            corners = np.column_stack(
                [2 * np.tan(face.size / 2) * _OUTLINE, np.ones(len(_OUTLINE))]
            )
            box, point, direction = self._place(face.direction, corners @ facing(face.direction).T)
            score = min(face.confidence / HITS_PER_PROBABILITY, 1.0)
            faces.append(Face(id=index, box=box, point=point, score=score, direction=direction))
        return tuple(faces)

    def peaks(
        self, coarse: NDArray[np.float32], faces: list[SphereFace], settings: RegionSettings
    ) -> Iterator[Peak]:
        """The peaks of the three cues and their sum, highest first."""
        fused, width = coarse[3], coarse.shape[2]
        # Cut the sphere open where it is dullest, so that no peak is split.
        cut = int(fused.max(axis=0).argmin())
        most = settings.candidates + settings.max_count + len(faces)
        earlier: list[Points] = []
        for x, y, score, *extent in find_peaks(
            np.roll(fused, -cut, 1), most, settings.min_contrast
        ):
            rough = self._grid.rays(np.array([x + cut, y]))
            near = self._rays @ rough > _NEAR
            weights = (near * self._areas * (fused - _SUMMIT * score).clip(0))[..., None]
            direction = (weights * self._rays).sum(axis=(0, 1)) + 1e-9 * rough
            direction /= np.linalg.norm(direction)
            if any(direction @ other > _NEAR for other in earlier):
                continue  # A pole's whole row is one place.
            earlier.append(direction)
            low, high = np.reshape(extent, (2, 2))
            outline = self._grid.rays((low + high) / 2 + (high - low) * _OUTLINE + (cut, 0))
            on_face = (
                index
                for index, face in enumerate(faces)
                if direction @ face.direction > math.cos(face.size[1] / 2 + math.tau / width)
            )
            cues = coarse[:3, int(y), int(x + cut) % width].tolist()
            yield Peak(*self._place(direction, outline), float(score), cues, next(on_face, None))

    def _place(
        self, level: Points, outline: Points
    ) -> tuple[Box, tuple[float, float], tuple[float, float, float]]:
        camera = self._camera
        direction = camera.optical(level)
        left, top, right, bottom = map(
            round, camera.lens.bounds(direction, camera.optical(outline))
        )
        box = (left % camera.shape[1], top, max(right - left, 1), max(bottom - top, 1))
        return box, (*camera.lens.pixels(direction).tolist(),), (*direction.tolist(),)
