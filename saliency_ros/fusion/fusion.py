"""Combines the three maps by the chosen rule."""

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Kernel, Scalar, columns, f32, kernel, rows
from saliency_ros.compute.statistics import MAXIMUM, STATISTICS, measure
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


class Fusion:
    """Fuses `maps`, 3×H×W. `fit` replaces the learned rule's shipped numbers.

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
        fit: learned.Fit | None = None,
    ) -> None:
        self._device, self._maps, self._confidence = device, maps, confidence
        self._rule, self._floor = _choose_rule(config)
        shape = maps.shape[1:]
        fit = fit or (learned.Fit() if config.projection == "pinhole" else learned.ON_A_SPHERE)
        prior = fit.prior(shape) if self._rule is None else centre_prior(shape)
        self._prior = device.array(prior) if config.center_bias else None
        self._fit = device.array(fit)
        self._terms = device.zeros(maps.shape)
        self._statistics = device.zeros((3, STATISTICS))
        self._weights = device.zeros((1, rules.WEIGHTS))
        self._memory = device.zeros((rules.MEMORY,))
        self._frames_seen = device.mirror((1,))
        self._emphasis = device.mirror((3,))
        self._bias = device.mirror(shape)
        self.steer(config.weights, None)
        self.planes = device.zeros((4, *shape))
        self.fused = self.planes[3:]

    def advance(self, restart: bool) -> None:
        """Says whether the next frame follows no earlier one."""
        self._frames_seen.host[0] = 0 if restart else 1

    def steer(self, weights: WeightSettings, bias: NDArray[np.float32] | None) -> None:
        """Sets each pathway's weight, and a weight for each place, which may be of any size."""
        self._emphasis.host[:] = weights.static, weights.dynamic, weights.face
        size = self._bias.host.shape[::-1]
        self._bias.host[...] = (
            1 if bias is None else cv2.resize(bias, size, interpolation=cv2.INTER_AREA)
        )

    def __call__(self) -> None:
        """Runs on the maps as they are now."""
        self._emphasis.upload()
        self._bias.upload()
        if self._rule is None:
            self._by_fit()
        else:
            self._by_rule(self._rule)
        measure(self._device, self._statistics[:1], self.fused)
        planes = self.planes.reshape(-1, self.planes.shape[2])
        self._device.run(_scale, planes, self._statistics[0], f32(self._floor))

    def _by_rule(self, rule: Kernel) -> None:
        run, maps = self._device.run, self._maps
        self._frames_seen.upload()
        self._memory[:1] = self._frames_seen.device
        if self._prior is not None:
            maps = self._terms
            maps[...] = self._maps
            run(weigh_planes, maps[:FACE], self._prior)
        measure(self._device, self._statistics, maps)
        flat = maps.reshape(3, -1)
        run(rule, self._weights, self._statistics, flat, self._confidence, self._memory)
        run(_combine, self.planes, maps, self._weights[0], self._emphasis.device, self._bias.device)

    def _by_fit(self) -> None:
        run = self._device.run
        measure(self._device, self._statistics[:1], self._maps[:1])
        run(learned.to_terms, self._terms, self._maps, self._statistics, self._fit)
        run(learned.weigh, self._weights, self._terms.reshape(3, -1), self._fit)
        run(
            _combine,
            self.planes,
            self._terms,
            self._weights[0],
            self._emphasis.device,
            self._bias.device,
        )
        if self._prior is not None:
            run(weigh_planes, self.planes, self._prior)


def _choose_rule(config: Config) -> tuple[Kernel | None, float]:
    """A published rule or None for the learned one, and the least value shown at full scale."""
    if config.fusion == "learned" or (config.fusion, config.model) == ("auto", "learned"):
        if "static" not in config.pathways:
            return None, 0.5 if "dynamic" in config.pathways else 0.02
        return None, 0.2 if config.center_bias else 1.0
    if config.fusion not in rules.TWO_PATH_RULES:
        return rules.max_skewness, 1.0
    both = "static" in config.pathways and "dynamic" in config.pathways
    return rules.TWO_PATH_RULES[config.fusion] if both else rules.plain_sum, 0.25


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
            out[3, y, x] = static + dynamic + face


@kernel
def _scale(planes: Array, statistics: Array, floor: Scalar) -> None:
    factor = f32(1) / max(statistics[MAXIMUM], floor)
    for y in rows(planes.shape[0]):
        for x in columns(planes.shape[1]):
            planes[y, x] = min(planes[y, x] * factor, f32(1))
