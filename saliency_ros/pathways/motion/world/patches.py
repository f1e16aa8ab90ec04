"""Finds where each patch of the picture lay a moment ago, however far away that is.

Patches are compared first by the signs of differences between their pixels, which is quick and
blind to exposure, and the best match is then refined by Lucas and Kanade's method. Lengths are in
the pixels of a pyramid level, `CELL` working pixels each.
"""

import math

import numpy as np

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    Scalar,
    columns,
    f32,
    inline,
    kernel,
    reduction,
    row_max,
    rows,
    u32,
)
from saliency_ros.compute.sampling import clamp

STEP, SIDE = 4, 8
"""Between patches, and across one."""

CENTRE = (STEP - 1) / 2
MARGIN = 8
"""Around each remembered picture, so that no patch leaves it."""

SLOTS = 6
NOW, THEN, BASELINE = range(3)
"""In `slots`: where this picture is kept and the one that it is compared with, and the seconds
between them, which are 0 if there is none."""

ACROSS, DOWN, LIKENESS, CORNER, CONTRAST, FIELDS = range(6)
"""Of a match: the way to it; its correlation; the patch's least gradient over
its greatest, which is 0 on an edge; and its standard deviation in grey levels."""

_ACROSS, _DOWN, _LONG_STEP = 16, (10, 14), 0.15
"""How far a patch is sought around where the camera's motion puts it, and around where it is now.
The second search is half as wide and the first less high, unless so many seconds have passed."""

_AS_GOOD, _GOOD_ENOUGH = 3, 16
"""Of 128 signs, of which half differ by chance: how many more than at the best place may differ
where the camera's motion puts a patch; and how few there make a search needless."""

_PAIRS = (
    *((-2, -2, 2, 2), (-1, -2, 1, 2), (0, -2, 0, 2), (1, -2, -1, 2)),
    *((2, -2, -2, 2), (-2, -1, 2, 1), (-1, -1, 1, 1), (0, -1, 0, 1)),
    *((1, -1, -1, 1), (2, -1, -2, 1), (-2, 0, 2, 0), (-1, 0, 1, 0)),
    *((-3, 0, 0, 0), (3, 0, 0, 0), (0, -3, 0, 0), (0, 3, 0, 0)),
    *((-2, -2, 0, 0), (2, 2, 0, 0), (2, -2, 0, 0), (-2, 2, 0, 0)),
    *((3, 1, -1, 3), (-1, 3, -3, -1), (-3, -1, 1, -3), (1, -3, 3, 1)),
    *((1, 0, 2, 1), (0, 1, -1, 2), (-1, 0, -2, -1), (0, -1, 1, -2)),
    *((3, -1, 1, 1), (-3, 2, -1, 2), (1, 3, 1, 1), (-2, -3, 0, -1)),
)
"""32 pairs of offsets (x, y), whose signs make a pixel's word."""


class Patches:
    """Remembers the last few pictures, and matches the newest with one of them.

    Attributes:
        matches: `FIELDS` for each patch.
        details: The pictures, as `Pyramid.details` gives them.
        drifts: How the camera's motion has moved each patch since each of them.
        words: The signs around each of their pixels.
    """

    def __init__(self, device: Device, level: Array, slots: Array) -> None:
        self._device, self._level, self._slots = device, level, slots
        _, height, width = level.shape
        self.grid = math.ceil(height / STEP), math.ceil(width / STEP)
        padded = (SLOTS, *(STEP * side + 2 * MARGIN for side in self.grid))
        self.details, self.words = device.zeros(padded), device.zeros(padded, np.uint32)
        self.matches = device.zeros((FIELDS, *self.grid))
        self.drifts = device.zeros((SLOTS, 2, *self.grid))
        self._pairs = device.array(_PAIRS, np.int32)

    def remember(self, field: Array) -> None:
        """Takes the level as it is now. `field` is how the camera's motion has just moved it."""
        run, slots = self._device.run, self._slots
        run(_keep_details, self.details[0], self.details, self._level[0], slots)
        run(_spell, self.words[0], self.words, self.details, self._pairs, slots)
        run(_drift, self.drifts[0, 0], self.drifts, field, slots)

    def match(self) -> None:
        """Fills `matches`."""
        run, matches = self._device.run, self.matches
        run(_search, matches.reshape(FIELDS, -1)[0], matches, self.words, self.drifts, self._slots)
        run(_refine, matches[0], matches, self.details, self._slots)


@kernel
def _keep_details(plane: Array, details: Array, level: Array, slots: Array) -> None:
    now, (height, width) = int(slots[NOW]), level.shape
    for y in rows(plane.shape[0]):
        from_y = clamp(y - MARGIN, 0, height - 1)
        for x in columns(plane.shape[1]):
            from_x = u32(clamp(x - MARGIN, 0, width - 1))
            details[now, y, x] = level[from_y, from_x]


@kernel
def _spell(plane: Array, words: Array, details: Array, pairs: Array, slots: Array) -> None:
    now, (height, width) = int(slots[NOW]), plane.shape
    for y in rows(height - 6):
        word = words[now, y + 3, 3:]
        for bit in range(32):
            first = details[now, y + 3 + pairs[bit, 1], 3 + pairs[bit, 0] :]
            second = details[now, y + 3 + pairs[bit, 3], 3 + pairs[bit, 2] :]
            for x in columns(width - 6):
                word[x] = u32(word[x] << u32(1)) | u32(first[x] > second[x])


@kernel
def _drift(plane: Array, drifts: Array, field: Array, slots: Array) -> None:
    """Adds this frame's motion of the camera to that since each remembered picture."""
    for y in rows(plane.shape[0]):
        for x in columns(plane.shape[1]):
            at_y, at_x = (
                min(STEP * y + 2, field.shape[1] - 1),
                min(STEP * x + 2, field.shape[2] - 1),
            )
            for slot in range(SLOTS):
                for axis in range(2):
                    moved = drifts[slot, axis, y, x] + field[axis, at_y, at_x]
                    drifts[slot, axis, y, x] = f32(0) if slot == slots[NOW] else moved


@inline
def _ones(first: Scalar, second: Scalar) -> Scalar:
    """How many bits are set in two words. Compilers know this form, and have an instruction."""
    bits = np.uint64(first) << np.uint64(32) | np.uint64(second)
    bits -= bits >> np.uint64(1) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + (
        bits >> np.uint64(2) & np.uint64(0x3333333333333333)
    )
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return bits * np.uint64(0x0101010101010101) >> np.uint64(56)


@inline
def signature(words: Array, slot: int, x: int, y: int) -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """The words at the corners of the middle of the patch in column `x` and row `y`."""
    left, top = MARGIN + STEP * x, MARGIN + STEP * y
    right, bottom = left + STEP - 1, top + STEP - 1
    return (
        words[slot, top, left],
        words[slot, top, right],
        words[slot, bottom, left],
        words[slot, bottom, right],
    )


@inline
def distance(own: Scalar, words: Array, slot: int, left: Scalar, top: Scalar) -> Scalar:
    """How many signs differ between a `signature` and that at a place in the padded picture."""
    right, bottom = np.uint64(left) + np.uint64(STEP - 1), np.uint64(top) + np.uint64(STEP - 1)
    left, top = np.uint64(left), np.uint64(top)
    upper = _ones(own[0] ^ words[slot, top, left], own[1] ^ words[slot, top, right])
    return upper + _ones(own[2] ^ words[slot, bottom, left], own[3] ^ words[slot, bottom, right])


@reduction
def _search(flat: Array, matches: Array, words: Array, drifts: Array, slots: Array) -> None:
    """The nearest signature. A match's cost and its place are one number, exact in float32."""
    now, then, (_, height, width) = int(slots[NOW]), int(slots[THEN]), matches.shape
    last_x, last_y = MARGIN + STEP * (width - 1) + 1, MARGIN + STEP * (height - 1) + 1
    for patch in rows(len(flat)):
        y, x = patch // width, patch % width
        own, home_x, home_y = signature(words, now, x, y), MARGIN + STEP * x, MARGIN + STEP * y
        moved_x, moved_y = round(drifts[then, 0, y, x]), round(drifts[then, 1, y, x])
        left, top, expected = home_x + moved_x, home_y + moved_y, 2000
        if MARGIN - 1 <= left <= last_x and MARGIN - 1 <= top <= last_y:
            expected = int(distance(own, words, then, left, top))
        long = int(slots[BASELINE] > _LONG_STEP)
        apart = abs(moved_x) > _ACROSS // 2 or abs(moved_y) > _DOWN[0] // 2 or long
        least, found_x, found_y = 1000, home_x, home_y
        for window in range((1 + apart) * (expected > _GOOD_ENOUGH)):
            across, down = _ACROSS, _DOWN[long]
            if window and not long:
                across, down = across // 2, down // 2
            middle_x, middle_y = (
                (home_x, home_y) if window else (home_x + moved_x, home_y + moved_y)
            )
            left = max(min(middle_x - across, last_x + 1 - 2 * across), MARGIN - 1)
            top, count = max(middle_y - down, MARGIN - 1), min(2 * across, last_x + 1 - left)
            best = np.uint64(1000 << 11)
            for row in range(min(middle_y + down, last_y) + 1 - top):
                for column in columns(count):
                    cost = distance(own, words, then, left + column, top + row)
                    best = min(best, cost << np.uint64(11) | np.uint64(row << 6 | column))
            packed = int(-row_max(-f32(best)))
            if packed >> 11 < least:
                least, found_x, found_y = (
                    packed >> 11,
                    left + (packed & 63),
                    top + (packed >> 6 & 31),
                )
        way_x, way_y = f32(found_x - home_x), f32(found_y - home_y)
        # Along an edge any place matches, and the likeliest is where the camera puts it.
        if expected <= least + _AS_GOOD:
            way_x, way_y = drifts[then, 0, y, x], drifts[then, 1, y, x]
        matches[ACROSS, y, x], matches[DOWN, y, x] = way_x, way_y


@inline
def compare(details: Array, slots: Array, x: int, y: int, across: Scalar, down: Scalar) -> Scalar:
    """Of a patch and the earlier one so far away: their correlation, and the step to a better."""
    now, then, start = int(slots[NOW]), int(slots[THEN]), MARGIN - (SIDE - STEP) // 2
    left, top = start + STEP * x, start + STEP * y
    at_x = clamp(f32(left) + across, f32(0), f32(details.shape[2] - SIDE - 1))
    at_y = clamp(f32(top) + down, f32(0), f32(details.shape[1] - SIDE - 1))
    from_x, from_y = u32(at_x), u32(at_y)
    right, below = at_x - f32(from_x), at_y - f32(from_y)
    aa = bb = ab = xx = xy = yy = xa = ya = xb = yb = f32(0)
    for j in range(SIDE):
        row, there = u32(top + j), u32(from_y + j)
        above, under, next_row = u32(top + j - 1), u32(top + j + 1), u32(from_y + j + 1)
        for i in range(details.shape[0] - SLOTS + SIDE):  # A bound that is not constant vectorises.
            here, at = np.uint64(left + i), np.uint64(from_x + i)
            one = np.uint64(1)
            upper = details[then, there, at] + right * (
                details[then, there, at + one] - details[then, there, at]
            )
            lower = details[then, next_row, at] + right * (
                details[then, next_row, at + one] - details[then, next_row, at]
            )
            a, b = details[now, row, here], upper + below * (lower - upper)
            gx = f32(0.5) * (details[now, row, here + one] - details[now, row, here - one])
            gy = f32(0.5) * (details[now, under, here] - details[now, above, here])
            aa, bb, ab = aa + a * a, bb + b * b, ab + a * b
            xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
            xa, ya, xb, yb = xa + gx * a, ya + gy * a, xb + gx * b, yb + gy * b
    gain, damping = math.sqrt((aa + f32(1)) / (bb + f32(1))), f32(0.02) * (xx + yy) + f32(0.1)
    least = f32(0.5) * (xx + yy) - math.sqrt(f32(0.25) * (xx - yy) * (xx - yy) + xy * xy)
    xt, yt, xx, yy = xa - gain * xb, ya - gain * yb, xx + damping, yy + damping
    scale = f32(1) / (xx * yy - xy * xy)
    step = (yy * xt - xy * yt) * scale, (xx * yt - xy * xt) * scale
    likeness = ab / math.sqrt((aa + f32(1)) * (bb + f32(1)))
    return (
        likeness,
        step,
        math.sqrt(max(least, f32(0)) / (xx + yy - least + f32(20))),
        math.sqrt(aa) / f32(SIDE),
    )


@kernel
def _refine(plane: Array, matches: Array, details: Array, slots: Array) -> None:
    for y in rows(plane.shape[0]):
        for x in columns(plane.shape[1]):
            across, down = matches[ACROSS, y, x], matches[DOWN, y, x]
            for _ in range(2):
                likeness, step, corner, contrast = compare(details, slots, x, y, across, down)
                across += clamp(step[0], f32(-1), f32(1))
                down += clamp(step[1], f32(-1), f32(1))
                if likeness < 0.4 or abs(step[0]) + abs(step[1]) < 0.1:
                    break
            matches[ACROSS, y, x], matches[DOWN, y, x] = across, down
            matches[LIKENESS, y, x], matches[CORNER, y, x] = likeness, corner
            matches[CONTRAST, y, x] = contrast
