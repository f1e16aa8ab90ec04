"""Combines the maps by the chosen rule."""

from collections.abc import Container

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Kernel, columns, f32, kernel, rows
from saliency_ros.compute.statistics import MAXIMUM, PARTS, STATISTICS, measure
from saliency_ros.config import Config, WeightSettings
from saliency_ros.fusion import learned, rules
from saliency_ros.fusion.priors import centre_prior
from saliency_ros.fusion.rules import (
    ALL_THREE,
    DYNAMIC,
    DYNAMIC_FACE,
    FACE,
    MASK,
    STATIC,
    STATIC_DYNAMIC,
    STATIC_FACE,
)

_FRAMES_SEEN, _FLOOR, _BOTH, _CONTROLS = range(3, 7)
"""What the host tells the fusion, after each of the three pathways' weights."""


class Fusion:
    """Fuses `maps`, N×H×W: the model's three, then any others.

    Each other map X, taken up to 1, adds X·(1 + M) to what the first three fuse to.

    Attributes:
        fused: 1×H×W, in [0, 1].
        planes: What each pathway adds, then `fused`. A product of maps is credited to the more
            specific: faces before motion, and motion before contrast.
    """

    def __init__(
        self,
        device: Device,
        config: Config,
        maps: Array,
        confidence: Array,
        fit: learned.Fit = learned.FIT,
    ) -> None:
        self._device, self._maps, self._others = device, maps[:3], maps[3:]
        self._config, self._confidence, self._rule = config, confidence, _choose_rule(config)
        shape = maps.shape[1:]
        prior = fit.prior(shape) if self._rule is None else centre_prior(shape)
        self._prior = device.array(prior) if config.center_bias else None
        self._fit, self._one = device.array(fit), device.array([1])
        self._terms = device.zeros(self._maps.shape)
        self._statistics = device.zeros((3, STATISTICS))
        self._best = device.zeros((PARTS, 3))
        self._weights = device.zeros((1, rules.WEIGHTS))
        self._memory = device.zeros((rules.MEMORY,))
        self._controls = device.mirror((_CONTROLS,))
        self._bias = device.mirror(shape)
        self.steer(config.weights, None)
        self.expect(config.pathways)
        self.planes = device.zeros((len(maps) + 1, *shape))
        self.fused = self.planes[-1:]

    @property
    def is_learned(self) -> bool:
        """Otherwise the rule is a published one."""
        return self._rule is None

    def expect(self, pathways: Container[str]) -> None:
        """Says which pathways take part, which sets the least value that is shown at full scale."""
        static, dynamic = "static" in pathways, "dynamic" in pathways
        if self._rule is not None:
            floor = 1.0 if self._rule is rules.max_skewness else 0.25
        elif static:
            floor = 0.2 if self._config.center_bias else 1.0
        else:
            floor = 0.5 if dynamic else 0.02
        self._controls.host[_FLOOR], self._controls.host[_BOTH] = floor, static and dynamic

    def advance(self, restart: bool) -> None:
        """Says whether the next frame follows no earlier one."""
        self._controls.host[_FRAMES_SEEN] = 0 if restart else 1

    def steer(self, weights: WeightSettings, bias: NDArray[np.float32] | None) -> None:
        """Sets each pathway's weight, and a weight for each place, which may be of any size."""
        self._controls.host[:3] = weights.static, weights.dynamic, weights.face
        size = self._bias.host.shape[::-1]
        self._bias.host[...] = (
            1 if bias is None else cv2.resize(bias, size, interpolation=cv2.INTER_AREA)
        )

    def __call__(self) -> None:
        """Runs on the maps as they are now."""
        self._controls.upload()
        self._bias.upload()
        if self._rule is None:
            self._by_fit()
        else:
            self._by_rule(self._rule)
        self._scale(self._controls.device[_FLOOR:])
        if len(self._others):
            self._device.run(_add_others, self.planes, self._others, self._bias.device)
            self._scale(self._one)

    def _scale(self, floor: Array) -> None:
        measure(self._device, self._statistics[:1], self.fused)
        planes = self.planes.reshape(-1, self.planes.shape[2])
        self._device.run(_scale, planes, self._statistics[0], floor)

    def _by_rule(self, rule: Kernel) -> None:
        run, maps = self._device.run, self._maps
        controls = self._controls.device
        self._memory[:1] = controls[_FRAMES_SEEN : _FRAMES_SEEN + 1]
        if self._prior is not None:
            maps = self._terms
            maps[...] = self._maps
            run(weigh_planes, maps[:FACE], self._prior)
        measure(self._device, self._statistics, maps)
        flat = maps.reshape(3, -1)
        run(rule, self._weights, self._statistics, flat, self._confidence, self._memory)
        if rule is not rules.max_skewness:
            run(rules.plain_sum, self._weights, self._statistics, controls[_BOTH:])
        run(_combine, self.planes, maps, self._weights[0], controls, self._bias.device)

    def _by_fit(self) -> None:
        run = self._device.run
        measure(self._device, self._statistics[:1], self._maps[:1])
        run(learned.to_terms, self._terms, self._maps, self._statistics, self._fit)
        run(learned.find_best, self._best, self._terms.reshape(3, -1), self._fit)
        run(learned.weigh, self._weights, self._best, self._fit)
        run(
            _combine,
            self.planes,
            self._terms,
            self._weights[0],
            self._controls.device,
            self._bias.device,
        )
        if self._prior is not None:
            run(weigh_planes, self.planes, self._prior)


def _choose_rule(config: Config) -> Kernel | None:
    """A published rule, or None for the learned one."""
    if config.fusion == "learned" or (config.fusion, config.model) == ("auto", "learned"):
        return None
    return rules.TWO_PATH_RULES.get(config.fusion, rules.max_skewness)


@kernel
def weigh_planes(planes: Array, prior: Array) -> None:
    """Multiplies each of N×H×W planes by `prior`."""
    count, height, width = planes.shape
    for row in rows(count * height):
        plane, y = row // height, row % height
        for x in columns(width):
            planes[plane, y, x] *= prior[y, x]


@kernel
def _combine(out: Array, maps: Array, weights: Array, emphasis: Array, bias: Array) -> None:
    """The three cues, then their sum."""
    ws, wd, wf, mask = weights[STATIC], weights[DYNAMIC], weights[FACE], weights[MASK]
    wsd, wdf, wsf = weights[STATIC_DYNAMIC], weights[DYNAMIC_FACE], weights[STATIC_FACE]
    wsdf = weights[ALL_THREE]
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            s, d, f = maps[STATIC, y, x], maps[DYNAMIC, y, x], maps[FACE, y, x]
            d, f = d * emphasis[DYNAMIC], f * emphasis[FACE]
            static, dynamic = ws * emphasis[STATIC] * s, (wd + wsd * s) * d
            face = (wf + wdf * d + wsf * s + wsdf * s * d) * f
            if mask > 0:
                moving = s > mask and dynamic > static
                static, dynamic = (f32(0), dynamic) if moving else (static, f32(0))
            static, dynamic, face = static * bias[y, x], dynamic * bias[y, x], face * bias[y, x]
            out[STATIC, y, x], out[DYNAMIC, y, x], out[FACE, y, x] = static, dynamic, face
            out[-1, y, x] = static + dynamic + face


@kernel
def _add_others(out: Array, others: Array, bias: Array) -> None:
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            gain = bias[y, x] + out[-1, y, x]
            for index in range(len(others)):
                out[3 + index, y, x] = min(others[index, y, x], f32(1)) * gain
                out[-1, y, x] += out[3 + index, y, x]


@kernel
def _scale(planes: Array, statistics: Array, floor: Array) -> None:
    factor = f32(1) / max(statistics[MAXIMUM], floor[0])
    for y in rows(planes.shape[0]):
        for x in columns(planes.shape[1]):
            planes[y, x] = min(planes[y, x] * factor, f32(1))
