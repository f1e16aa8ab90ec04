"""What one frame tells of each person: whether they face the camera, speak and change."""

from saliency_ros.cameras.lens import Points
from saliency_ros.fusion.fuser import Fused
from saliency_ros.fusion.rules import DYNAMIC
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.signs import CHANGED, SLID, signs_at

_LEAST_EYE_SPAN, _NOSE_ASIDE = 0.3, 0.3
"""In the face's widths, and in that span: a head that is turned by about 30°."""

_STIRRING = 0.1
"""A speed against the background, in working pixels per 1/30 s."""


def signs_of(
    fused: Fused, faces: Detections, heads: Points, ids: list[int]
) -> dict[int, list[float]]:
    """`Observation.signs`. The faces have the ids from 1, and the bodies' `heads` have `ids`."""
    signs = {n: [0.0, *row] for n, row in zip(ids, _signs(fused, heads, "static"), strict=True)}
    of_faces = zip(_facing(faces), _signs(fused, faces, "face"), strict=True)
    for number, (facing, row) in enumerate(of_faces, 1):
        colours = signs.get(number, [0.0, *row])[3:]  # A body's are steadier as the head turns.
        signs[number] = [facing, *row[:2], *colours]
    return signs


def _signs(fused: Fused, boxes: Points, pathway: str) -> list[list[float]]:
    """What has slid is alive if the dynamic pathway says that the camera is not the cause."""
    rows, speeds = signs_at(boxes, fused.signs.get(pathway)), fused.maps[DYNAMIC]
    for row, (left, top, width, height) in zip(rows, boxes[:, :4].tolist(), strict=True):
        x, y = int(left / 2 + width / 4), min(max(int(top / 2 + height / 4), 0), len(speeds) - 1)
        if row[1] == SLID and speeds[y, x % speeds.shape[1]] > _STIRRING:
            row[1] = CHANGED
    return rows


def _facing(faces: Detections) -> list[float]:
    """1 where the nose lies between the eyes. Without landmarks, 1 for all but a profile."""
    facing = []
    for _, _, width, height, _, profile, *marks in faces.tolist():
        right, left, nose = (complex(width * marks[i], height * marks[i + 1]) for i in (0, 2, 4))
        if not any(marks):
            facing.append(1 - profile)
        elif abs(left - right) < _LEAST_EYE_SPAN * width:
            facing.append(0.0)
        else:
            facing.append(float(abs(((nose - right) / (left - right)).real - 0.5) < _NOSE_ASIDE))
    return facing
