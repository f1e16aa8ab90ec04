"""Optical flow from gradients, coarse to fine (Lucas and Kanade 1981). The learned model's."""

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, columns, f32, kernel, rows
from saliency_ros.compute.sampling import bilinear, clamp
from saliency_ros.pathways.motion.camera.fit import EXPOSURE, CameraMotion, gradient
from saliency_ros.pathways.motion.filters import CELL
from saliency_ros.pathways.motion.flow import predict
from saliency_ros.pathways.motion.pyramid import Pyramid

_WINDOW = 1.3
_DAMPING, _DAMPING_SHARE = 0.5, 0.05
"""In squared grey levels a cell, and as a share of the gradients. They hold the flow at rest
wherever there is little to follow, and along an edge."""


class GradientFlow:
    """Like `PhaseFlow`, at a fifth of the cost."""

    def __init__(self, device: Device, pyramid: Pyramid, camera: CameraMotion, levels: int) -> None:
        self._device, self._camera, self._levels = device, camera, []
        for stride in list(pyramid.current)[:levels][::-1]:
            both = pyramid.current[stride], pyramid.previous[stride]
            grid = both[0].shape[1:]
            buffers = *device.zeros((2, 2, *grid)), *device.zeros((2, 5, *grid))
            self._levels.append((f32(stride / CELL), both, *buffers))
        self._at_rest = device.zeros((2, 1, 1))
        self.flow: Array = self._levels[-1][2]

    def __call__(self) -> None:
        """Runs on the pyramid as it is now."""
        run, camera, coarser = self._device.run, self._camera, self._at_rest
        for size, both, flow, shift, products, pooled in self._levels:
            run(predict, flow, shift, coarser, camera.field, size)
            run(_multiply, products[0], products, *both, camera.motion, shift, flow)
            self._device.blur(pooled, products, _WINDOW)
            run(_solve, flow[0], flow, pooled)
            coarser = flow


@kernel
def _multiply(
    plane: Array,
    out: Array,
    current: Array,
    previous: Array,
    camera: Array,
    shift: Array,
    flow: Array,
) -> None:
    """The terms of each cell's equation in its whole flow, so that neighbours can be pooled."""
    height, width = plane.shape
    for y in rows(height):
        for x in columns(width):
            from_x, from_y = f32(x) + shift[0, y, x], f32(y) + shift[1, y, x]
            before = bilinear(previous, 0, from_x, from_y) * (f32(1) + camera[EXPOSURE])
            seen = f32(0 <= from_x <= f32(width - 1) and 0 <= from_y <= f32(height - 1))
            gx, gy = gradient(current, x, y)
            gx, gy = gx * seen, gy * seen
            change = current[0, y, x] - before + gx * flow[0, y, x] + gy * flow[1, y, x]
            out[0, y, x], out[1, y, x], out[2, y, x] = gx * gx, gx * gy, gy * gy
            out[3, y, x], out[4, y, x] = gx * change, gy * change


@kernel
def _solve(plane: Array, flow: Array, sums: Array) -> None:
    for y in rows(plane.shape[0]):
        for x in columns(plane.shape[1]):
            u, v, xy = flow[0, y, x], flow[1, y, x], sums[1, y, x]
            damping = f32(_DAMPING) + f32(_DAMPING_SHARE) * (sums[0, y, x] + sums[2, y, x])
            xx, yy = sums[0, y, x] + damping, sums[2, y, x] + damping
            xt, yt = sums[3, y, x], sums[4, y, x]
            scale = f32(1) / (xx * yy - xy * xy)
            flow[0, y, x] = clamp((yy * xt - xy * yt) * scale, u - f32(1.5), u + f32(1.5))
            flow[1, y, x] = clamp((xx * yt - xy * xt) * scale, v - f32(1.5), v + f32(1.5))
