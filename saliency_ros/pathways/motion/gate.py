"""Decides where the flow is real. Phase gives noise as confident a flow as it gives a person."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    columns,
    f32,
    kernel,
    reduction,
    row_sum,
    rows,
)
from saliency_ros.compute.sampling import bilinear
from saliency_ros.pathways.motion.camera.fit import EXPOSURE, CameraMotion, gradient
from saliency_ros.pathways.motion.pyramid import Pyramid
from saliency_ros.pathways.motion.world.patches import BASELINE
from saliency_ros.pathways.motion.world.verdicts import at_rest
from saliency_ros.pathways.motion.world.world import FULL_BASELINE, World

_CHANGE, _UNEXPLAINED, _TEXTURE, _ALIASED = range(4)

_ALIASING = 0.25
"""The share of an edge's energy that looks like change when it is moved by part of a cell."""

# Energies, in squared grey levels.
_LEAST_CHANGE = 0.2**2
_LEAST_EXPLAINED = 0.5
_LEAST_TEXTURE = 4.0
"""Compression makes flat areas flicker in blocks fainter than this."""

_ABOVE_CHANCE = 10.0
"""In times the noise. By chance, the flow explains up to about 9 somewhere in a grainy JPEG."""

_SCENE_CUT = 100.0
"""Beyond any sensor's noise: the two frames show different things."""


class MotionGate:
    """Opens where the frame has changed, near cells where the flow clearly explains the change.

    Attributes:
        evidence: For each cell of the flow: from 0 to 1; and the energy of its change.
    """

    def __init__(
        self, device: Device, pyramid: Pyramid, camera: CameraMotion, flow: Array, world: World
    ) -> None:
        self._device = device
        self._inputs = (*pyramid.details, camera.motion, camera.field, flow)
        self._rest = world.geometry.spreads, world.controls.device
        self._energies, self._local = device.zeros((2, 4, *flow.shape[1:]))
        self._certain, self._gate = device.zeros((2, 1, *flow.shape[1:]))
        self._noise = device.zeros((1,))
        self.evidence = self._gate[0], self._local[_CHANGE]

    def __call__(self) -> None:
        """Fills `evidence`."""
        device, local = self._device, self._local
        device.run(_energies, self._energies, *self._inputs, *self._rest)
        device.blur(local, self._energies, 1.2)
        device.run(_noise_level, self._noise, local[_UNEXPLAINED].reshape(-1))
        device.run(_certainly_moving, self._certain[0], local, self._noise)
        device.blur(self._gate, self._certain, 2.0)
        device.run(_open, self._gate[0], local[_CHANGE], self._noise)


@kernel
def _energies(
    out: Array,
    current: Array,
    previous: Array,
    camera: Array,
    field: Array,
    flow: Array,
    spreads: Array,
    controls: Array,
) -> None:
    """The change that the camera leaves, what the flow leaves of that, and the texture."""
    _, height, width = out.shape
    # Over the first frames, a slow slide has not yet come to enough to tell it from rest.
    rests = at_rest(spreads) and controls[BASELINE] >= f32(FULL_BASELINE)
    aliasing = f32(_ALIASING) * f32(not rests)
    for y in rows(height):
        for x in columns(width):
            from_x, from_y = f32(x) + field[0, y, x], f32(y) + field[1, y, x]
            now = current[0, y, x] / max(f32(1) + camera[EXPOSURE], f32(0.1))
            change = now - bilinear(previous, 0, from_x, from_y)
            left = now - bilinear(previous, 0, from_x + flow[0, y, x], from_y + flow[1, y, x])
            # The details of what slides in or out at the border differ between the frames.
            rim = f32(0.5) + min(f32(8) * (abs(field[0, y, x]) + abs(field[1, y, x])), f32(4))
            inside_x = min(f32(x), from_x) > rim and max(f32(x), from_x) < width - 1 - rim
            inside_y = min(f32(y), from_y) > rim and max(f32(y), from_y) < height - 1 - rim
            seen = f32(inside_x and inside_y)
            gx, gy = gradient(current, x, y)
            out[_CHANGE, y, x] = seen * change * change
            out[_UNEXPLAINED, y, x] = seen * left * left
            out[_TEXTURE, y, x] = texture = gx * gx + gy * gy
            between_x, between_y = from_x - f32(int(from_x)), from_y - f32(int(from_y))
            between = between_x * (f32(1) - between_x) + between_y * (f32(1) - between_y)
            out[_ALIASED, y, x] = seen * aliasing * between * texture


@reduction
def _noise_level(out: Array, unexplained: Array) -> None:
    """The geometric mean of what no motion explains, leaving out clipped and frozen areas."""
    samples = len(unexplained) // 3
    for _ in rows(1):
        logarithms = count = f32(0)
        for i in columns(samples):
            energy = unexplained[3 * i]
            if energy > f32(2e-3):
                logarithms, count = logarithms + math.log(energy), count + f32(1)
        logarithms, count = row_sum(logarithms), row_sum(count)
        # In a noiseless picture the only cells left are the outlines of what moves.
        out[0] = math.exp(logarithms / count) if count > 0.3 * samples else f32(0)


@kernel
def _certainly_moving(out: Array, energies: Array, noise: Array) -> None:
    least = max(f32(_LEAST_EXPLAINED), f32(_ABOVE_CHANCE) * noise[0])
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            # Any flow explains a little of any change by chance.
            explained = energies[_CHANGE, y, x] - f32(1.15) * energies[_UNEXPLAINED, y, x]
            explained -= energies[_ALIASED, y, x]
            textured = energies[_TEXTURE, y, x] > _LEAST_TEXTURE
            out[y, x] = f32(explained > least and textured and noise[0] < _SCENE_CUT)


@kernel
def _open(nearness: Array, change: Array, noise: Array) -> None:
    least = max(f32(_LEAST_CHANGE), f32(2) * noise[0])
    for y in rows(nearness.shape[0]):
        for x in columns(nearness.shape[1]):
            nearness[y, x] = min(f32(30) * nearness[y, x], f32(1)) * f32(change[y, x] > least)
