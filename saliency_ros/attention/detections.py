"""Another detector's boxes, each placed by its own stamp and carried through the camera's turns."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saliency_ros.attention import tracks
from saliency_ros.cameras.camera import Box, Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.result import Event, Region

_LATEST_NS = 3 * 10**9
_KEPT_NS, _UNWANTED_KEPT_NS = 10**9, 5 * 10**9
"""How long a class is kept without news of it. One missed message must not show the television."""

_MOST = 32
_SALIENCE, _WANTED_SALIENCE = 0.3, 0.6
_OUTLINE = np.array([[0.5, 0.5], [0, 0], [1, 0], [1, 1], [0, 1]])
_FIRST_ID = 10**6


@dataclass(frozen=True, kw_only=True)
class Detection:
    """A box from the robot's own detector.

    Attributes:
        box: x, y, width and height in input pixels, in the picture that was taken at `stamp_ns`.
        stamp_ns: None for the frame that it comes with.
    """

    box: tuple[float, float, float, float]
    label: str
    score: float = 1.0
    stamp_ns: int | None = None


class Mark(NamedTuple):
    """A detection in the current frame. It is a `Region` with the label as its cue."""

    region: Region
    weight: float

    def holds(self, point: tuple[float, float], camera: Camera) -> bool:
        """Whether a point of the input is in its box."""
        left, top, width, height = self.region.box
        across = (point[0] - left) % camera.shape[1] if camera.spherical else point[0] - left
        return 0 <= across <= width and 0 <= point[1] - top <= height


class _Class(NamedTuple):
    """The newest detections of one label: scores, and `_OUTLINE`'s rays in the first frame."""

    heard_ns: int
    scores: list[float]
    rays: Points


class Detections:
    """The memory of one stream's detections, and of how its camera has lately turned."""

    def __init__(self) -> None:
        self._turns: deque[tuple[int, Points]] = deque(maxlen=1024)
        self._classes: dict[str, _Class] = {}

    def advance(self, stamp_ns: int, move: Points) -> None:
        """Notes the next frame. `move` is from the last one's coordinates to its own."""
        turns = self._turns
        turns.append((stamp_ns, move[:3, :3] @ turns[-1][1] if turns else np.eye(3)))
        while turns[0][0] < stamp_ns - _LATEST_NS:
            turns.popleft()

    def take(
        self, detections: Iterable[Detection], camera: Camera, interest: Mapping[str, float]
    ) -> list[Event]:
        """Each label's newest detections replace its older ones. Returns a refusal, if any."""
        now_ns, refusals = self._turns[-1][0], []
        newest: dict[str, tuple[int, list[Detection]]] = {}
        for each in detections:
            stamp_ns = now_ns if each.stamp_ns is None else each.stamp_ns
            if fault := _fault(each, now_ns - stamp_ns):
                refusals.append(Event(kind="refused", cue=each.label, reason=f"detection: {fault}"))
            elif stamp_ns >= self._turns[0][0]:
                if stamp_ns > newest.get(each.label, (stamp_ns - 1,))[0]:
                    newest[each.label] = stamp_ns, []
                if stamp_ns == newest[each.label][0]:
                    newest[each.label][1].append(each)
        for label in sorted(newest, key=lambda label: label not in interest)[:_MOST]:
            stamp_ns, found = newest[label]
            found = sorted(found, key=lambda each: -each.score)[:_MOST]
            boxes = np.array([each.box for each in found], float)[:, None]
            rays = camera.lens.rays((boxes[..., :2] + _OUTLINE * boxes[..., 2:]).reshape(-1, 2))
            scores = [min(max(each.score, 0.0), 1.0) for each in found]
            self._classes[label] = _Class(now_ns, scores, rays @ self._turn_at(stamp_ns))
        return refusals[:1]

    def marks(self, camera: Camera, interest: Mapping[str, float]) -> list[Mark]:
        """Those in view: the unwanted, then the most wanted."""
        now_ns, turn = self._turns[-1]
        marks: list[Mark] = []
        for label, (heard_ns, scores, rays) in list(self._classes.items()):
            weight = interest.get(label, 1.0)
            if not 0 <= now_ns - heard_ns <= (_KEPT_NS if weight else _UNWANTED_KEPT_NS):
                del self._classes[label]
                continue
            rays = rays @ turn.T
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
            points = camera.lens.pixels(rays).reshape(-1, len(_OUTLINE), 2)
            for score, ray, outline in zip(scores, rays[:: len(_OUTLINE)], points, strict=True):
                # A screen hides what is on it even when its middle is out of view.
                if tracks.margin(ray, camera.bearings) > (0 if weight else -0.5):
                    region = Region(
                        id=_FIRST_ID + len(marks),
                        box=_box(outline, camera),
                        point=(*outline[0].tolist(),),
                        score=(_WANTED_SALIENCE if weight > 1 else _SALIENCE) * score,
                        direction=(*ray.tolist(),),
                        cue=label,
                    )
                    marks.append(Mark(region, weight))
        return sorted(marks, key=lambda mark: -(mark.weight or math.inf))[:_MOST]

    def _turn_at(self, stamp_ns: int) -> Points:
        later_ns, later = self._turns[-1]
        for earlier_ns, earlier in reversed(self._turns):
            if earlier_ns <= stamp_ns:
                share = min((stamp_ns - earlier_ns) / max(later_ns - earlier_ns, 1), 1)
                return earlier + share * (later - earlier)
            later_ns, later = earlier_ns, earlier
        return later


def _fault(detection: Detection, age_ns: int) -> str:
    box = detection.box
    if len(box) != 4 or not all(abs(x) < 1e6 for x in box) or min(box[2:]) <= 0:
        return f"{box!r:.80} is not a box"
    if not math.isfinite(detection.score):
        return f"its score is {detection.score}"
    return f"its stamp is {age_ns / 1e9:.1f} s old" if abs(age_ns) > _LATEST_NS else ""


def _box(outline: Points, camera: Camera) -> Box:
    (height, width), corners = camera.shape, np.nan_to_num(outline[1:])
    if camera.spherical:
        corners[:, 0] = (
            (corners[:, 0] - outline[0, 0] + width / 2) % width + outline[0, 0] - width / 2
        )
    low, high = (
        (-width, 0) if camera.spherical else (0, 0),
        (width * (1 + camera.spherical), height),
    )
    left, top = np.clip(corners.min(0), low, np.subtract(high, 1)).round().astype(int).tolist()
    right, bottom = np.clip(corners.max(0), low, high).round().astype(int).tolist()
    return left % width, top, max(right - left, 1), max(bottom - top, 1)
