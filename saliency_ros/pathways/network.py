"""The learned model's static pathway."""

import math

import numpy as np

from saliency_ros.compute.device import Device, Network
from saliency_ros.compute.kernel import Array, columns, f32, kernel, rows
from saliency_ros.compute.sampling import clamp, to_planes
from saliency_ros.compute.statistics import STATISTICS, measure
from saliency_ros.networks.network_file import InputSize
from saliency_ros.pathways.noise import above_noise, noise_levels

_ORDINARY_PEAK = 0.08
"""The network's output for the best thing in a dull scene. The pathway counts in these."""

_CONTRAST_CELL = 16
_SURROUND_SIGMA = 1.5


class Shrinker:
    """Scales N×H×W planes down without aliasing: by halves, then the rest of the way."""

    def __init__(self, device: Device, shape: tuple[int, ...], to: tuple[int, ...]) -> None:
        self._device = device
        count, height, width = shape
        self._steps = []
        while height >= 2 * to[0] and width >= 2 * to[1]:
            height, width = height // 2, width // 2
            self._steps.append(device.zeros((count, height, width)))
        if (height, width) != to:
            self._steps.append(device.zeros((count, *to)))

    def __call__(self, planes: Array) -> Array:
        """The planes at the size asked for."""
        for smaller in self._steps:
            self._device.resize(smaller, planes)
            planes = smaller
        return planes


class NetworkPathway:
    """Writes the network's map for `frame` to `out`, or zeros if the frame shows only noise."""

    def __init__(
        self, device: Device, network: Network, size: InputSize, out: Array, frame: Array
    ) -> None:
        self._device, self._network, self._out, self._frame = device, network, out, frame
        height, width = size.for_image(frame.shape)
        self._planes = device.zeros((3, *frame.shape[:2]))
        self._to_input = Shrinker(device, self._planes.shape, (height, width))
        self._map = device.zeros((1, height // size.stride, width // size.stride))

        halvings = max(round(math.log2(_CONTRAST_CELL * width / frame.shape[1])), 0)
        grid = (max(height >> halvings, 1), max(width >> halvings, 1))
        self._to_cells = Shrinker(device, (3, height, width), grid)
        self._contrast = device.zeros((3, *grid))
        self._statistics = device.zeros((3, STATISTICS))
        cell = frame.shape[1] / grid[1]
        self._noise = device.array(noise_levels(np.array(1 / cell**2), 0.5 / cell))

    def __call__(self) -> None:
        """Runs on the frame as it is now."""
        device = self._device
        device.run(to_planes, self._planes, self._frame.reshape(len(self._frame), -1))
        image = self._to_input(self._planes)
        self._network(self._map, image[None])

        cells = self._to_cells(image)
        device.blur(self._contrast, cells, _SURROUND_SIGMA)
        device.run(_squared_difference, self._contrast.reshape(3, -1), cells.reshape(3, -1))
        measure(device, self._statistics, self._contrast)
        device.resize(self._out[None], self._map, cubic=True)
        device.run(_scale, self._out, self._statistics, self._noise)


@kernel
def _squared_difference(surround: Array, centre: Array) -> None:
    for y in rows(surround.shape[0]):
        for x in columns(surround.shape[1]):
            surround[y, x] = (centre[y, x] - surround[y, x]) * (centre[y, x] - surround[y, x])


@kernel
def _scale(out: Array, contrast: Array, noise: Array) -> None:
    """A network finds something in any picture, so the frame's contrast decides if it counts."""
    evidence = 0.0
    for colour in range(3):
        evidence = max(evidence, above_noise(contrast[colour], noise))
    factor = f32(clamp((evidence - 0.8) / 0.6, 0.0, 1.0) / _ORDINARY_PEAK)
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            out[y, x] = max(out[y, x], f32(0)) * factor
