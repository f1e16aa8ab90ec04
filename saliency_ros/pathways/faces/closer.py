"""A second look for small faces, in a few pieces of the full-size frame.

The pieces lie where the last search found a small head or a doubtful face. They make one small
picture, so the cost does not grow with the frame or the crowd.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import as_bgr, resized
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, kernel, rows
from saliency_ros.frame import Frame
from saliency_ros.pathways.carried import carry
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    FACE_FIELDS,
    HITS_PER_PROBABILITY,
    MAX_FACES,
    WIDTH,
    Shortlist,
)
from saliency_ros.pathways.faces.builtin import Builtin
from saliency_ros.pathways.faces.yunet import YuNet
from saliency_ros.pathways.finds import Sight
from saliency_ros.pathways.heads import centres, heads_of
from saliency_ros.pathways.pathway import Run, Stage, Tables

HINT_SCORE = 0.3
"""A face that scores this much in the whole frame is worth a closer look."""

_TILES, _SIDE = 4, 96
_FACES_ACROSS = 3.5
_SMALL, _LEAST_PIECE = 28, 32
"""In working pixels: the largest face that gains from it, and the smallest piece."""

_SECOND_CHANCE = 0.1
"""Added to the least score, since whatever looks a little like a face is tried again."""


class CloserLook:
    """Adds faces to those that a search of the whole frame lists in `wide`, from `HINT_SCORE` up.

    Args:
        detector: Makes one for a picture on the device and a least score.
        sight: Where the people are, if they are looked for.
    """

    def __init__(
        self,
        stage: Stage,
        detector: Callable[[Array, float], YuNet | Builtin],
        wide: Shortlist,
        sight: Sight | None,
    ) -> None:
        self._stage, self._wide, self._sight = stage, wide, sight
        device, min_score = stage.device, stage.config.faces.min_score
        self._least = f32(HITS_PER_PROBABILITY * min_score)
        self._tiles = device.mirror((_TILES * _SIDE, _SIDE, 3), np.uint8)
        self._pieces = device.mirror((_TILES * 3,))
        """Each tile's scale, left and top in working pixels. One not in use has no scale."""
        self._close = detector(self._tiles.device, min_score + _SECOND_CHANCE * (min_score < 0.85))
        self._faces = Shortlist(device, (1, FACE_FIELDS, 2 * MAX_FACES))
        self._turn, self._held = 0, np.zeros((0, FACE_FIELDS))

    def added_to(self, run: Run) -> Run:
        """The pathway's whole run, from the one that fills `wide`."""
        device, search = self._stage.device, [*run.work.values()]
        look = partial(device.only_if, self._pieces, 0, self._look)
        if self._stage.paced:  # The last run may be long ago, so the look follows the search.
            self._afterwards = device.task([self._wide.tables.upload], [look], [self._merge])
            self._beat = run.beat or "face"
            return replace(run, report=self._look_afterwards)
        if self._sight and self._sight.work not in search:
            search.append(self._sight.work)
        phases = [self._stage.site.picture.upload], search, *([work] for work in run.closing)
        self._scout = device.task(*phases)
        return Run(
            run.work | {"face, closer": look},
            [*run.closing, self._merge],
            begin=self._begin,
            report=lambda _: {"faces": self._faces.found()},
            boxes=self._faces.tables.device[0],
        )

    def _look_afterwards(self, frame: Frame) -> Tables:
        self._held = carry(frame, self._held)
        if (duty := frame.duty(self._beat)).runs:
            if duty.is_late:
                self._wide.replace(carry(frame, self._wide.found()))
            self._cut_pieces(frame)
            self._afterwards.run()
            self._held = self._faces.found()
        return {"faces": self._held}

    def _begin(self, frame: Frame) -> None:
        if frame.interval is None:  # With no last frame to go by, this one is searched twice.
            self._stage.site.picture.load(frame.camera.fit(frame.image))
            self._scout.run()
        self._held = self._faces.found()
        self._cut_pieces(frame)

    def _cut_pieces(self, frame: Frame) -> None:
        camera, pieces = frame.camera, self._pieces.host.reshape(_TILES, 3)
        places = self._places(restart=frame.interval is None)
        pieces[:] = 0
        if not places:
            return
        image, tiles = camera.stand_up(frame.image), self._tiles.host.reshape(_TILES, _SIDE, -1, 3)
        scale, tiles[:] = max(image.shape[:2]) / max(camera.map_shape), 0
        for place, piece, tile in zip(places, pieces, tiles, strict=False):
            side = min(max(round(scale * _piece_side(place)), 1), *image.shape[:2])
            corner = np.rint(scale * centres(place) - side / 2).astype(int)
            left, top = corner.clip(0, np.subtract(image.shape[1::-1], side))
            tile[:] = as_bgr(resized(image[top : top + side, left : left + side], (_SIDE, _SIDE)))
            piece[:] = np.array([side / _SIDE, left, top]) / scale

    def _places(self, restart: bool) -> list[Points]:
        """Faces that need a closer look keep their tiles, and the rest take turns."""
        wide, stage = self._wide.found(), self._stage
        # A face that only just counted may not count in this frame.
        least = self._least + (0 if restart else HITS_PER_PROBABILITY * _SECOND_CHANCE)
        sure, hints = wide[wide[:, CONFIDENCE] >= least], wide[:, :4]
        if self._sight and len(people := self._sight.people.found()):
            hints = np.concatenate([hints, heads_of(people, stage.camera)])
        held = self._held[: 0 if restart else None, :4]
        held, hints = (_apart(boxes[boxes[:, WIDTH] < _SMALL], sure) for boxes in (held, hints))
        places, hints = list(held[:_TILES]), _apart(hints, held)
        self._turn = 0 if restart else self._turn + _TILES - len(places)
        hints = np.roll(hints, -self._turn, axis=0)
        while len(hints) and len(places) < _TILES:
            places.append(hints[0])
            hints = _apart(hints[1:], hints[:1])
        return places

    def _look(self) -> None:
        self._tiles.upload()
        self._close.on_device()

    def _merge(self) -> None:
        self._pieces.upload()
        wide, close = (each.tables.device[0] for each in (self._wide, self._close.shortlist))
        boxes, pieces = self._faces.candidates[0], self._pieces.device
        self._stage.device.run(_join, boxes, wide, close, pieces, self._least)
        self._faces.choose()


def _piece_side(face: Points) -> float:
    return float(max(_FACES_ACROSS * face[WIDTH], _LEAST_PIECE))


def _apart(boxes: Points, others: Points) -> Points:
    """The boxes whose centres lie in none of the others."""
    offsets = np.abs(centres(boxes)[:, None] - centres(others))
    return np.asarray(boxes[~np.any(np.all(offsets < 0.7 * others[:, 2:4], axis=2), axis=1)])


@kernel
def _join(boxes: Array, wide: Array, close: Array, pieces: Array, least: Scalar) -> None:
    """The sure faces of the whole frame, then those that lie whole in a tile, in working pixels."""
    for _ in rows(1):
        for i in columns(len(wide)):
            j, side = len(wide) + i, f32(_SIDE)
            for field in range(len(boxes)):
                boxes[field, i], boxes[field, j] = wide[i, field], close[i, field]
            if wide[i, CONFIDENCE] < least:
                boxes[CONFIDENCE, i] = 0
            x, y, width, height = close[i, 0], close[i, 1], close[i, 2], close[i, 3]
            tile = min(max(int(y / side), 0), _TILES - 1)
            scale, y = pieces[3 * tile], y - f32(tile) * side
            if scale == 0 or min(x, y) < 1 or max(x + width, y + height) > side - f32(1):
                boxes[CONFIDENCE, j] = 0
            boxes[0, j] = pieces[3 * tile + 1] + scale * x
            boxes[1, j] = pieces[3 * tile + 2] + scale * y
            boxes[2, j], boxes[3, j] = scale * width, scale * height
