"""Fits the ways in which a still world can slide past the camera.

A *homography* stills a camera's turn and one surface. A *fundamental matrix* gives each patch the
line along which its depth may move it. A pose gives the line outright, and depth the place on it;
a second homography then takes up the pose's error. All three work on rays, so they suit any lens.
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
    row_sum,
    rows,
    thread,
)
from saliency_ros.pathways.motion.camera.fit import eliminate, normal_equations
from saliency_ros.pathways.motion.world.pairs import (
    FAR,
    HERE,
    NEAR,
    PAIR,
    PER_X,
    THERE,
    TO_X,
    TO_Y,
    WEIGHT,
    dot,
    line,
    mix,
    nearest_share,
    offset,
    pair_up,
    vector,
)
from saliency_ros.pathways.motion.world.patches import ACROSS, DOWN

PLANE, LINES, POSED, MODELS = range(4)
"""The three models, in `Geometry.models` and `Geometry.misfits`."""

SLIDE, DEPTH = MODELS, MODELS + 1
"""Further rows of the misfits: each patch's whole movement, and its depth on its line."""

LEAST, LOW, MIDDLE, HIGH, MOST = range(5)
_QUANTILES = (0.1, 0.35, 0.5, 0.75, 0.9)

_SCALES = {PLANE: (2.0, 1.0, 0.5, 0.3), LINES: (0.4, 0.25, 0.15), POSED: (3.0, 1.5, 0.7, 0.4)}
"""In each round, the misfit at which a pair has a quarter of its weight."""

_EITHER, _NEARER, _FURTHER = 4.0, 10.0, 2.0
"""How many times the scene's range of depths a still thing may lie from the middle of it."""

_GUESSES, _SAMPLED = 64, 9


class Geometry:
    """`lattice` has the rays at the patches' corners, 3×(H + 1)×(W + 1).

    Attributes:
        pairs: `PAIR` for each patch.
        models: Each a 3×3 matrix by rows.
        spreads: For each model and the two further rows, the quantiles from `LEAST` to `MOST`.
        depths: The least and the greatest projective depth of a still thing.
    """

    def __init__(self, device: Device, matches: Array, lattice: Array) -> None:
        self._device, self._matches, self._lattice = device, matches, lattice
        count = math.prod(matches.shape[1:])
        self.pairs, self.models = device.zeros((PAIR, count)), device.zeros((MODELS, 9))
        self.misfits = device.zeros((DEPTH + 1, count))
        self.spreads = device.zeros((DEPTH + 1, len(_QUANTILES)))
        self._quantiles, self._identity = device.array(_QUANTILES), device.array(np.eye(3).ravel())
        self._equations = {LINES: device.zeros((10, 1, count)), PLANE: device.zeros((10, 2, count))}
        self._normal, self._guesses = device.zeros((100,)), device.zeros((_GUESSES, 10))
        self._draws = device.array(np.random.default_rng(0).random((_GUESSES, _SAMPLED)))
        self.depths = device.zeros((1, 2))
        self._usable = device.zeros((1, count + 1), np.int32)

    def pair_up(self, ignored: Array, blind: Array, move: Array, nearness: Array) -> None:
        """Fills `pairs`, and the spread of `SLIDE`.

        `move` is R and t, to the earlier camera. `nearness` bounds each patch's 1 / range.
        """
        pairs = self.pairs.reshape(PAIR, *ignored.shape)
        slides = self.misfits[SLIDE].reshape(ignored.shape)
        self._device.run(
            pair_up, slides, pairs, self._matches, self._lattice, ignored, blind, move, nearness
        )
        self._spread(np.s_[SLIDE : SLIDE + 1], least=0)

    def fit(self, which: int) -> None:
        """Fits one of the models, and finds each pair's misfit."""
        run, model, pairs = self._device.run, self.models[which], self.pairs
        if which == LINES:
            run(_list_usable, self._usable, pairs[WEIGHT])
            run(
                _guess,
                self._draws.reshape(-1)[:_GUESSES],
                self._guesses,
                pairs,
                self._usable[0],
                self._draws,
            )
            run(_score, self._guesses, pairs)
            run(_take_best, self.models[which : which + 1], self._guesses)
        else:
            model[...] = self._identity
        equations, misfits = (
            self._equations[LINES if which == LINES else PLANE],
            self.misfits[which],
        )
        for scale in (1e3,) * (which == PLANE) + _SCALES[which]:
            run(_linearise, misfits, equations, pairs, model, which, f32(scale))
            run(normal_equations, self._normal, equations.reshape(10, -1))
            run(_descend, model, self._normal)
        run(_linearise, misfits, equations, pairs, model, which, f32(1))

    def measure(self) -> None:
        """Fills the other `spreads`, and `depths`."""
        self._device.run(_find_depths, self.misfits[DEPTH], self.pairs, self.models)
        self._spread(np.s_[:MODELS], least=0)
        self._spread(np.s_[DEPTH:], least=-100)
        ways = self._matches.reshape(len(self._matches), -1)
        self._device.run(_bound_depth, self.depths, self.spreads, self.pairs, self.models, ways)

    def _spread(self, which: slice, least: float) -> None:
        out, weights = self.spreads[which].reshape(-1), self.pairs[WEIGHT]
        self._device.run(_spread, out, self.misfits[which], weights, self._quantiles, f32(least))


@inline
def depth_line(pairs: Array, i: int, models: Array) -> Scalar:
    """A pair's line: its point on the homography's surface, and its step for each unit of depth.

    That depth is projective. It is 0 on the surface, and has one sign before it and one behind.
    """
    x, y = offset(pairs, i, models[PLANE], vector(pairs, HERE, i))
    normal_x, normal_y, misfit, scale = line(pairs, i, models[LINES])
    aside, per_x = normal_x * x + normal_y * y + misfit, vector(pairs, PER_X, i)
    step = f32(1) / (scale * math.sqrt(dot(per_x, per_x) + f32(1e-14)))
    return (x - aside * normal_x, y - aside * normal_y), (-normal_y * step, normal_x * step)


@kernel
def _find_depths(depths: Array, pairs: Array, models: Array) -> None:
    for _ in rows(1):
        for i in columns(len(depths)):
            (x, y), (step_x, step_y) = depth_line(pairs, i, models)
            depths[i] = -(x * step_x + y * step_y) / (step_x * step_x + step_y * step_y + f32(1e-4))


@inline
def _equation(
    out: Array, row: int, i: int, left: Scalar, right: Scalar, root: Scalar, misfit: Scalar
) -> None:
    """For a misfit that is left · matrix · right."""
    for j in range(3):
        for k in range(3):
            out[3 * j + k, row, i] = root * left[j] * right[k]
    out[9, row, i] = -root * misfit


@kernel
def _linearise(
    misfits: Array, out: Array, pairs: Array, model: Array, which: int, scale: Scalar
) -> None:
    for _ in rows(1):
        if which == LINES:
            for i in columns(len(misfits)):
                _x, _y, misfit, unit = line(pairs, i, model)
                root = pairs[WEIGHT, i] * scale * scale / (scale * scale + misfit * misfit)
                there = mix(vector(pairs, THERE, i), unit, vector(pairs, THERE, i), f32(0))
                _equation(out, 0, i, there, vector(pairs, HERE, i), root, misfit)
                misfits[i] = abs(misfit)
            continue
        for i in columns(len(misfits)):
            ray = vector(pairs, HERE, i)
            if which == POSED:
                far, near = vector(pairs, FAR, i), vector(pairs, NEAR, i)
                share = nearest_share(offset(pairs, i, model, far), offset(pairs, i, model, near))
                of_far = (f32(1) - share) * dot(vector(pairs, THERE, i), near)
                of_near = share * dot(vector(pairs, THERE, i), far)
                total = max(of_far + of_near, f32(0.05))
                ray = mix(far, of_far / total, near, of_near / total)
            x, y = offset(pairs, i, model, ray)
            root = pairs[WEIGHT, i] * scale * scale / (scale * scale + x * x + y * y)
            _equation(out, 0, i, vector(pairs, TO_X, i), ray, root, x)
            _equation(out, 1, i, vector(pairs, TO_Y, i), ray, root, y)
            misfits[i] = math.sqrt(x * x + y * y)


@kernel
def _descend(model: Array, normal: Array) -> None:
    """A least-squares step at right angles to the matrix, whose scale means nothing."""
    system = thread.local.array((9, 10), np.float64)
    for _ in rows(1):
        for _ in columns(1):
            trace = 1.0
            for i in range(9):
                trace += normal[11 * i]
            for i in range(9):
                for j in range(i, 9):
                    system[i, j] = normal[10 * i + j] + trace * model[i] * model[j]
                system[i, i] += 2e-6 * trace
                system[i, 9] = normal[10 * i + 9]
            eliminate(system)
            for i in range(9):
                model[i] += system[i, 9]


@reduction
def _list_usable(usable: Array, weights: Array) -> None:
    """The indices of the pairs that have weight, and in the last place how many they are."""
    for _ in rows(1):
        for _ in columns(1):
            count = 0
            for i in range(len(weights)):
                usable[0, count] = i
                count += weights[i] > 0
            usable[0, len(weights)] = count


@kernel
def _guess(_: Array, guesses: Array, pairs: Array, usable: Array, draws: Array) -> None:
    """A fundamental matrix from each handful of pairs, by a step of inverse iteration."""
    system, terms = thread.local.array((9, 10), np.float64), thread.local.array(9, np.float64)
    for _row in rows(1):
        for guess in columns(len(guesses)):
            for j in range(9):
                for k in range(9):
                    system[j, k] = 1e-11 * (j == k)
                system[j, 9] = draws[guess, j] - 0.5
            for draw in range(_SAMPLED):
                i = usable[int(draws[guess, draw] * usable[-1])]
                for j in range(9):
                    terms[j] = np.float64(pairs[THERE + j // 3, i]) * pairs[HERE + j % 3, i]
                for j in range(9):
                    for k in range(j, 9):
                        system[j, k] += terms[j] * terms[k]
            eliminate(system)
            size = 1e-30
            for j in range(9):
                size += system[j, 9] * system[j, 9]
            for j in range(9):
                guesses[guess, j] = system[j, 9] / math.sqrt(size)


@reduction
def _score(guesses: Array, pairs: Array) -> None:
    for guess in rows(len(guesses)):
        model, support = guesses[guess], f32(0)
        for i in columns(pairs.shape[1]):
            misfit = line(pairs, i, model)[2]
            support += pairs[WEIGHT, i] / (f32(1) + f32(100) * misfit * misfit)
        guesses[guess, 9] = row_sum(support)


@reduction
def _take_best(model: Array, guesses: Array) -> None:
    for _ in rows(1):
        top, first = f32(-1), f32(0)
        for guess in columns(len(guesses)):
            if guesses[guess, 9] > top:
                top, first = guesses[guess, 9], f32(len(guesses) - guess)
        highest = row_max(top)
        best = len(guesses) - int(max(row_max(first if top == highest else f32(0)), f32(1)))
        for j in columns(9):
            model[0, j] = guesses[best, j]


@reduction
def _spread(out: Array, misfits: Array, weights: Array, quantiles: Array, least: Scalar) -> None:
    """Each quantile of each row of misfits, by bisection on a scale that is finest near 0."""
    for index in rows(len(out)):
        values, quantile = misfits[index // len(quantiles)], quantiles[index % len(quantiles)]
        place, stride = f32(0), f32(5)
        for _ in range(10):
            level, excess = f32(0.01) * math.sinh(place), f32(0)
            for i in columns(len(values)):
                excess += weights[i] * (f32(values[i] < level) - quantile)
            place += -stride if row_sum(excess) >= 0 else stride
            stride *= f32(0.5)
        out[index] = max(f32(0.01) * math.sinh(place), least)


@reduction
def _bound_depth(out: Array, spreads: Array, pairs: Array, models: Array, ways: Array) -> None:
    """The least and the greatest depth of a still thing.

    The picture of a camera that drives ahead or back grows or shrinks, which tells near from far.
    """
    for _ in rows(1):
        count = steps_x = steps_y = ways_x = ways_y = squares = products = f32(0)
        for i in columns(pairs.shape[1]):
            (x, y), weight = depth_line(pairs, i, models)[1], pairs[WEIGHT, i]
            count, steps_x, steps_y = count + weight, steps_x + weight * x, steps_y + weight * y
            ways_x, ways_y = ways_x + weight * ways[ACROSS, i], ways_y + weight * ways[DOWN, i]
            squares += weight * (x * x + y * y)
            products += weight * (x * ways[ACROSS, i] + y * ways[DOWN, i])
        count, steps_x, steps_y = row_sum(count) + f32(1e-3), row_sum(steps_x), row_sum(steps_y)
        squares = row_sum(squares)
        variance = squares - (steps_x * steps_x + steps_y * steps_y) / count
        covariance = (
            row_sum(products) - (steps_x * row_sum(ways_x) + steps_y * row_sum(ways_y)) / count
        )
        growth, middle = covariance / (variance + f32(1e-6)), spreads[DEPTH, MIDDLE]
        below, above = spreads[DEPTH, LEAST] - middle, spreads[DEPTH, MOST] - middle
        low, high = f32(_EITHER) * below, f32(_EITHER) * above
        if variance > f32(0.25) * squares and abs(growth) > f32(0.2) * (above - below):
            near = f32(_NEARER) * max(abs(growth), f32(0.5) * (above - below))
            if growth > 0:
                low, high = min(f32(_FURTHER) * below, -growth), near
            else:
                low, high = -near, max(f32(_FURTHER) * above, -growth)
        out[0, 0], out[0, 1] = middle + low, middle + high
