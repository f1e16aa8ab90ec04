"""Frame in, `Result` out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ros.clock import FrameClock
from saliency_ros.compute.device import Device
from saliency_ros.compute.select import on_device
from saliency_ros.config import Config, PanoramaSettings
from saliency_ros.errors import InputError
from saliency_ros.flat_paths import FlatPaths
from saliency_ros.fusion.rules import MAP_FLOOR
from saliency_ros.geometry.pinhole import Calibration, Pinhole
from saliency_ros.panorama.presets import choose_preset
from saliency_ros.pathways.faces.choice import FaceModel
from saliency_ros.pathways.static_choice import StaticModel
from saliency_ros.result import PathwayMaps, Result
from saliency_ros.sphere_paths import SpherePaths
from saliency_ros.three_paths import ThreePaths


class Pipeline:
    """Saliency, faces, regions and a gaze target for the frames of one stream.

    Making one loads the models and runs a warm-up frame. Use it from one thread at a time.

    Attributes:
        calibration: The camera's intrinsics; while None, `camera.field_of_view` gives the rays.
    """

    def __init__(self, config: Config | None = None) -> None:
        self.config = config = config or Config()
        self.calibration: Calibration | None = None
        self._static = StaticModel(config) if "static" in config.pathways else None
        self.face_model = FaceModel(config.faces) if "face" in config.pathways else None
        self._clock = FrameClock()
        self._input_shape: tuple[int, ...] = ()
        self.paths = on_device(config.device, config.threads, self._warm_up)

    def process(self, image: NDArray[np.uint8], stamp_ns: int | None = None) -> Result:
        """Processes the stream's next frame.

        Args:
            image: uint8, H×W×3 BGR or H×W grey, of any size.
            stamp_ns: When it was taken. Without stamps, frames are 1/30 s apart.
        """
        _check(image)
        stamp_ns, interval = self._clock.advance(stamp_ns)
        if image.shape[:2] != self._input_shape:
            interval, self._input_shape = None, image.shape[:2]
        try:
            if self.paths.config is not self.config or not self.paths.serves(image.shape):
                self.paths = self._lay_out(self.paths.device, self.config, image.shape)
            faces, regions = self.paths(
                image,
                interval,
                Pinhole(
                    image.shape,
                    self.calibration
                    or Calibration.from_field_of_view(
                        image.shape, self.config.camera.field_of_view
                    ),
                ),
            )
        except BaseException:
            self.reset()  # The history may be half updated.
            raise

        paths = self.paths
        height, width = paths.shape
        return Result(
            stamp_ns=stamp_ns,
            saliency=np.minimum(paths.saliency.host[0, :height, :width], np.float32(1)),
            maps=PathwayMaps(paths.maps.host.copy(), paths.shape, MAP_FLOOR),
            faces=faces,
            regions=regions[: self.config.regions.max_count],
            gaze=regions[0] if regions else None,
            panorama=paths.panorama,
        )

    def reset(self) -> None:
        """Forgets every earlier frame."""
        self._clock.reset()

    def describe(self) -> dict[str, Any]:
        """The device and the models in use, which may not be the ones asked for."""
        return {
            "device": self.paths.device.name,
            "model": self.config.model,
            "static": self._static and self._static.name,
            "face_detector": self.face_model and self.face_model.name,
            "face_detector_fallback": self.face_model and self.face_model.fallback,
        }

    def _lay_out(self, device: Device, config: Config, shape: tuple[int, ...]) -> ThreePaths:
        kind = FlatPaths if config.projection == "pinhole" else SpherePaths
        with device.active():
            return kind(device, config, shape, self._static, self.face_model)

    def _warm_up(self, device: Device) -> ThreePaths:
        config, shape = self.config, (480, 640)
        if config.projection != "pinhole":
            shape = (960, 1920)
            if choose_preset(config.panorama).views.cubes:  # One frame of these can take minutes.
                config = config.model_copy(update={"panorama": PanoramaSettings()})
        image = np.zeros((*shape, 3), np.uint8)
        image[200:280, 280:360] = 255
        paths = self._lay_out(device, config, shape)
        paths(image, None, Pinhole(shape, Calibration.from_field_of_view(shape, 60)))
        if not np.isfinite(paths.saliency.host).all():
            raise ArithmeticError("the warm-up frame gave a map that is not finite")
        return paths


def _check(image: NDArray[np.uint8]) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"an image is a NumPy array, not {type(image).__name__}")
    shaped = image.ndim >= 2 and image.shape[2:] in ((), (1,), (3,), (4,)) and image.size
    if image.dtype != np.uint8 or not shaped:
        raise InputError(
            f"an image is uint8, H×W×3 (BGR) or H×W, not {image.dtype} of shape {image.shape}"
        )
