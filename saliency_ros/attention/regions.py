"""Turns peaks and face boxes into the things that a frame reports."""

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention.peaks import find_peaks
from saliency_ros.config import PATHWAYS, Pathway, RegionSettings
from saliency_ros.geometry.camera import CameraModel
from saliency_ros.pathways.faces.boxes import HITS_PER_PROBABILITY, Detections
from saliency_ros.result import Box, Face, Region


def describe_faces(
    found: Detections, working: tuple[int, ...], shape: tuple[int, ...], camera: CameraModel
) -> tuple[Face, ...]:
    """Faces found at the `working` size, as seen in an input of `shape`."""
    scale_x, scale_y = shape[1] / working[1], shape[0] / working[0]
    boxes, scores = [], []
    for x, y, width, height, confidence, _ in found.tolist():
        box = _box(x * scale_x, y * scale_y, (x + width) * scale_x, (y + height) * scale_y, shape)
        boxes.append(box)
        scores.append(min(confidence / HITS_PER_PROBABILITY, 1.0))
    if not boxes:
        return ()
    centres = [(x + width / 2, y + height / 2) for x, y, width, height in boxes]
    rays = camera.rays(np.array(centres)).tolist()
    return tuple(
        Face(id=index + 1, box=boxes[index], point=centres[index], score=score, direction=(*ray,))
        for index, (score, ray) in enumerate(zip(scores, rays, strict=True))
    )


def describe_regions(
    coarse: NDArray[np.float32],
    faces: tuple[Face, ...],
    shape: tuple[int, ...],
    camera: CameraModel,
    settings: RegionSettings,
) -> tuple[Region, ...]:
    """The ranked peaks of `coarse`: the three cues and their sum, smoothed, on any grid.

    A peak on a face is that face: it has the face's id, box and direction.
    """
    peaks = find_peaks(coarse[3], settings.max_count + len(faces), settings.min_contrast)
    if not len(peaks):
        return ()
    peaks[:, [0, 3, 5]] *= shape[1] / coarse.shape[2]
    peaks[:, [1, 4, 6]] *= shape[0] / coarse.shape[1]
    rays = camera.rays(peaks[:, :2]).tolist()
    regions: dict[int, Region] = {}
    next_id = len(faces) + 1
    for (x, y, score, left, top, right, bottom), ray in zip(peaks.tolist(), rays, strict=True):
        cell = int(y * coarse.shape[1] / shape[0]), int(x * coarse.shape[2] / shape[1])
        cues = coarse[:3, cell[0], cell[1]].tolist()
        face = next((face for face in faces if _contains(face.box, x, y)), None)
        if face is None:
            cue: Pathway = PATHWAYS[0] if cues[0] >= cues[1] else PATHWAYS[1]
            box = _box(left, top, right, bottom, shape)
            regions[next_id] = Region(
                id=next_id, box=box, point=(x, y), score=score, direction=(*ray,), cue=cue
            )
            next_id += 1
        elif face.id not in regions:
            regions[face.id] = Region(**vars(face) | {"score": score}, cue="face")
        if len(regions) == settings.max_count:
            break
    return tuple(regions.values())


def _box(left: float, top: float, right: float, bottom: float, shape: tuple[int, ...]) -> Box:
    """Whole pixels inside the image, at least one of them."""
    height, width = shape[:2]
    x, y = min(max(round(left), 0), width - 1), min(max(round(top), 0), height - 1)
    return x, y, max(min(round(right), width) - x, 1), max(min(round(bottom), height) - y, 1)


def _contains(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]
