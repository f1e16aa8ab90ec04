"""The three pathways for an ordinary camera."""

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention.regions import describe_faces, flat_peaks, rank_regions
from saliency_ros.compute.device import Device
from saliency_ros.config import Config
from saliency_ros.fusion.rules import DYNAMIC, STATIC
from saliency_ros.geometry.camera import CameraModel, Points
from saliency_ros.geometry.resize import as_bgr, fitted_shape, resized
from saliency_ros.pathways.camera_motion import quadratic_model
from saliency_ros.pathways.dynamic import DynamicPathway
from saliency_ros.pathways.ego_motion import measured_turn
from saliency_ros.pathways.faces.choice import FaceModel
from saliency_ros.pathways.static_choice import StaticModel
from saliency_ros.result import Face, Region
from saliency_ros.three_paths import ThreePaths


class FlatPaths(ThreePaths):
    """All three pathways read one frame at the working size."""

    def __init__(
        self,
        device: Device,
        config: Config,
        input_shape: tuple[int, ...],
        static: StaticModel | None,
        faces: FaceModel | None,
    ) -> None:
        super().__init__(device, config, fitted_shape(input_shape, config.working_size))
        self._frame = device.mirror((*self.shape, 3), np.uint8)
        frame, maps = self._frame.device, self.maps.device
        self._detector = faces.detector(device, self._frame) if faces else None
        self.dynamic = None
        if static is not None:
            self.tasks["static"] = device.task([static.pathway(device, maps[STATIC], frame)])
        if self._detector is not None and self._detector.on_device is not None:
            self.tasks["face"] = device.task([self._detector.on_device])
        if "dynamic" in config.pathways:
            model = quadratic_model(self.shape)
            self.dynamic = DynamicPathway(device, config, maps[DYNAMIC], frame, model)
            self.tasks["dynamic"] = device.task([self.dynamic])
        self._upload = device.task([self._frame.upload])
        self.fuse = device.task([self._fuse])

    def __call__(
        self, image: NDArray[np.uint8], interval: float | None, camera: CameraModel
    ) -> tuple[tuple[Face, ...], tuple[Region, ...]]:
        """See `ThreePaths`."""
        restart, found = interval is None, np.zeros((0, 6))
        self._frame.host[...] = as_bgr(resized(image, self.shape))
        self._upload.run()
        if self.dynamic is not None:
            self.dynamic.advance(interval)
        with self._pathways_running(restart):
            if "face" in self.tasks:
                self.tasks["face"].wait()
            if self._detector is not None:
                found = self._detector.detections(restart)
                self._face_map.set_faces(found)
        self.fuse.run()

        shape, config = image.shape, self.config
        faces = describe_faces(found, self.shape, shape, camera)
        peaks = flat_peaks(self.coarse.host, faces, shape, camera, config.regions)
        return faces, rank_regions(peaks, faces, config.regions)

    def turn(self, shape: tuple[int, ...], camera: CameraModel) -> Points:
        """See `ThreePaths`."""
        if self.dynamic is None:
            return np.eye(3)
        return measured_turn(self.dynamic.ego_motion.host, shape, camera)

    def serves(self, shape: tuple[int, ...]) -> bool:
        """See `ThreePaths`."""
        return fitted_shape(shape, self.config.working_size) == self.shape

    def _fuse(self) -> None:
        self._face_map()
        super()._fuse()
