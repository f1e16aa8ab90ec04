"""The dynamic pathway on the sphere."""

import math

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.sphere import Equirectangular, latitudes, pixel_centres
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, columns, kernel, rows
from saliency_ros.config import Config
from saliency_ros.pathways.motion.camera.spherical_turn import turning_model
from saliency_ros.pathways.motion.speed import Speed

_MARGIN = 64
"""Working pixels repeated past each side, so that the seam is no border to the filters."""

_FADE_FROM, _FADE_TO = math.radians(65), math.radians(80)
"""Latitudes. Nearer a pole, the least turn twists the image more than the filters can follow."""


class MotionView:
    """Fills `frame` with the level panorama at `shape`, and a margin at each side."""

    def __init__(self, device: Device, source: SphericalPicture, shape: tuple[int, int]) -> None:
        height, width = shape
        wide = (height, width + 2 * _MARGIN)
        rays = Equirectangular(shape).rays(pixel_centres(wide) - (_MARGIN, 0))
        self._gather = source.gather([rays], 1, width / math.tau)
        self.frame = device.zeros((*wide, 3), np.uint8)

    def __call__(self) -> None:
        """Runs on the source as it is now."""
        self._gather(self.frame[None])


class SphereMotion:
    """Writes Mᵈ for `source` to `out`, equirectangular and level, at half the working size."""

    def __init__(
        self,
        device: Device,
        config: Config,
        source: SphericalPicture,
        out: Array,
        camera: Camera,
    ) -> None:
        self._device, self._out, shape = device, out, camera.map_shape
        self._view = MotionView(device, source, shape)
        self._wide_map = device.zeros((len(out), out.shape[1] + _MARGIN))
        self.speed = Speed(
            device,
            config,
            camera,
            self._wide_map,
            self._view.frame,
            turning_model(shape[1]),
            _MARGIN,
        )
        north = latitudes(len(out))[:, 0]
        fade = ((_FADE_TO - np.abs(north)) / (_FADE_TO - _FADE_FROM)).clip(0, 1)
        # Away from the equator the image stretches sideways motion only; this is the mean.
        self._row_weights = device.array(fade * np.sqrt(np.cos(north)))

    def __call__(self) -> None:
        """Runs on the frame as it is now."""
        self._view()
        self.speed()
        self._device.run(_crop, self._out, self._wide_map, self._row_weights)

    def follow_camera(self) -> None:
        """See `Speed`."""
        self._view()
        self.speed.follow_camera()


@kernel
def _crop(out: Array, wide: Array, row_weights: Array) -> None:
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            out[y, x] = wide[y, x + _MARGIN // 2] * row_weights[y]
