"""The three pathways and their fusion, laid out on one device for frames of one size."""

from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device, Task
from saliency_ros.config import Config
from saliency_ros.fusion.fusion import Fusion
from saliency_ros.fusion.rules import DYNAMIC, FACE, STATIC
from saliency_ros.pathways.dynamic import DynamicPathway
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.faces.choice import FaceModel
from saliency_ros.pathways.faces.face_map import FaceMap
from saliency_ros.pathways.gabor import cells
from saliency_ros.pathways.static_choice import StaticModel

_PEAK_SMOOTHING = 1.2
"""In cells of `coarse`."""


class ThreePaths:
    """Owns every buffer that a frame passes through; each call overwrites the outputs.

    Attributes:
        maps: Mˢ, Mᵈ and Mᶠ, unscaled, at half of `shape`.
        saliency: The fused map, 1×H×W, at `shape` rounded up to even numbers.
        coarse: The three cues and the fused map, smoothed, at an eighth of `shape`.
    """

    def __init__(
        self,
        device: Device,
        config: Config,
        shape: tuple[int, int],
        static: StaticModel | None,
        faces: FaceModel | None,
    ) -> None:
        self.device, self.shape = device, shape
        with device.active():
            self._frame = device.mirror((*shape, 3), np.uint8)
            self.maps = device.mirror((3, *cells(shape, 2)))
            self.saliency = device.mirror((1, *(2 * side for side in cells(shape, 2))))
            self.coarse = device.mirror((4, *cells(shape, 8)))
            self._reduced = [device.zeros((4, *cells(shape, stride))) for stride in (4, 8)]
            frame, maps = self._frame.device, self.maps.device
            self._face_map = FaceMap(device, maps[FACE], shape, soft=config.model == "learned")
            self._fusion = Fusion(device, config, maps, self._face_map.mean_confidence)

            # Longest first, for when there are fewer cores than pathways.
            self.tasks: dict[str, Task] = {}
            self._detector = self.dynamic = None
            if static is not None:
                self.tasks["static"] = device.task(static.pathway(device, maps[STATIC], frame))
            if faces is not None:
                self._detector = faces.detector(device, self._frame)
            if self._detector is not None and self._detector.on_device is not None:
                self.tasks["face"] = device.task(self._detector.on_device)
            if "dynamic" in config.pathways:
                self.dynamic = DynamicPathway(device, config, maps[DYNAMIC], frame)
                self.tasks["dynamic"] = device.task(self.dynamic)
            self._upload = device.task(self._frame.upload)
            self.fuse = device.task(self._fuse)

    def __call__(self, frame: NDArray[np.uint8], interval: float | None) -> Detections:
        """Fills the outputs for a BGR frame `interval` seconds after the last; returns its faces."""
        restart = interval is None
        faces = np.zeros((0, 6))
        self._frame.host[...] = frame
        self._fusion.advance(restart)
        if self.dynamic is not None:
            self.dynamic.advance(interval)
        self._upload.run()
        with ExitStack() as running:
            for task in self.tasks.values():
                task.start()
                running.callback(task.wait)
            if "face" in self.tasks:
                self.tasks["face"].wait()
            if self._detector is not None:
                faces = self._detector.detections(restart)
                self._face_map.set_faces(faces)
        self.fuse.run()
        return faces

    def _fuse(self) -> None:
        device = self.device
        self._face_map()
        self._fusion()
        device.resize(self.saliency.device, self._fusion.fused)
        device.resize(self._reduced[0], self._fusion.planes)
        device.resize(self._reduced[1], self._reduced[0])
        device.blur(self.coarse.device, self._reduced[1], _PEAK_SMOOTHING)
        for output in (self.maps, self.saliency, self.coarse):
            output.download()
