"""Gathers the verdicts on each patch over time, and draws the conclusions."""

import math

from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows
from saliency_ros.compute.sampling import bilinear
from saliency_ros.pathways.motion.world.geometry import (
    LINES,
    MIDDLE,
    MOST,
    PLANE,
)
from saliency_ros.pathways.motion.world.patches import (
    ACROSS,
    BASELINE,
    DOWN,
    LIKENESS,
    STEP,
    THEN,
)
from saliency_ros.pathways.motion.world.verdicts import (
    INTERVAL,
    MOVES,
    PAST_X,
    PAST_Y,
    SPEED,
    STAYS,
    STILL,
    UNJUDGED,
    at_rest,
)

BELIEF, OWN_SPEED, FIXED, FIRST_X, FIRST_Y, MEMORY = range(6)
"""Of a patch's memory. The last two are how the scene slid when the patch came to stay put."""

_SUPPORT = 3.0
"""So many neighbours that move alike bear a verdict out in full."""

_BELIEVED, _BELIEVED_AROUND, _SUSPECTED = 0.5, 3.5, 1.5
"""The belief that counts, its sum over 3×3 patches, and the sum that lets finer evidence in."""

_BELIEF_SECONDS, _FIXING_SECONDS, _FREEING_SECONDS = 0.12, 0.2, 2.0
_BESIDE = 0.85
"""The share of its fixedness that a patch lends to one beside it."""

_CENTRE = 0.12
"""The radius, as a share of the width, within which a head holds what it pursues."""

_STEADY, _TRAVELS = 0.15, 0.24
"""A camera that only turns: the homography's median misfit, and the lines' misfit over its."""

_ASTRAY = 0.3
"""By more, the fit of the camera's motion from frame to frame has been misled."""


@inline
def _approach(seconds: Scalar, lag: float) -> Scalar:
    return f32(1) - math.exp(-seconds / f32(lag))


@inline
def _support(verdicts: Array, matches: Array, x: int, y: int) -> Scalar:
    """How many of a patch's neighbours move, and alike."""
    _, height, width = verdicts.shape
    count, leeway = f32(0), f32(0.3) + f32(0.25) * verdicts[SPEED, y, x]
    for row in range(max(y - 1, 0), min(y + 2, height)):
        for column in range(max(x - 1, 0), min(x + 2, width)):
            apart_x = matches[ACROSS, row, column] - matches[ACROSS, y, x]
            apart_y = matches[DOWN, row, column] - matches[DOWN, y, x]
            count += f32(verdicts[MOVES, row, column] > 0 and math.hypot(apart_x, apart_y) < leeway)
    return count - f32(1)


@kernel
def gather(
    plane: Array, memory: Array, before: Array, verdicts: Array, matches: Array, controls: Array
) -> None:
    """Updates each patch's `MEMORY`. Belief travels with the patch; fixedness does not."""
    height, width = plane.shape
    seconds = controls[UNJUDGED]
    # A verdict is worth no more for the frames that were passed over before it.
    rate = min(_approach(controls[INTERVAL], _BELIEF_SECONDS), f32(0.5))
    fixing = min(_approach(controls[INTERVAL], _FIXING_SECONDS), f32(0.4))
    per_frame = seconds / (controls[BASELINE] + f32(1e-9))
    for y in rows(height):
        for x in columns(width):
            moves, stays = verdicts[MOVES, y, x], verdicts[STAYS, y, x]
            carry = per_frame / f32(STEP) * f32(matches[LIKENESS, y, x] > 0.6)
            from_x, from_y = (
                f32(x) + carry * matches[ACROSS, y, x],
                f32(y) + carry * matches[DOWN, y, x],
            )
            belief, speed = (
                bilinear(before, BELIEF, from_x, from_y),
                bilinear(before, OWN_SPEED, from_x, from_y),
            )
            fixed, first_x, first_y = (
                before[FIXED, y, x],
                before[FIRST_X, y, x],
                before[FIRST_Y, y, x],
            )
            past_x, past_y = verdicts[PAST_X, y, x], verdicts[PAST_Y, y, x]
            if stays == 0:
                fixed -= _approach(seconds, _FREEING_SECONDS) * fixed
                first_x = first_y = f32(0)
                if moves != STILL:  # A clock's digits change, but nor do they go with the scene.
                    beside = (
                        before[FIXED, y, max(x - 1, 0)],
                        before[FIXED, y, min(x + 1, width - 1)],
                    )
                    fixed = max(fixed, f32(_BESIDE) * max(beside[0], beside[1]))
            elif stays > 0:
                if first_x == 0 and first_y == 0:
                    first_x, first_y = past_x, past_y
                # What the head pursues stays put too: in the centre, or after it was seen to move.
                central = (
                    math.hypot(f32(x) - f32(width - 1) / 2, f32(y) - f32(height - 1) / 2)
                    < _CENTRE * width
                )
                turned_back = first_x * past_x + first_y * past_y < 0
                if turned_back or fixed > 0.5 or not (central or belief > 0.3):
                    fixed += fixing * (f32(1) - fixed)
                    moves = f32(STILL)
            if moves > 0:
                score = min(_support(verdicts, matches, x, y) / f32(_SUPPORT), f32(1))
                belief, speed = (
                    belief + rate * (score - belief),
                    verdicts[SPEED, y, x] / controls[BASELINE],
                )
            else:
                belief += moves * rate * belief
            remembers = f32(controls[BASELINE] > 0)
            memory[BELIEF, y, x], memory[OWN_SPEED, y, x] = belief * remembers, speed * remembers
            memory[FIXED, y, x] = fixed * remembers
            memory[FIRST_X, y, x], memory[FIRST_Y, y, x] = first_x * remembers, first_y * remembers


@kernel
def conclude(
    out: Array,
    memory: Array,
    verdicts: Array,
    drifts: Array,
    blind: Array,
    spreads: Array,
    controls: Array,
) -> None:
    """For each patch: its own speed in pixels a second, and whether finer evidence counts there.

    That counts if the camera is at rest, or if it only turns, or beside what moves anyway.
    """
    _, height, width = out.shape
    travels = spreads[LINES, MOST] < f32(_TRAVELS) * spreads[PLANE, MOST]
    for y in rows(height):
        for x in columns(width):
            fixed = around = f32(0)
            for row in range(max(y - 2, 0), min(y + 3, height)):
                for column in range(max(x - 2, 0), min(x + 3, width)):
                    fixed = max(fixed, memory[FIXED, row, column])
                    beside = f32(abs(row - y) < 2 and abs(column - x) < 2)
                    around += beside * memory[BELIEF, row, column]
            believed = memory[BELIEF, y, x] > _BELIEVED and around > _BELIEVED_AROUND
            out[0, y, x] = memory[OWN_SPEED, y, x] * f32(believed and fixed < 0.5)
            drift = drifts[int(controls[THEN])]
            astray = math.hypot(
                drift[0, y, x] - verdicts[PAST_X, y, x], drift[1, y, x] - verdicts[PAST_Y, y, x]
            )
            turns = spreads[PLANE, MIDDLE] < _STEADY and not travels and astray < _ASTRAY
            beside_a_mover = around > _SUSPECTED and spreads[PLANE, MIDDLE] < 2 * _STEADY
            counts = (turns or beside_a_mover) and not blind[y, x]
            out[1, y, x] = f32((at_rest(spreads) or counts) and fixed < 0.1)
