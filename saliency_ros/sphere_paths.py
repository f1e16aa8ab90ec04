"""The three pathways for a 360° camera."""

import math

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention.regions import rank_regions
from saliency_ros.attention.sphere_regions import SphereDescriber
from saliency_ros.compute.device import Device
from saliency_ros.config import Config
from saliency_ros.fusion.fusion import weigh_planes
from saliency_ros.fusion.rules import DYNAMIC, STATIC
from saliency_ros.geometry.camera import CameraModel, Points
from saliency_ros.geometry.panoramic import PanoramicCamera
from saliency_ros.geometry.resize import as_bgr
from saliency_ros.geometry.sphere import Equirectangular
from saliency_ros.panorama.faces import SphereFace, SphereFaces
from saliency_ros.panorama.mask import visible_sphere
from saliency_ros.panorama.motion import SphereMotion
from saliency_ros.panorama.presets import choose_preset
from saliency_ros.panorama.salgan360 import SalGan360
from saliency_ros.panorama.source import PanoramaSource
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.faces.choice import FaceModel
from saliency_ros.pathways.static_choice import StaticModel
from saliency_ros.result import Face, Region
from saliency_ros.three_paths import ThreePaths


class SpherePaths(ThreePaths):
    """Each pathway samples the views that it needs from the input; the maps are equirectangular."""

    def __init__(
        self,
        device: Device,
        config: Config,
        input_shape: tuple[int, ...],
        static: StaticModel | None,
        faces: FaceModel | None,
    ) -> None:
        height = 8 * round(config.working_size / 16)
        super().__init__(device, config, (height, 2 * height))
        maps = self.maps.device
        self.panorama = self._camera = PanoramicCamera(config, input_shape)
        self._source = PanoramaSource(device, self._camera)
        self._clear = visible_sphere(config.panorama, self._camera, maps.shape[1:])
        self._visible = device.array(self._clear)
        self._describer = SphereDescriber(self._camera, self.coarse.host.shape[1:])
        self._static = self.dynamic = None
        if static is not None:
            self._static = SalGan360(
                device,
                *static.network(device),
                preset=choose_preset(config.panorama),
                with_prior=config.panorama.equator_prior,
                source=self._source,
                visible=self._visible,
                out=maps[STATIC],
            )
            self.tasks |= {
                name: device.task([part]) for name, part in self._static.branches.items()
            }
        if "dynamic" in config.pathways:
            self.dynamic = SphereMotion(device, config, self._source, maps[DYNAMIC], self.shape)
            self.tasks["dynamic"] = device.task([self.dynamic])
        self._faces = SphereFaces(device, faces, self._source) if faces else None
        self._upload = device.task([self._source.upload])
        self.fuse = device.task([self._fuse])

    def __call__(
        self, image: NDArray[np.uint8], interval: float | None, camera: CameraModel
    ) -> tuple[tuple[Face, ...], tuple[Region, ...]]:
        """See `ThreePaths`. The settings describe a 360° camera, so `camera` is not used."""
        self._source.load(as_bgr(image))
        self._upload.run()
        if self.dynamic is not None:
            self.dynamic.advance(interval)
        with self._pathways_running(restart=interval is None):
            if self._faces is not None:
                self._faces.search(interval)
        found = self._faces.faces(interval or 0, self._carried_over) if self._faces else []
        found = [face for face in found if self._is_clear(face.direction)]
        self._face_map.set_faces(self._on_the_map(found))
        self.fuse.run()

        faces = self._describer.faces(found)
        peaks = self._describer.peaks(self.coarse.host, found, self.config.regions)
        return faces, rank_regions(peaks, faces, self.config.regions)

    def turn(self, shape: tuple[int, ...], camera: CameraModel) -> Points:
        """See `ThreePaths`."""
        mount = self._camera.mount
        return mount.T @ self._carried_over(np.eye(3)) @ mount

    def serves(self, shape: tuple[int, ...]) -> bool:
        """See `ThreePaths`."""
        return shape[:2] == self._camera.shape

    def _carried_over(self, direction: Points) -> Points:
        return self.dynamic.carried_over(direction) if self.dynamic else direction

    def _is_clear(self, direction: Points) -> bool:
        height, width = self._clear.shape
        x, y = Equirectangular(self._clear.shape).pixels(direction).astype(int)
        return bool(self._clear[min(y, height - 1), x % width] > 0)

    def _on_the_map(self, faces: list[SphereFace]) -> Detections:
        found = np.zeros((len(faces), 6))
        for row, face in zip(found, faces, strict=True):
            size = face.size * self.shape[1] / math.tau
            row[:2], row[2:4] = Equirectangular(self.shape).pixels(face.direction) - size / 2, size
            row[4] = face.confidence
        return found

    def _fuse(self) -> None:
        if self._static is not None:
            self._static.finish()
        self._face_map()
        self.device.run(weigh_planes, self.maps.device, self._visible)
        super()._fuse()
