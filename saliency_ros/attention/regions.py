"""Turns the fused map's peaks and the pathways' boxes into the things that a frame reports."""

from itertools import count

import numpy as np

from saliency_ros.attention.bodies import Body, find_bodies
from saliency_ros.attention.demeanour import signs_of
from saliency_ros.cameras.camera import Camera
from saliency_ros.frame import Frame
from saliency_ros.fusion.fuser import Fused
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    FACE_FIELDS,
    HITS_PER_PROBABILITY,
    MARKS,
    Detections,
)
from saliency_ros.pathways.heads import heads_of
from saliency_ros.result import Face, Region

_PEAKS_ON_FIXED_THINGS = 12
_NONE = np.zeros((0, FACE_FIELDS))

Sightings = tuple[tuple[Face, ...], tuple[Region, ...], tuple[Body, ...], dict[int, list[float]]]


def find_regions(frame: Frame, fused: Fused) -> Sightings:
    """The first fields of an `Observation`.

    A peak on a box is that box, and on a face it has its id too. A peak anywhere on someone whose
    face is not seen is that person, at their head.
    """
    camera, settings = frame.camera, frame.config.regions
    found = fused.boxes.get("face", _NONE)
    boxed = [("face", spot) for spot in camera.spots(found)]
    scores = np.minimum(found[:, CONFIDENCE] / HITS_PER_PROBABILITY, 1).tolist()
    faces = tuple(
        Face(id=n, box=at.box, point=at.point, score=score, direction=at.direction, landmarks=marks)
        for n, (_, at), score, marks in zip(count(1), boxed, scores, _landmarks(camera, found))
    )
    for name, boxes in fused.boxes.items():
        if name not in ("face", "static"):
            boxed += [(name, spot) for spot in camera.spots(boxes)]
    heads = heads_of(people := fused.boxes.get("static", _NONE), camera)
    bodies = find_bodies(camera, people, heads, found, len(boxed) + 1)
    signs = signs_of(fused, found, heads, [body.id for body in bodies])
    faceless = sorted((b for b in bodies if b.id > len(faces)), key=lambda body: body.place[3])
    regions: dict[int, Region] = {}
    ids = count(len(boxed) + len(bodies) + 1)
    spare = len(boxed) + 2 * len(faceless) + _PEAKS_ON_FIXED_THINGS * bool(len(fused.ignored))
    for spot, score, cell in camera.peaks(fused.coarse[-1], settings, spare, fused.droop):
        middle = 8 * cell[1] + 4, 8 * cell[0] + 4
        if fused.ignores(*middle):
            continue
        shares = dict(zip(fused.names, fused.coarse[:-1, cell[0], cell[1]].tolist(), strict=True))
        cue = max((name for name in shares if name != "face"), key=shares.__getitem__)
        on = next((i for i, (_, thing) in enumerate(boxed) if camera.covers(thing, spot)), None)
        number, place = (next(ids), spot) if on is None else (on + 1, boxed[on][1])
        if on is not None and shares[boxed[on][0]] > 0:
            cue = boxed[on][0]
        box, point, direction, _ = place
        body = next((each for each in faceless if each.holds(camera, np.array(middle))), None)
        if body and on is None and frame.config.weights.face:
            number, box, cue, (_, point, direction, _) = body.id, body.box, "person", body.head
        region = Region(id=number, box=box, point=point, score=score, direction=direction, cue=cue)
        regions.setdefault(number, region)
        if len(regions) == settings.candidates:
            break
    return faces, tuple(regions.values()), tuple(bodies), signs


def _landmarks(camera: Camera, faces: Detections) -> list[tuple[tuple[float, float], ...]]:
    if not faces[:, MARKS:].any():
        return [()] * len(faces)
    marks = camera.in_input(camera.marks(faces, faces[:, MARKS:].reshape(-1, 5, 2)).reshape(-1, 2))
    return [tuple((x, y) for x, y in each) for each in marks.reshape(-1, 5, 2).tolist()]
