"""One frame's people and peaks as the things that attention can follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention import ranging, tracks
from saliency_ros.attention.bodies import LEAST_SALIENCE, Body
from saliency_ros.cameras.camera import Camera, Spot
from saliency_ros.cameras.lens import Points
from saliency_ros.config import Config
from saliency_ros.result import Face, Person, Region

_UNMEASURED, _NO_SIGNS = [0.0] * 8, [0.0] * 9


class Observation(NamedTuple):
    """What one frame shows. Ids hold within the frame; `Odometry` explains `turn` and `pose`.

    Attributes:
        signs: For a person's id, the fields of a `tracks.SIGHTING` from `facing` on.
        ignored: As `Pathway.ignored` gives it.
    """

    faces: tuple[Face, ...]
    regions: tuple[Region, ...]
    bodies: tuple[Body, ...]
    signs: dict[int, list[float]]
    saliency: NDArray[np.float32]
    camera: Camera
    turn: Points
    pose: Points | None = None
    depth: NDArray[np.float32] | None = None
    bias: NDArray[np.float32] | None = None
    ignored: Points = np.zeros((0, 4))

    def ignores(self, region: Region) -> bool:
        """Whether an earlier region's place in the picture is now known to be off the world."""
        boxes = np.hstack([self.ignored[:, :2], self.ignored[:, 2:] - self.ignored[:, :2]])
        place = Spot(region.box, region.point, region.direction)
        return any(self.camera.covers(each, place) for each in self.camera.spots(boxes))


def people_in(seen: Observation) -> list[Person]:
    """One for each face, and then the others."""
    bodies, people = {body.id: body for body in seen.bodies}, []
    for face in seen.faces:
        whole = bodies.pop(face.id, face)
        score, point, ray = max(whole.score, face.score), face.point, face.direction
        people.append(
            Person(id=face.id, box=whole.box, point=point, score=score, direction=ray, face=face)
        )
    for number, box, (_, point, ray, _), score, _ in bodies.values():
        people.append(Person(id=number, box=box, point=point, score=score, direction=ray))
    return people


def things_in(seen: Observation, people: list[Person], config: Config) -> list[Region]:
    """Each of the `people`, whether or not they are peaks; then the other peaks."""
    peaks, things, read = {region.id: region for region in seen.regions}, [], seen.camera.read
    for each in people:
        peak, point, ray = peaks.pop(each.id, None), each.point, each.direction
        least = LEAST_SALIENCE * config.weights.face
        least *= 1.0 if seen.bias is None else read(seen.bias, point)
        score = max(peak.score if peak else read(seen.saliency, point), min(least, 1.0))
        cue, box = peak.cue if peak else "face" if each.face else "person", (each.face or each).box
        things.append(Region(id=each.id, box=box, point=point, score=score, direction=ray, cue=cue))
    return [*things, *peaks.values()]


def tabulate(
    things: list[Region], people: list[Person], seen: Observation, config: Config
) -> tracks.Table:
    """The `things`, of which the first are `people`, as sightings."""
    heads, faces = {body.id: body.head.box for body in seen.bodies}, len(seen.faces)
    numbers: list[float] = []
    for index, each in enumerate(things):
        person = index < len(people)
        box = heads[each.id] if faces <= index < len(people) else each.box
        # Below 1 the map has had the weight already, but a person's root would undo it.
        weight = min(config.weights.face, 1.0) ** 0.5 if person else 1.0
        kind, moving = tracks.PERSON if person else tracks.THING, each.cue == "dynamic"
        numbers += (*each.direction, *each.point, *box, each.score, kind, weight)
        doubtful = faces <= index < len(people) and people[index].score < config.people.min_score
        numbers += (
            index < faces,
            doubtful,
            moving,
            *_UNMEASURED,
            *seen.signs.get(each.id, _NO_SIGNS),
        )
    sightings = np.array(numbers, float).view(tracks.SIGHTING)
    boxes = np.concatenate([sightings["box"], np.reshape([p.box for p in people], (-1, 4))])
    rays = seen.camera.lens.rays(ranging.outlines(boxes))
    ranging.size_up(sightings, rays, len(people), config.gaze.face_size)
    return sightings
