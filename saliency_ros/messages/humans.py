"""Builds the topics of REP 155 (ROS4HRI) for a frame's faces and bodies."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from saliency_ros.cameras.axes import OPTICAL_TO_BODY
from saliency_ros.cameras.lens import Points
from saliency_ros.media.writers.cutouts import cut_out, in_a_square
from saliency_ros.messages.head_pose import head_pose
from saliency_ros.messages.outputs import Outputs, Topics
from saliency_ros.result import Face, Person

_IDS, _ROI = "hri_msgs/IdsList", "hri_msgs/NormalizedRegionOfInterest2D"
_FACE, _BODY = 2, 3
"""In `IdsMatch`."""
_FACE_SIDE = 128


def _faces(out: Outputs) -> dict[str, Face]:
    return {_name("f", face, out): face for face in out.result.faces}


def _bodies(out: Outputs) -> dict[str, Person]:
    seen = (each for each in out.result.people if not each.face or each.box != each.face.box)
    return {_name("b", person, out): person for person in seen}


def _name(letter: str, thing: Face | Person, out: Outputs) -> str:
    """It must start with a letter, and must not be another's when ids start from 1 again."""
    return f"{letter}{thing.id}_{out.since_ns // 10**6 % 16**7:x}"


def _matches(out: Outputs) -> list[Any]:
    match = partial(out.make, "hri_msgs/IdsMatch", id1_type=_FACE, id2_type=_BODY, confidence=1.0)
    return [
        match(id1=_name("f", person.face, out), id2=name)
        for name, person in _bodies(out).items()
        if person.face
    ]


def _face_frames(out: Outputs) -> Any:
    links = list(_links(out)) if out.header.frame_id else []
    return out.make("tf2_msgs/TFMessage", transforms=links) if links else None


def _links(out: Outputs) -> Iterator[Any]:
    to_body = OPTICAL_TO_BODY[:3, :3]
    to_header = to_body if out.config.frame_axes == "body" else np.eye(3)
    for name, face in _faces(out).items():
        ray, axes = head_pose(face, out.camera)
        place = to_header @ ray * (face.distance or out.config.gaze.distance)
        yield _link(out, out.header.frame_id, f"face_{name}", place, to_header @ axes)
        yield _link(out, f"face_{name}", f"gaze_{name}", np.zeros(3), to_body)


def _link(out: Outputs, parent: str, child: str, place: Points, axes: Points) -> Any:
    from scipy.spatial.transform import Rotation  # Slow to import.

    def made(kind: str, values: Sequence[float]) -> Any:
        return out.make(f"geometry_msgs/{kind}", **dict(zip("xyzw", values, strict=False)))

    return out.make(
        "geometry_msgs/TransformStamped",
        header=out.make("std_msgs/Header", stamp=out.header.stamp, frame_id=parent),
        child_frame_id=child,
        transform=out.make(
            "geometry_msgs/Transform",
            translation=made("Vector3", place.tolist()),
            rotation=made("Quaternion", Rotation.from_matrix(axes).as_quat().tolist()),
        ),
    )


def _roi(thing: Face | Person, out: Outputs) -> Any:
    (x, y, width, height), (rows, columns) = thing.box, out.decoded.shape[:2]
    if x + width / 2 > columns:  # Most of it lies past a panorama's seam.
        x -= columns
    edges = np.divide([x, y, x + width, y + height], [columns, rows] * 2).clip(0, 1).tolist()
    named = dict(zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True))
    return out.make(_ROI, header=out.header, c=thing.score, **named)


def _cropped(thing: Face | Person, out: Outputs) -> Any:
    if not out.has_picture:
        return None
    picture = cut_out(out.picture, out.camera, thing.box)
    return out.image(in_a_square(picture, _FACE_SIDE) if isinstance(thing, Face) else picture)


TRACKED: Topics = {
    "/humans/faces/tracked": (_IDS, lambda o: o.make(_IDS, header=o.header, ids=[*_faces(o)])),
    "/humans/bodies/tracked": (_IDS, lambda o: o.make(_IDS, header=o.header, ids=[*_bodies(o)])),
}
HUMAN_TOPICS: Topics = TRACKED | {
    "/humans/candidate_matches": ("hri_msgs/IdsMatch", _matches),
    "/tf": ("tf2_msgs/TFMessage", _face_frames),
}


def personal_topics(out: Outputs) -> Topics:
    """Those of each face and each body in this frame."""
    things = {f"faces/{name}": face for name, face in _faces(out).items()} | {
        f"bodies/{name}": person for name, person in _bodies(out).items()
    }
    parts = {"roi": (_ROI, _roi), "cropped": ("sensor_msgs/Image", _cropped)}
    return {
        f"/humans/{name}/{part}": (kind, partial(build, thing))
        for name, thing in things.items()
        for part, (kind, build) in parts.items()
    }
