"""People from one frame to the next, and from a panorama's views to its sphere."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import Equirectangular, in_box_sides
from saliency_ros.compute.kernel import Array
from saliency_ros.frame import Frame
from saliency_ros.pathways.carried import EXTRA_COLUMNS, ZoneBoxes
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    HEIGHT,
    HITS_PER_PROBABILITY,
    MARKS,
    Detections,
)
from saliency_ros.pathways.finds import BENEFIT_OF_THE_DOUBT, PERSON, Finds
from saliency_ros.pathways.heads import centres, upper_bodies
from saliency_ros.pathways.pathway import Finding, Stage
from saliency_ros.pathways.static.views import ViewSet

_TRUSTED_SECONDS = 2.0
"""How long a person is believed in without a score that would do for a new one."""

_DOUBTFUL_REACH, _SURE_REACH = 0.7, 1.5
"""How far a box may have moved or grown since the last frame, in the larger one's sides."""

_EDGES = np.array([[-0.5, 0], [0.5, 0], [0, -0.5], [0, 0.5]])
_AT_THE_RIM = 0.02


class SteadyPeople:
    """A `Follower` that keeps the sure people, and a doubtful one where someone just was."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._last: Detections = np.zeros((0, MARKS + 2))
        self._doubted: Points = np.zeros(0)

    def __call__(self, finding: Finding, frame: Frame, turn: Points) -> Detections:
        """See `Follower`."""
        people = finding.tables["people"]
        least = HITS_PER_PROBABILITY * frame.config.people.min_score
        doubted = np.where(people[:, CONFIDENCE] >= least, 0, np.inf)
        if frame.interval is not None and doubted.any():
            last = self._last[:, None]
            offsets = self._camera.offsets(centres(people), centres(last))
            apart = np.max(np.abs(offsets) / np.maximum(last[..., 2:4], people[:, 2:4]), axis=2)
            apart += np.abs(np.log(people[:, HEIGHT] / last[..., HEIGHT])) / 2
            # The sure choose first, and from further off, so that nobody lives on as two.
            reach = np.where(doubted > 0, _DOUBTFUL_REACH, _SURE_REACH)
            doubt = _SURE_REACH + 1 - people[:, CONFIDENCE] / least  # Then the likelier.
            costs = np.where(apart < reach, apart + doubt * (doubted > 0), np.inf)
            while np.isfinite(costs).any():
                before, now = divmod(int(costs.argmin()), len(people))
                doubted[now] = min(doubted[now], self._doubted[before] + frame.interval)
                costs[before] = costs[:, now] = np.inf
        kept = doubted < _TRUSTED_SECONDS
        self._last, self._doubted = people[kept], doubted[kept]
        return self._last


class SpherePeople:
    """The people in the `finds` of upright `views`, each of whom several views may show."""

    def __init__(self, stage: Stage, finds: Array, views: ViewSet) -> None:
        least = BENEFIT_OF_THE_DOUBT * stage.config.people.min_score
        self._camera, self._views = stage.camera, views
        self.on_device = Finds(stage.device, finds, PERSON, (1, 1), least)
        self._remembered = ZoneBoxes("static", self._same, partial(upper_bodies, stage.camera))

    def __call__(self, frame: Frame) -> Detections:
        """One box for each person, centred on them, with its angles at the equator's scale."""
        tables, due = self.on_device.shortlist.tables.host, frame.duty("static").due
        views, ranks = np.nonzero(tables[..., CONFIDENCE] * due[: len(tables), None])
        return self._remembered(frame, self._on_sphere(tables[views, ranks].astype(float), views))

    def _on_sphere(self, people: Detections, views: NDArray[np.int64]) -> Detections:
        shape = self._camera.map_shape
        if not len(people):
            return np.zeros((0, people.shape[1] + len(EXTRA_COLUMNS)))
        places = np.concatenate([np.tile(_EDGES, (len(people), 1, 1)), people[:, None, MARKS:]], 1)
        places = centres(people)[:, None] + places * people[:, None, 2:4]
        cut = (np.abs(places[:, :2, 0] - 0.5) > 0.5 - _AT_THE_RIM).any(1)
        rays = np.dstack([(2 * places - 1) * self._views.half_side, np.ones(places.shape[:2])])
        rays = _unit(rays @ self._views.axes[views].transpose(0, 2, 1))
        middles = _unit(rays[:, 2] + rays[:, 3])
        sizes = np.arccos((rays[:, 0:4:2] * rays[:, 1:4:2]).sum(2).clip(-1, 1 - 1e-9))
        people[:, 2:4] = sizes * shape[1] / math.tau
        people[:, :2] = Equirectangular(shape).pixels(middles) - people[:, 2:4] / 2
        for person, head, middle, size in zip(people, rays[:, 4:], middles, sizes, strict=True):
            person[MARKS:] = in_box_sides(head, middle, size)
        return np.column_stack([people, views, views, cut])

    def _same(self, people: Detections) -> NDArray[np.bool_]:
        offsets = np.abs(self._camera.offsets(centres(people), centres(people)[:, None]))
        return np.asarray((offsets < np.maximum(people[:, 2:4], people[:, None, 2:4]) / 2).all(2))


def _unit(rays: Points) -> Points:
    return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True))
