"""Frame in, `Result` out."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_ros.attention.attention import Attention, Observation
from saliency_ros.checks import check_image, checked_bias, checked_depth, checked_pose
from saliency_ros.clock import FrameClock
from saliency_ros.compute.device import Device
from saliency_ros.compute.select import on_device
from saliency_ros.config import Config, PanoramaSettings, needing_a_reload
from saliency_ros.errors import ConfigError
from saliency_ros.flat_paths import FlatPaths
from saliency_ros.fusion.rules import MAP_FLOOR
from saliency_ros.geometry.pinhole import Calibration
from saliency_ros.geometry.view import View
from saliency_ros.panorama.presets import choose_preset
from saliency_ros.pathways.faces.choice import FaceModel
from saliency_ros.pathways.static_choice import StaticModel
from saliency_ros.result import PathwayMaps, Result
from saliency_ros.sphere_paths import SpherePaths
from saliency_ros.three_paths import ThreePaths

_VIEW_CHANGE = np.radians(1)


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
        self._clock, self._attention = FrameClock(), Attention()
        self._bias: NDArray[np.float32] | None = None
        self._steered: tuple[object, ...] = ()
        self._viewed: tuple[object, ...] = ()
        self._stand_in: ThreePaths | None = None
        self._view = View(config, (1, 1), None)
        self.paths = on_device(config.device, config.threads, self._warm_up)

    def process(
        self,
        image: NDArray[np.uint8],
        stamp_ns: int | None = None,
        *,
        pose: ArrayLike | None = None,
        depth: NDArray[Any] | None = None,
    ) -> Result:
        """Processes the stream's next frame.

        Args:
            image: uint8, H×W×3 BGR or H×W grey, of any size.
            stamp_ns: When it was taken. Without stamps, frames are 1/30 s apart.
            pose: 4×4, from the optical frame to a fixed one. Without it, turns are seen.
            depth: Aligned with the image, of any size: float metres or uint16 millimetres.
        """
        check_image(image)
        pose, depth = checked_pose(pose), checked_depth(depth)
        config = self.config
        view = self._view_for(config, image.shape[:2])
        upright = view.upright
        stamp_ns, interval = self._clock.advance(stamp_ns)
        try:
            paths = self._paths_for(config, view)
            faces, regions = paths(upright.stand_up(image), interval, upright)
            height, width = paths.shape
            fused = np.minimum(paths.saliency.host[0, :height, :width], np.float32(1))
            saliency, turn = upright.lay_back(fused), paths.turn(upright.shape, upright)
            faces, regions = upright.place_back(faces), upright.place_back(regions)
            seen = Observation(faces, regions, saliency, view, turn, pose, depth)
            faces, regions, gaze = self._attention(seen, interval, config)
        except BaseException:
            self._clock.reset()  # The history may be half updated.
            raise
        return Result(
            stamp_ns=stamp_ns,
            saliency=saliency,
            maps=PathwayMaps(upright.lay_back(paths.maps.host.copy()), saliency.shape, MAP_FLOOR),
            faces=faces,
            regions=regions,
            gaze=gaze,
            panorama=paths.panorama,
        )

    def reset(self) -> None:
        """Forgets every earlier frame, with its tracks and inhibition. Ids start from 1."""
        self._attention = Attention()
        self._clock.reset()

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Changes `weights.*`, `gaze.*` or the other `LIVE` settings, and forgets nothing."""
        config = self.config.from_sources(None, changes, self.config.values())
        if fixed := needing_a_reload(self.config, config):
            raise ConfigError(f"changing {fixed[0]} takes a new Pipeline")
        self.config = config

    @property
    def bias(self) -> NDArray[np.float32] | None:
        """A weight for each place, of any size, laid out like `saliency`; uint8's 255 is 1."""
        return self._bias

    @bias.setter
    def bias(self, weights: NDArray[Any] | None) -> None:
        self._bias = checked_bias(weights)

    def describe(self) -> dict[str, Any]:
        """The device and the models in use, which may not be the ones asked for."""
        return {
            "device": self.paths.device.name,
            "model": self.config.model,
            "static": self._static and self._static.name,
            "face_detector": self.face_model and self.face_model.name,
            "face_detector_fallback": self.face_model and self.face_model.fallback,
        }

    def _view_for(self, config: Config, shape: tuple[int, ...]) -> View:
        """The camera's geometry. Nothing remembered holds for another size or another lens."""
        viewed = shape, config.camera, self.calibration
        if viewed != self._viewed:
            before, self._view = self._view, View(config, shape, self.calibration)
            self._viewed = viewed
            if (
                shape != before.shape
                or np.abs(self._view.bearings - before.bearings).max() > _VIEW_CHANGE
            ):
                self._clock.reset()
        return self._view

    def _paths_for(self, config: Config, view: View) -> ThreePaths:
        paths, bias, shape = self.paths, self._bias, view.upright.shape
        if self._stand_in is paths or not paths.serves(shape):
            self.paths = paths = self._lay_out(paths.device, config, shape)
            self._stand_in = None
        steering = paths, config, bias
        if not (self._steered and all(map(operator.is_, steering, self._steered))):
            paths.fusion.steer(
                config.weights, None if bias is None else view.upright.stand_up(bias)
            )
            self._steered = steering
        return paths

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
        self._stand_in = None if config is self.config else paths
        view = View(config, shape, None)
        faces, regions = paths(image, None, view.camera)
        turn, depth = paths.turn(shape, view.camera), np.ones((1, 1), np.float32)
        seen = Observation(faces, regions, np.zeros_like(depth), view, turn, None, depth)
        Attention()(seen, None, config)
        if not np.isfinite(paths.saliency.host).all():
            raise ArithmeticError("the warm-up frame gave a map that is not finite")
        return paths
