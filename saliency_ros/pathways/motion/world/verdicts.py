"""Judges each patch in one frame.

A patch moves in the world if it has a good match, and no place where a still thing could have been
comes close to that. One that stays put in the picture all the while is fixed to the camera.
"""

import math

from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows
from saliency_ros.compute.sampling import clamp
from saliency_ros.pathways.motion.world.geometry import (
    HIGH,
    LINES,
    LOW,
    MIDDLE,
    PLANE,
    POSED,
    SLIDE,
    depth_line,
)
from saliency_ros.pathways.motion.world.pairs import FAR, HERE, NEAR, nearest_share, offset, vector
from saliency_ros.pathways.motion.world.patches import (
    ACROSS,
    BASELINE,
    CONTRAST,
    CORNER,
    DOWN,
    LIKENESS,
    MARGIN,
    NOW,
    STEP,
    THEN,
    compare,
    distance,
    signature,
)

INTERVAL, UNJUDGED, HAS_POSE, CONTROLS = range(3, 7)
"""What the host tells the kernels, after the slots: seconds since the last frame and since the
last that was judged, and a flag."""

MOVES, STAYS, SPEED, PAST_X, PAST_Y, VERDICT = range(6)
"""Of a verdict: 1 if the patch moves in the world, or else how strongly not; 1 if it stays put
while the scene slides, 0 if not, -1 if unknown; how far it has moved; and that slide."""

STILL, _UNKNOWN, _IN_LINE = -1.0, -0.5, -0.07
"""A patch that slides unlike the scene, but along its line, keeps what was believed of it."""

_LIKE_ENOUGH, _LEAST_CONTRAST, _SHARP_ENOUGH = 0.8, 1.5, 0.15
_LEAST_SLACK, _SLACK_SPREADS, _SLACK_SLIDE, _SLACK_PARALLAX = 0.2, 2.5, 0.03, 0.1
"""A still patch may miss its place by so many pixels, spreads of the fit, and shares of its way."""

_AT_REST = 0.055
"""The camera rests if a third of the patches have slid by less."""

_SWEEP = 48
"""How far either way along its line a rival to a match is sought."""


@inline
def at_rest(spreads: Array) -> bool:
    """Whether the camera is: a good part of the picture has not moved at all."""
    return bool(spreads[SLIDE, LOW] < _AT_REST)


@inline
def _still_places(
    pairs: Array, i: int, models: Array, spreads: Array, depths: Array, controls: Array
) -> Scalar:
    """From a match: the ends of the stretch where a still thing would be, and the fit's spread."""
    pose_fits = spreads[POSED, MIDDLE] < f32(3) * spreads[LINES, MIDDLE] + f32(0.3)
    if controls[HAS_POSE] and pose_fits:
        far = offset(pairs, i, models[POSED], vector(pairs, FAR, i))
        near = offset(pairs, i, models[POSED], vector(pairs, NEAR, i))
        usual = offset(pairs, i, models[PLANE], vector(pairs, HERE, i))
        to_x, to_y = _nearest(far, near, usual[0], usual[1])
        return far, near, (usual[0] + to_x, usual[1] + to_y), spreads[POSED, HIGH]
    (x, y), (step_x, step_y) = depth_line(pairs, i, models)
    low, high = depths[0, 0], depths[0, 1]
    ends = (x + low * step_x, y + low * step_y), (x + high * step_x, y + high * step_y)
    return ends[0], ends[1], (x, y), spreads[LINES, MIDDLE]


@inline
def _best_along(
    words: Array, slots: Array, x: int, y: int, match: Scalar, start: Scalar, end: Scalar
) -> Scalar:
    """The way to the nearest signature along a stretch, other than the match's own."""
    own, then = signature(words, int(slots[NOW]), x, y), int(slots[THEN])
    way_x, way_y = end[0] - start[0], end[1] - start[1]
    length = max(abs(way_x), abs(way_y)) + f32(1e-6)
    side_x, side_y = int(abs(way_y) > abs(way_x)), int(abs(way_y) <= abs(way_x))
    middle = int(nearest_share(start, end) * length)
    least, best = 1000, (f32(1000), f32(1000))
    for step in range(max(middle - _SWEEP, 0), min(middle + _SWEEP, int(length)) + 2):
        share = min(f32(step) / length, f32(1))
        for side in range(-1, 2):
            across = round(match[0] + start[0] + share * way_x) + side * side_x
            down = round(match[1] + start[1] + share * way_y) + side * side_y
            left, top = MARGIN + STEP * x + across, MARGIN + STEP * y + down
            inside = 3 <= left < words.shape[2] - 6 and 3 <= top < words.shape[1] - 6
            if inside and max(abs(f32(across) - match[0]), abs(f32(down) - match[1])) > 1.5:
                cost = int(distance(own, words, then, left, top)) + 2 * abs(side)
                if cost < least:
                    least, best = cost, (f32(across), f32(down))
    return best


@inline
def _clearly_worse(likeness: Scalar, than: Scalar) -> bool:
    return bool(f32(1) - likeness > f32(2) * (f32(1) - than) + f32(0.05))


@inline
def _nearest(start: Scalar, end: Scalar, x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """The way from (x, y) to the nearest point of a stretch."""
    start, end = (start[0] - x, start[1] - y), (end[0] - x, end[1] - y)
    share = nearest_share(start, end)
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


@inline
def _stays_put(
    details: Array, slots: Array, x: int, y: int, still: Scalar, slack: Scalar
) -> Scalar:
    """`STAYS`, where a still thing would have moved by at least `still`."""
    way = math.hypot(still[0], still[1])
    if way > slack:
        unmoved, step, _, _ = compare(details, slots, x, y, f32(0), f32(0))
        if unmoved < 0.6:
            return f32(0)
        was_x, was_y = f32(STEP * x) + still[0], f32(STEP * y) + still[1]
        if not (
            0 <= was_x <= details.shape[2] - 2 * MARGIN - STEP
            and 0 <= was_y <= details.shape[1] - 2 * MARGIN - STEP
        ):
            return f32(-1)
        exact = unmoved > 0.85 and math.hypot(step[0], step[1]) < f32(0.15) * min(way, f32(1))
        if exact and _clearly_worse(compare(details, slots, x, y, still[0], still[1])[0], unmoved):
            return f32(1)
    return f32(-1)


@kernel
def judge(
    plane: Array,
    verdicts: Array,
    matches: Array,
    pairs: Array,
    models: Array,
    spreads: Array,
    depths: Array,
    details: Array,
    words: Array,
    blind: Array,
    controls: Array,
) -> None:
    """Fills `VERDICT` for each patch. `blind` is 2 where nothing is seen, and 1 on a seam."""
    height, width = plane.shape
    for y in rows(height):
        for x in columns(width):
            verdicts[MOVES, y, x], verdicts[STAYS, y, x] = _UNKNOWN, -1
            match = across, down = matches[ACROSS, y, x], matches[DOWN, y, x]
            i, likeness = y * width + x, matches[LIKENESS, y, x]
            start, end, usual, spread = _still_places(pairs, i, models, spreads, depths, controls)
            if at_rest(spreads):
                start = end = usual = -across, -down
                spread = f32(0)
            to_x, to_y = _nearest(start, end, f32(0), f32(0))
            past_x, past_y = across + usual[0], down + usual[1]
            verdicts[PAST_X, y, x], verdicts[PAST_Y, y, x] = past_x, past_y
            if blind[y, x] > at_rest(spreads):
                continue
            if not controls[BASELINE] or matches[CONTRAST, y, x] < _LEAST_CONTRAST:
                continue
            slack = f32(_LEAST_SLACK) + f32(_SLACK_SPREADS) * spread
            slack += f32(_SLACK_SLIDE) * math.hypot(past_x, past_y)
            verdicts[STAYS, y, x] = _stays_put(
                details, controls, x, y, _nearest(start, end, -across, -down), slack
            )
            slack += f32(_SLACK_PARALLAX) * math.hypot(to_x - usual[0], to_y - usual[1])
            miss, speed = math.hypot(to_x, to_y), math.hypot(usual[0], usual[1])
            verdicts[SPEED, y, x] = speed
            if likeness < _LIKE_ENOUGH:
                continue
            if miss <= slack:
                verdicts[MOVES, y, x] = STILL if speed < slack else _IN_LINE
                continue
            was_x, was_y = f32(x) + past_x / f32(STEP), f32(y) + past_y / f32(STEP)
            inside = 0 < x < width - 1 and 0 < y < height - 1
            if matches[CORNER, y, x] < _SHARP_ENOUGH or not (
                inside and 0 < was_x < width - 1 and 0 < was_y < height - 1
            ):
                continue
            short = f32(1) - f32(0.5) * slack / miss
            rival = compare(details, controls, x, y, across + short * to_x, down + short * to_y)[0]
            if not _clearly_worse(rival, likeness):
                continue
            other_x, other_y = _best_along(words, controls, x, y, match, start, end)
            if other_x < 1000:
                step = compare(details, controls, x, y, other_x, other_y)[1]
                other_x += clamp(step[0], f32(-0.5), f32(0.5))
                other_y += clamp(step[1], f32(-0.5), f32(0.5))
                rival = compare(details, controls, x, y, other_x, other_y)[0]
            verdicts[MOVES, y, x] = 1 if _clearly_worse(rival, likeness) else _UNKNOWN


@kernel
def rest(plane: Array, field: Array, spreads: Array, controls: Array) -> None:
    """Clears the camera's motion if it is at rest. People who fill the view mislead its fit."""
    if controls[BASELINE] and at_rest(spreads):
        for y in rows(plane.shape[0]):
            for x in columns(plane.shape[1]):
                way = math.hypot(field[0, y, x], field[1, y, x]) * controls[BASELINE]
                if way > f32(2 * _AT_REST) * controls[INTERVAL]:
                    field[0, y, x] = field[1, y, x] = 0


@kernel
def trust_rest(moving: Array, spreads: Array, drifts: Array, controls: Array) -> None:
    """Says whether the camera is `moving`.

    A fit that says "no motion at all" was switched off, or found only a thing before a wall.
    """
    then = int(controls[THEN])
    if drifts[then, 0, 0, 0] == 0 and drifts[then, 1, 0, 0] == 0:
        spreads[SLIDE, LOW] = 0
    # A first frame counts, so that the warm-up compiles what a moving camera needs.
    moving[0] = f32(not at_rest(spreads) or not controls[BASELINE])
