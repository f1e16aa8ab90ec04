"""Results made by hand, for the tests of what is built from one."""

import numpy as np
from bags import header

from saliency_ros import Config, Face, Person, Region, Result
from saliency_ros.messages.outputs import Outputs
from saliency_ros.messages.types import make
from saliency_ros.result import PathwayMaps


def placed(id_, box, size=(640, 480)):
    """The fields of a thing that a 60° camera sees."""
    x, y = box[0] + box[2] / 2, box[1] + box[3] / 2
    ray = np.array([x - size[0] / 2, y - size[1] / 2, size[0] / 2 / np.tan(np.radians(30))])
    direction = tuple((ray / np.linalg.norm(ray)).tolist())
    return {"id": id_, "box": box, "point": (x, y), "score": 0.5, "direction": direction}


def region(id_, box, cue="static", size=(640, 480)):
    return Region(**placed(id_, box, size), cue=cue)


def person(id_, box, face_box=None, **fields):
    face = face_box and Face(**placed(id_, face_box))
    return Person(**placed(id_, box), face=face, **fields)


def outputs(picture, settings=None, stamp_ns=0, since_ns=0, **found):
    faces = tuple(each.face for each in found.get("people", ()) if each.face)
    saliency = np.zeros((12, 16), np.float32)
    fields = {"faces": faces, "regions": (), "gaze": None} | found
    result = Result(stamp_ns=stamp_ns, saliency=saliency, maps=PathwayMaps({}, (), 1), **fields)
    config = Config.load(overrides=settings) if settings else Config()
    return Outputs(make, header(stamp_ns), picture, result, config, since_ns=since_ns)
