"""Decides where each frame's pathways run, and keeps the buffers for it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.flat import FlatCamera
from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.reduced import Decoded, pixels_of
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.clock import FrameClock
from saliency_ros.compute.memory import release_memory
from saliency_ros.compute.select import Devices, Placement
from saliency_ros.config import Config, PanoramaSettings
from saliency_ros.errors import ConfigError, InputError
from saliency_ros.frame import Frame
from saliency_ros.pathways.known import pathway_named
from saliency_ros.pathways.pathway import Pathway
from saliency_ros.pathways.static.presets import choose_preset
from saliency_ros.schedule import trial
from saliency_ros.schedule.checks import check_image, checked_depth, checked_pose
from saliency_ros.schedule.layout import Layout
from saliency_ros.schedule.rates import paces_of

_VIEW_CHANGE = np.radians(1)
_MOST_UNRELEASED = 4
"""Python's collector sees few objects in a layout, not its megabytes, and so comes too seldom."""


def camera_for(
    config: Config, shape: tuple[int, ...], calibration: Calibration | None = None
) -> Camera:
    """The camera that the settings describe. It refuses a shape that cannot be its own."""
    if config.projection == "pinhole":
        return FlatCamera(config, shape, calibration)
    return SphericalCamera(config, shape)


class Schedule:
    """Making one loads the models, chooses the devices, and lays out a usual frame.

    Args:
        local: The pathways that run in this process.
        fuses: Whether the fusion does, with the rest of `config.pathways` from elsewhere.

    Attributes:
        layout: For the frame last prepared.
        warmed_on: What a photograph gave.
    """

    def __init__(self, config: Config, local: tuple[str, ...], fuses: bool = True) -> None:
        self.pathways: Mapping[str, Pathway] = {name: pathway_named(name)(config) for name in local}
        elsewhere = {name: pathway_named(name) for name in config.pathways if name not in local}
        self._elsewhere, self._model = elsewhere if fuses else None, config.model
        stages = [stage for name, each in self.pathways.items() for stage in each.stages or [name]]
        named = config.devices.values()
        self._devices = Devices(
            config.device, {s: named.get(s, "") for s in stages}, config.threads
        )
        self._clock, self._unreleased = FrameClock(), 0
        self._trusted: set[object] = set()

        quick = _quick(config)
        self._camera = camera_for(
            quick, (480, 640) if config.projection == "pinhole" else (960, 1920)
        )
        self._viewed: object = None
        self.layout = self._lay_out(quick, self._camera, warm_up=True)
        self._buffers = self._camera.buffers if quick is config else None

    def prepare(
        self,
        config: Config,
        calibration: Calibration | None,
        image: Decoded,
        stamp_ns: int | None = None,
        pose: ArrayLike | None = None,
        depth: NDArray[Any] | None = None,
    ) -> Frame:
        """Checks and times a frame, and loads it into a `layout` that fits it."""
        check_image(pixels := pixels_of(image))
        beside = checked_pose(pose), checked_depth(depth)
        camera = self._camera_for(config, image.shape[:2], calibration)
        fits = camera.buffers == self._buffers
        if not fits:
            self.layout, self._buffers = self._lay_out(config, camera), camera.buffers
            self._unreleased += 1
        if self._unreleased >= (1 if fits else _MOST_UNRELEASED):
            self._unreleased = 0
            release_memory()
        frame = Frame(pixels, *self._clock.advance(stamp_ns), camera, config, *beside)
        self.layout.load(frame)
        return frame

    def reset(self) -> None:
        """Makes the next frame the first."""
        self._clock.reset()

    def describe(self) -> dict[str, Any]:
        """The devices and the models in use, which may not be the ones asked for."""
        models = dict.fromkeys(("static", "face_detector", "face_detector_fallback"))
        for pathway in self.pathways.values():
            models |= pathway.describe()
        return self._devices.describe() | {"model": self._model} | models

    def _camera_for(
        self, config: Config, shape: tuple[int, ...], calibration: Calibration | None
    ) -> Camera:
        """Nothing remembered holds for another size or another lens."""
        viewed = shape, config.camera, calibration
        if viewed != self._viewed:
            before, self._camera = self._camera, camera_for(config, shape, calibration)
            self._viewed, turned = viewed, np.abs(self._camera.bearings - before.bearings).max()
            if shape != before.shape or turned > _VIEW_CHANGE:
                self._clock.reset()
        return self._camera

    def _lay_out(self, config: Config, camera: Camera, warm_up: bool = False) -> Layout:
        """On the first of the devices that can do it and, under `auto`, do it right."""

        def on(placement: Placement) -> Layout:
            paces = paces_of(config, camera, self._devices.placement.uses_a_gpu)
            return Layout(placement, config, camera, self.pathways, self._elsewhere, paces)

        while True:
            try:
                layout, fuses = on(self._devices.placement), self._elsewhere is not None
                tried = self._devices.placement.fusion.name, camera.buffers
                checks = self._devices.on_trial and _quick(config) is config
                if checks and tried not in self._trusted:
                    frames = trial.trial_frames(config, camera, 2)
                    self.warmed_on = trial.run(layout, frames, fuses)
                    trial.compare(self.warmed_on, trial.run(on(self._devices.cpu), frames, fuses))
                    self._trusted.add(tried)
                    self._unreleased += 1
                elif warm_up:
                    self.warmed_on = trial.run(layout, trial.trial_frames(config, camera, 1), fuses)
            except (ConfigError, InputError):
                raise
            except Exception as error:  # The driver and each library raise their own.
                self._devices.give_up(error)
            else:
                self._devices.announce()
                return layout


def _quick(config: Config) -> Config:
    """`config` itself, unless one of its frames can take minutes."""
    if config.projection != "pinhole" and choose_preset(config.panorama).views.cubes:
        return config.model_copy(update={"panorama": PanoramaSettings()})
    return config
