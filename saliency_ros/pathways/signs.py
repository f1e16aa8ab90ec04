"""Signs of life in a head's pixels: whether its mouth moves, and whether it changes at all.

They are measured beside the pathway that finds the head, since only it has the picture. Each head
is compared with itself a moment ago, once its own movement and the camera's are taken out.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled
from saliency_ros.frame import Frame
from saliency_ros.pathways import patches
from saliency_ros.pathways.faces.boxes import CONFIDENCE, MARKS, Detections
from saliency_ros.pathways.patches import FACE, SIDE
from saliency_ros.pathways.pathway import Stage, Tables

SIGN_COLUMNS = (
    *("x", "y", "speaking", "changing"),
    *(f"{part}_{colour}" for part in ("head", "chest") for colour in ("blue", "green", "red")),
)
"""A head's middle in working pixels; from 0 to 1; one of the four below; and mean colours."""

SPEAKING, CHANGING = 2, 3
CHANGED, NOT_YET_KNOWN, SLID, UNCHANGED = 1.0, 0.0, -0.5, -1.0
"""What has only slid across the image has moved as one plane, or else the camera has."""

_MOST = 16
"""Only so many of the largest heads are watched."""

_KEPT_SECONDS = 0.5
_LOOK_SECONDS, _REFERENCE_SECONDS, _RESIZED = 0.2, 2.0, 0.2
_LEAST_CHANGE = 0.18
"""As the shift that would do the same, in the patch's pixels or the image's if larger."""

_FULL_SPEECH = 0.03
"""How much more the mouth changes than the nose in 1/30 s, as a share of the face's brightness."""

_PLAIN_SPEECH = 0.24
"""The share of that which is as likely speech as not."""

_RESAMPLING = 0.1
"""The error of shifting a patch, as a share of its slope. Teeth and lips are steep."""

_SPEECH_LAG, _SHORTEST_STEP, _SMALLEST_SPEAKER = 0.45, 0.02, 18
_TRUST = (8.0, 8.8), (0.2, 1.0)
"""In the mouth, by the face's confidence: a doubtful face is often hair."""

_STEPS = np.array([[0, 0], [1, 0], [0, 1]]) / 50
"""Short, so as not to cross from one lens into another."""

_HEAD = np.dtype(
    [
        ("known", bool),
        ("box", float, 4),
        ("missed", float),
        ("mouth", float, 2),  # In the patch.
        ("last", np.float32, (SIDE, SIDE)),
        ("since_last", float),
        ("speaking", float),
        ("reference", np.float32, (SIDE, SIDE)),
        ("reference_axes", float, (3, 2)),
        ("since_reference", float),
        ("until_look", float),
        ("noise", float),
        ("changing", float),
    ]
)


class Watcher:
    """A `Run.afterwards` that adds the table `signs`. It keeps nothing of a head that has gone.

    Args:
        heads: Gives boxes the size of a face, with landmarks if there are any.
    """

    def __init__(self, stage: Stage, heads: Callable[[Tables], Detections]) -> None:
        self._camera, self._picture, self._heads = stage.camera, stage.picture, heads
        self._known = np.zeros(2 * _MOST, _HEAD)
        self._signs, self._waited = np.zeros((0, len(SIGN_COLUMNS))), 0.0
        self._wrap = stage.camera.map_shape[1] * stage.camera.spherical

    def __call__(self, frame: Frame, tables: Tables) -> Tables:
        """For the frame that the picture holds."""
        self._waited += frame.interval or math.inf
        if frame.glance and frame.glance.is_still and self._waited < _LOOK_SECONDS:
            return {"signs": self._signs}
        boxes, picture = self._heads(tables), self._picture
        if len(boxes) > _MOST:
            boxes = boxes[np.argsort(-boxes[:, 2], kind="stable")[:_MOST]]
        axes, mouths = np.zeros((len(boxes), 3, 2)), np.zeros((len(boxes), 2))
        if len(boxes):
            squares = np.sqrt(boxes[:, 3:1:-1] / boxes[:, 2:4])
            axes = picture.in_staged(self._camera.marks(boxes, _STEPS * squares[:, None]))
            if boxes.shape[1] > MARKS:
                mouths = (boxes[:, -4:-2] + boxes[:, -2:]) / (2 * squares)
                # Enlarging a small input gives a mouth no more detail.
                scale = max(frame.camera.shape) / max(self._camera.map_shape)
                mouths *= scale * boxes[:, 2:3] * squares[:, :1] >= _SMALLEST_SPEAKER
        places, interval, self._waited = boxes[:, :4].copy(), self._waited, 0.0
        signs = _watch(self._known, picture.staged, places, axes, mouths, interval, self._wrap)
        if boxes.shape[1] > MARKS:
            signs[:, SPEAKING] *= np.interp(boxes[:, CONFIDENCE], *_TRUST)
        self._signs = signs
        return {"signs": signs}


def signs_at(heads: Detections, signs: Points | None) -> list[list[float]]:
    """For each box, the columns from `speaking` on of the head that is there; zeros if none is."""
    signs = np.zeros((0, len(SIGN_COLUMNS))) if signs is None else signs
    # A table from another process may be read-only, which would have to be compiled apart.
    found: list[list[float]] = _nearest(heads[:, :4].copy(), signs.copy()).tolist()
    return found


@compiled
def _nearest(heads: Points, signs: Points) -> Points:
    found = np.zeros((len(heads), signs.shape[1] - SPEAKING))
    for index in range(len(heads)):
        left, top, width, least = heads[index]
        x, y = left + width / 2, top + least / 2
        for row in signs:
            apart = math.hypot(row[0] - x, row[1] - y)
            if apart < least:
                found[index], least = row[SPEAKING:], apart
    return found


@compiled
def _watch(
    known: Any, image: Any, boxes: Points, axes: Points, mouths: Points, interval: float, wrap: int
) -> Points:
    for row in range(len(known)):
        head = known[row]
        head.missed += interval
        head.since_last += interval
        head.since_reference += interval
        head.until_look -= interval
        if head.known and (head.missed > max(_KEPT_SECONDS, interval) or interval == math.inf):
            known[row : row + 1].view(np.uint8)[:] = 0
    signs, width = np.zeros((len(boxes), len(SIGN_COLUMNS))), image.shape[1]
    for index in range(len(boxes)):
        box, steps = boxes[index], np.where(np.abs(axes[index]) < 1e6, axes[index], 0.0)
        for step in steps[1:]:
            step[0] = ((step[0] - steps[0, 0] + width / 2) % width - width / 2) / _STEPS[1, 0]
            step[1] = (step[1] - steps[0, 1]) / _STEPS[1, 0]
        head = known[_same_head(known, box, wrap)]
        head.box[:], head.missed = box, 0.0
        _look(head, image, steps, mouths[index], wrap > 0)
        sign = signs[index]
        sign[0], sign[1] = box[0] + box[2] / 2, box[1] + box[3] / 2
        sign[SPEAKING] = head.speaking**2 / (head.speaking**2 + _PLAIN_SPEECH**2)
        sign[CHANGING] = CHANGED if head.speaking > _PLAIN_SPEECH else head.changing
        patches.mean_colour(sign[4:7], image, steps, 0.0, wrap > 0)
        patches.mean_colour(sign[7:10], image, steps, 1.7, wrap > 0)
    return signs


@compiled
def _same_head(known: Any, box: Points, wrap: int) -> int:
    """The row of the nearest that no other box has taken, or else a row that is cleared."""
    best, least, spare, stalest = -1, 1.5, 0, -1.0
    for row in range(len(known)):
        head = known[row]
        across, down = abs(head.box[0] - box[0]), head.box[1] - box[1]
        apart = math.hypot(min(across, abs(wrap - across)), down) / box[3]
        apart += abs(math.log(head.box[3] / box[3]))
        if head.known and head.missed > 0 and apart < least:
            best, least = row, apart
        staleness = head.missed if head.known else math.inf
        if staleness > stalest:
            spare, stalest = row, staleness
    known[spare].known &= best >= 0
    return best if best >= 0 else spare


@compiled
def _look(head: Any, image: Any, axes: Points, mouth: Points, wraps: bool) -> None:
    side = math.hypot(axes[1, 0], axes[1, 1])
    reads_lips = mouth[1] > 0 and side >= _SMALLEST_SPEAKER
    if not head.known:
        head.last[:] = head.reference[:] = patches.cut(image, axes, wraps)
        head.mouth[:] = SIDE / 2 + FACE * mouth
        head.known, head.noise = True, math.inf
        head.reference_axes[:] = axes
        head.speaking = head.changing = head.since_last = 0.0
        head.since_reference = head.until_look = 0.0
        return
    if not reads_lips:
        head.speaking *= math.exp(-head.since_last / _SPEECH_LAG)
    elif head.since_last < _SHORTEST_STEP:
        return
    if reads_lips or head.until_look <= 0:
        patch = patches.cut(image, axes, wraps)
        if reads_lips:
            head.mouth += (SIDE / 2 + FACE * mouth - head.mouth) / 2
            _read_lips(head, patch)
        if head.until_look <= 0 and head.speaking <= _PLAIN_SPEECH:
            _look_for_change(head, image, patch, axes, wraps)
        head.last[:] = patch
    head.since_last = 0.0


@compiled
def _read_lips(head: Any, patch: patches.Patch) -> None:
    """The upper face gives the head's movement. What that fails to explain at the nose is error."""
    x, y = round(min(max(head.mouth[0], 12), 52)), round(min(max(head.mouth[1], 34), 52))
    warp = patches.shift_between(patch, head.last)
    patches.align(patch, head.last, (18, 14, 46, y - 4), warp)
    lips = patches.difference(patch, head.last, (x - 6, y - 3, x + 6, y + 5), warp)
    nose = patches.difference(patch, head.last, (x - 6, y - 11, x + 6, y - 4), warp)
    # A syllable takes about 0.2 s, so a longer step shows no more.
    full = _FULL_SPEECH * math.sqrt(min(30 * head.since_last, 3.0)) * max(nose[2], 30.0)
    excess = math.sqrt(max(lips[0] ** 2 - (_RESAMPLING * lips[1]) ** 2, 0.0)) - nose[0]
    speech = min(max(excess / max(full, 2 * nose[0]), 0.0), 1.0)
    head.speaking += (speech - head.speaking) * (1 - math.exp(-head.since_last / _SPEECH_LAG))


@compiled
def _look_for_change(
    head: Any, image: Any, patch: patches.Patch, axes: Points, wraps: bool
) -> None:
    """A picture and its surroundings move as one plane, whatever the camera does."""
    then, side = head.reference_axes, math.hypot(axes[1, 0], axes[1, 1])
    warp, first = patches.shift_between(patch, head.reference), head.noise == math.inf
    usual = patches.align(patch, head.reference, (6, 6, SIDE - 6, SIDE - 6), warp)
    changed = _differs(head, patch, warp, usual, side)
    slide = axes[0] - then[0] - (warp[0] * axes[1] + warp[1] * axes[2]) / FACE
    head.changing = SLID if math.hypot(slide[0], slide[1]) > 1 else UNCHANGED
    # A box that jumps spoils the fit, so the very same pixels are tried too.
    if changed and not _differs(head, patches.cut(image, then, wraps), 0 * warp, math.inf, side):
        head.changing = UNCHANGED
    elif abs(math.log(side / math.hypot(then[1, 0], then[1, 1]))) > _RESIZED:
        head.changing = NOT_YET_KNOWN
    elif changed:
        head.changing = CHANGED
    head.changing *= not first
    head.until_look = _LOOK_SECONDS * (2 if head.changing == CHANGED else 1)
    if (head.changing >= 0 and not first) or head.since_reference > _REFERENCE_SECONDS:
        head.reference[:], head.since_reference = patch, 0.0
        then[:] = axes


@compiled
def _differs(head: Any, patch: patches.Patch, warp: Points, usual: float, side: float) -> bool:
    """From the reference, by more than blur and noise explain. The least error is the noise."""
    face = 19, 18, 45, 46
    error, slope, _ = patches.difference(patch, head.reference, face, warp)
    blur = abs(slope - patches.difference(head.reference, head.reference, face, 0 * warp)[1])
    head.noise = min(1.05 * head.noise + 0.01, error, 1.5 * usual)
    change = math.sqrt(max(error**2 - 2 * head.noise**2 - blur**2, 0.0)) / (slope + 0.1)
    return change * min(side / FACE, 1.0) > _LEAST_CHANGE
