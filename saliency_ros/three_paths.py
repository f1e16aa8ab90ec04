"""The three pathways and their fusion, laid out on one device for frames of one size."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device, Task
from saliency_ros.config import Config
from saliency_ros.fusion.fusion import Fusion
from saliency_ros.fusion.rules import FACE
from saliency_ros.geometry.camera import CameraModel, Points
from saliency_ros.geometry.panoramic import PanoramicCamera
from saliency_ros.pathways.faces.face_map import FaceMap
from saliency_ros.pathways.gabor import cells
from saliency_ros.result import Face, Region

_PEAK_SMOOTHING = 1.2
"""In cells of `coarse`."""


class ThreePaths(ABC):
    """Owns every buffer that a frame passes through; each call overwrites the outputs.

    A subclass adds the pathways for its kind of camera. Make it while the device is active.

    Attributes:
        maps: Mˢ, Mᵈ and Mᶠ, unscaled, at half of `shape`.
        saliency: The fused map, 1×H×W, at `shape` rounded up to even numbers.
        coarse: The three cues and the fused map, smoothed, at an eighth of `shape`.
        tasks: The pathways' work, longest first, for when there are fewer cores than tasks.
    """

    panorama: PanoramicCamera | None = None
    fuse: Task

    def __init__(self, device: Device, config: Config, shape: tuple[int, int]) -> None:
        self.device, self.config, self.shape = device, config, shape
        self.maps = device.mirror((3, *cells(shape, 2)))
        self.saliency = device.mirror((1, *(2 * side for side in cells(shape, 2))))
        self.coarse = device.mirror((4, *cells(shape, 8)))
        self.tasks: dict[str, Task] = {}
        self._reduced = [device.zeros((4, *cells(shape, stride))) for stride in (4, 8)]
        self._face_map = FaceMap(device, config, self.maps.device[FACE], shape)
        self.fusion = Fusion(device, config, self.maps.device, self._face_map.mean_confidence)

    @abstractmethod
    def __call__(
        self, image: NDArray[np.uint8], interval: float | None, camera: CameraModel
    ) -> tuple[tuple[Face, ...], tuple[Region, ...]]:
        """Fills the outputs for an image that came `interval` seconds after the last, or first."""

    @abstractmethod
    def turn(self, shape: tuple[int, ...], camera: CameraModel) -> Points:
        """How the camera turned: the matrix from this frame's directions to the last one's."""

    @abstractmethod
    def serves(self, shape: tuple[int, ...]) -> bool:
        """Whether images of `shape` fit these buffers."""

    @contextmanager
    def _pathways_running(self, restart: bool) -> Iterator[None]:
        self.fusion.advance(restart)
        with ExitStack() as running:
            for task in self.tasks.values():
                task.start()
                running.callback(task.wait)
            yield

    def _fuse(self) -> None:
        device = self.device
        self.fusion()
        device.resize(self.saliency.device, self.fusion.fused)
        device.resize(self._reduced[0], self.fusion.planes)
        device.resize(self._reduced[1], self._reduced[0])
        device.blur(self.coarse.device, self._reduced[1], _PEAK_SMOOTHING)
        for output in (self.maps, self.saliency, self.coarse):
            output.download()
