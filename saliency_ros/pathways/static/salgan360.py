"""SalGAN360 (Chao et al. 2018): one network on the whole panorama and on undistorted views."""

import math

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.sphere import Equirectangular, latitudes, pixel_centres, rotation
from saliency_ros.cameras.spherical_picture import Gather, SphericalPicture
from saliency_ros.compute.device import Device, Network
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, kernel, rows
from saliency_ros.compute.sampling import bilinear, to_planes
from saliency_ros.compute.statistics import MAXIMUM, STATISTICS, measure
from saliency_ros.networks.network_file import InputSize
from saliency_ros.pacing.timetable import OUTDATED
from saliency_ros.pathways.finds import finds_for
from saliency_ros.pathways.static.network import SceneGate
from saliency_ros.pathways.static.presets import Preset
from saliency_ros.pathways.static.views import BackProjection

_GLOBAL, _LOCAL, _COVERED = range(3)


class Branch:
    """Runs a network on the views of `shape` from `first` on, a batch at a time, to bound memory.

    It fills `outputs`, each of which has a row for each of those views.
    """

    def __init__(
        self,
        device: Device,
        network: Network,
        gather: Gather,
        outputs: list[Array],
        *,
        shape: tuple[int, int],
        first: int = 0,
    ) -> None:
        self._device, self._network, self._gather = device, network, gather
        self.outputs, self._first = outputs, first
        batch = min(len(outputs[0]), device.batch_size)
        self._pixels = device.zeros((batch, *shape, 3), np.uint8)
        self.planes = device.zeros((batch, 3, *shape))

    def __call__(self) -> None:
        """Runs on the picture as it is now."""
        for start in range(0, len(self.outputs[0]), len(self.planes)):
            out, *others = (each[start : start + len(self.planes)] for each in self.outputs)
            pixels, planes = self._pixels[: len(out)], self.planes[: len(out)]
            self._gather(pixels, self._first + start)
            self._device.run(to_planes, planes, pixels.reshape(-1, 3 * pixels.shape[2]))
            self._network(out, planes, *others)


class SalGan360:
    """Writes the static map of `source` to `out`, equirectangular and level.

    `visible`, of the same shape, is 0 where the robot's body is.

    Attributes:
        branches: The network's work, in parts that can run side by side. `finish` follows them.
            If they run `in_turns`, each view is one. The whole panorama is the last.
        finds: The views' second output, if the network is `joint` and so has one.
    """

    def __init__(
        self,
        device: Device,
        network: Network,
        size: InputSize,
        *,
        preset: Preset,
        joint: bool,
        in_turns: bool,
        with_prior: bool,
        source: SphericalPicture,
        visible: Array,
        out: Array,
    ) -> None:
        self._device, self._preset, self._out, self._visible = device, preset, out, visible
        squashed = (size.height, size.width)
        whole = squashed if size.fixed else (preset.global_height, 2 * preset.global_height)
        turns, rays = preset.global_turns, Equirectangular(whole).rays(pixel_centres(whole))
        turned = (rays @ rotation(360 * turn / turns).T for turn in range(turns))
        gather = source.gather(turned, turns, max(whole[1], 2 * whole[0]) / math.tau)
        maps = device.zeros((turns, *(side // size.stride for side in whole)))
        self._global = Branch(device, network, gather, [maps], shape=whole)

        views, patch = preset.views, squashed if size.fixed else (preset.view_side,) * 2
        gather = views.gather(source, patch)
        maps = device.zeros((len(views.axes), *(side // size.stride for side in patch)))
        self.finds = [finds_for(device, len(maps), patch)] if joint else []
        count, outputs = len(maps), [maps, *self.finds]
        parts = {"views, first half": (0, count // 2), "views, second half": (count // 2, count)}
        if in_turns:
            parts = {f"view {index}": (index, index + 1) for index in range(count)}
        self.branches = {
            name: Branch(
                device, network, gather, [each[a:b] for each in outputs], shape=patch, first=a
            )
            for name, (a, b) in parts.items()
        } | {"whole panorama": self._global}

        self._maps = device.zeros((3, *out.shape))
        self._back = BackProjection(device, views, self._maps[_LOCAL], maps)
        maps.fill(1)
        self._back()
        self._maps[_COVERED] = self._maps[_LOCAL]
        self._statistics = device.zeros((2, STATISTICS))
        rows_down = len(out)
        self._prior = device.array(_equator_prior(rows_down) if with_prior else np.ones(rows_down))
        self._gate = SceneGate(device, whole, pixels_across=2 * out.shape[1])

    def trust(self, current: NDArray[np.bool_]) -> None:
        """On the host: says which of `branches` are up to date."""
        self._back.weights.host[:] = np.where(current[:-1], 1, OUTDATED)

    def finish(self) -> None:
        """Fuses what the branches found."""
        device, preset, maps = self._device, self._preset, self._maps
        self._back()
        device.run(_unturn, maps, self._global.outputs[0], self._visible)
        measure(device, self._statistics, maps[:_COVERED])
        shaping = f32(preset.global_weight), f32(preset.power)
        device.run(_fuse, self._out, maps, self._statistics, self._prior, *shaping)
        self._gate(self._out, self._global.planes[0])


def _equator_prior(height: int) -> NDArray[np.float64]:
    """For each row of a panorama: 1 at the horizon, and never nothing at the floor or ceiling."""
    degrees = np.degrees(latitudes(height)[:, 0])
    return np.asarray(0.4 + 0.6 * np.exp(-0.5 * (degrees / 17) ** 2))


@kernel
def _unturn(out: Array, maps: Array, visible: Array) -> None:
    """Blends the global maps, each trusted least at its own seam, and masks both branches."""
    turns, map_height, map_width = maps.shape
    _, height, width = out.shape
    for y in rows(height):
        at_y = (f32(y) + f32(0.5)) * f32(map_height) / f32(height) - f32(0.5)
        for x in columns(width):
            total = weights = f32(0)
            for turn in range(turns):
                share = (f32(x) + f32(0.5)) / f32(width) - f32(turn) / f32(turns)
                share = share + f32(1) if share < 0 else share
                weight = min(share, f32(1) - share, f32(0.2)) + f32(1e-6)
                total += weight * bilinear(maps, turn, share * f32(map_width) - f32(0.5), at_y)
                weights += weight
            out[_GLOBAL, y, x] = visible[y, x] * total / weights
            out[_LOCAL, y, x] *= visible[y, x]


@kernel
def _fuse(
    out: Array,
    maps: Array,
    statistics: Array,
    prior: Array,
    global_weight: Scalar,
    power: Scalar,
) -> None:
    """Each branch counts relative to its peak; where no view reaches, the global one stands in."""
    global_peak = max(statistics[_GLOBAL, MAXIMUM], f32(1e-12))
    local_peak = max(statistics[_LOCAL, MAXIMUM], f32(1e-12))
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            whole, local = maps[_GLOBAL, y, x] / global_peak, maps[_LOCAL, y, x] / local_peak
            local += max(f32(1) - maps[_COVERED, y, x], f32(0)) * whole
            fused = global_weight * whole + (f32(1) - global_weight) * local
            out[y, x] = math.pow(fused, power) * prior[y] * local_peak
