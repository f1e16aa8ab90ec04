"""Combines the three maps by the chosen rule."""

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Kernel, Scalar, columns, f32, kernel, rows
from saliency_ros.compute.statistics import MAXIMUM, STATISTICS, measure
from saliency_ros.config import Config
from saliency_ros.fusion import rules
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
    """Fuses `maps`, 3×H×W.

    Attributes:
        fused: 1×H×W, in [0, 1].
        planes: What each pathway adds, then `fused`. A product of maps is credited to the more
            specific: faces before motion, and motion before contrast.
    """

    def __init__(self, device: Device, config: Config, maps: Array, confidence: Array) -> None:
        self._device, self._maps, self._confidence = device, maps, confidence
        self._rule, self._floor = _choose_rule(config)
        shape = maps.shape[1:]
        self._prior = device.array(centre_prior(shape)) if config.center_bias else None
        self._biased = maps if self._prior is None else device.zeros(maps.shape)
        self._statistics = device.zeros((3, STATISTICS))
        self._fused_statistics = device.zeros((1, STATISTICS))
        self._weights = device.zeros((1, rules.WEIGHTS))
        self._memory = device.zeros((rules.MEMORY,))
        self._frames_seen = device.mirror((1,))
        self.planes = device.zeros((4, *shape))
        self.fused = self.planes[3:]

    def advance(self, restart: bool) -> None:
        """Says whether the next frame follows no earlier one."""
        self._frames_seen.host[0] = 0 if restart else 1

    def __call__(self) -> None:
        """Runs on the maps as they are now."""
        device, maps = self._device, self._biased
        self._frames_seen.upload()
        self._memory[:1] = self._frames_seen.device
        if self._prior is not None:
            device.run(_bias, maps, self._maps, self._prior)
        measure(device, self._statistics, maps)
        flat = maps.reshape(3, -1)
        device.run(
            self._rule, self._weights, self._statistics, flat, self._confidence, self._memory
        )
        device.run(_combine, self.planes, maps, self._weights[0])
        measure(device, self._fused_statistics, self.fused)
        planes = self.planes.reshape(-1, maps.shape[2])
        device.run(_scale, planes, self._fused_statistics[0], f32(self._floor))


def _choose_rule(config: Config) -> tuple[Kernel, float]:
    """The rule, and the least value that it shows at full scale."""
    if config.fusion not in rules.TWO_PATH_RULES:
        return rules.max_skewness, 1.0
    both = "static" in config.pathways and "dynamic" in config.pathways
    return rules.TWO_PATH_RULES[config.fusion] if both else rules.plain_sum, 0.25


@kernel
def _bias(out: Array, maps: Array, prior: Array) -> None:
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            out[STATIC, y, x] = maps[STATIC, y, x] * prior[y, x]
            out[DYNAMIC, y, x] = maps[DYNAMIC, y, x] * prior[y, x]
            out[FACE, y, x] = maps[FACE, y, x]


@kernel
def _combine(out: Array, maps: Array, weights: Array) -> None:
    """The three cues, then their sum."""
    ws, wd, wf, mask = weights[STATIC], weights[DYNAMIC], weights[FACE], weights[MASK]
    wsd, wdf, wsf = weights[STATIC_DYNAMIC], weights[DYNAMIC_FACE], weights[STATIC_FACE]
    wsdf = weights[ALL_THREE]
    for y in rows(out.shape[1]):
        for x in columns(out.shape[2]):
            s, d, f = maps[STATIC, y, x], maps[DYNAMIC, y, x], maps[FACE, y, x]
            static, dynamic = ws * s, (wd + wsd * s) * d
            face = (wf + wdf * d + wsf * s + wsdf * s * d) * f
            if mask > 0:
                moving = s > mask and dynamic > static
                static, dynamic = (f32(0), dynamic) if moving else (static, f32(0))
            out[STATIC, y, x], out[DYNAMIC, y, x], out[FACE, y, x] = static, dynamic, face
            out[3, y, x] = static + dynamic + face


@kernel
def _scale(planes: Array, statistics: Array, floor: Scalar) -> None:
    factor = f32(1) / max(statistics[MAXIMUM], floor)
    for y in rows(planes.shape[0]):
        for x in columns(planes.shape[1]):
            planes[y, x] = min(planes[y, x] * factor, f32(1))
