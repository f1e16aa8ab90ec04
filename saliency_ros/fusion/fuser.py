"""From the pathways' findings to one map on the host."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import cells
from saliency_ros.compute.device import Device, Task
from saliency_ros.compute.kernel import Array
from saliency_ros.compute.resample import enlarged
from saliency_ros.config import PATHWAYS, Config
from saliency_ros.frame import Frame
from saliency_ros.fusion.face_map import FaceMap
from saliency_ros.fusion.finish import Finish
from saliency_ros.fusion.fusion import Fusion, weigh_planes
from saliency_ros.fusion.learned import FIT, Fit
from saliency_ros.fusion.rules import DYNAMIC
from saliency_ros.pathways.network_input import Shrinker
from saliency_ros.pathways.pathway import Findings, Pathway

_PEAK_SMOOTHING = 1.2
"""In cells of `coarse`."""


class Fused(NamedTuple):
    """A frame's outputs on the host, which the next frame leaves alone.

    Attributes:
        names: Of `maps`. The model's own three come first, whether or not they run.
        saliency: The fused map, at the working size.
        maps: Each pathway's, unscaled, at half of that size.
        coarse: What each adds to the fused map, and then that map: smoothed, at an eighth of it.
        boxes: By pathway, in working pixels.
        signs: By pathway, the table that `pathways/signs.py` describes.
        ignored: As `Pathway.ignored` gives it.
        turn: The matrix from this frame's directions to the last one's.
    """

    names: tuple[str, ...]
    saliency: NDArray[np.float32]
    maps: NDArray[np.float32]
    coarse: NDArray[np.float32]
    boxes: dict[str, NDArray[np.float64]]
    turn: Points
    droop: float
    ignored: Points
    signs: dict[str, Points]

    def ignores(self, x: float, y: float) -> bool:
        """Whether a point, in working pixels, is on something that is fixed to the camera."""
        return _inside(self.ignored, x, y)


def _inside(boxes: Points, x: float, y: float) -> bool:
    return bool(len(boxes)) and bool(
        ((boxes[:, :2] <= (x, y)) & (boxes[:, 2:] >= (x, y))).all(1).any()
    )


class Fuser:
    """The fusion's buffers for frames of one size. Make it while its device is active.

    Where one device does everything, `work` ends the pathways' own task. Otherwise `prepare` makes
    a task of it, which is fed through the host.
    """

    def __init__(
        self,
        device: Device,
        config: Config,
        camera: Camera,
        kinds: Mapping[str, type[Pathway]],
        fit: Fit = FIT,
    ) -> None:
        self._device, self._kinds, self._shape = device, kinds, camera.map_shape
        self._names = names = tuple(dict.fromkeys([*PATHWAYS, *kinds]))
        half, quarter, eighth = (cells(self._shape, stride) for stride in (2, 4, 8))
        self._maps = device.mirror((len(names), *half))
        self._map_of = {name: self._maps[index] for index, name in enumerate(names)}
        # The learned model's maps hold nothing finer than a quarter of the working size.
        self._halves = config.model == "learned" and config.fusion in ("auto", "learned")
        grid = quarter if self._halves else half
        self._inputs = device.zeros((len(names), *grid)) if self._halves else self._maps.device
        self._to_coarse = Shrinker(device, (len(names) + 1, *grid), eighth)
        self._fused = device.mirror((1, *grid))
        self._coarse = device.mirror((len(names) + 1, *eighth))
        self._clear = camera.visible(half)
        self._visible = None if self._clear is None else device.array(self._clear)
        self._drawn = {
            name: FaceMap(device, config, self._map_of[name].device, self._shape)
            for name, kind in kinds.items()
            if not kind.has_map
        }
        self._followers = {name: k.follower(camera) for name, k in kinds.items() if k.boxes}
        faces = self._drawn.get("face")
        confidence = faces.mean_confidence if faces else device.zeros((1,))
        self._fusion = Fusion(device, config, self._inputs, confidence, fit)
        self._finish = Finish(fit, camera) if self._fusion.is_learned else None
        self._restarts = True
        self._from_the_host = [name for name, kind in kinds.items() if kind.has_map]
        self._boxes_there: dict[str, Array] = {}
        self._steered: tuple[object, object] = (config.weights, None)
        self._task: Task | None = None
        self._last_drawn: list[bytes | None] | None = None

    def lend_map(self, name: str) -> Array:
        """Where a pathway on the fusion's own device leaves its map."""
        self._from_the_host.remove(name)
        return self._map_of[name].device

    def borrow_boxes(self, name: str, table: Array) -> None:
        """Takes where a pathway on the fusion's own device leaves its boxes."""
        self._boxes_there[name] = table

    @property
    def needs_the_host(self) -> bool:
        """Whether some map or boxes come through it."""
        return bool(self._from_the_host or self._drawn.keys() - self._boxes_there.keys())

    def prepare(self) -> None:
        """Makes the fusion a task of its own."""
        self._task = self._device.task([self.work])

    def begin(self, frame: Frame) -> None:
        """Before the frame's pathways start."""
        self._fusion.advance(restart=frame.interval is None)
        weights, bias = frame.config.weights, frame.bias
        self._restarts = weights != self._steered[0] or bias is not self._steered[1]
        if self._restarts:
            self._fusion.steer(weights, None if bias is None else frame.camera.stand_up(bias))
            self._steered = weights, bias

    def __call__(self, frame: Frame, findings: Findings) -> Fused:
        """Fuses what the pathways found, unless their task has done so."""
        turns = (self._kinds[name].turn(each, frame.camera) for name, each in findings.items())
        measured = next((each for each in turns if each is not None), None)
        turn = np.eye(3) if measured is None else measured
        fixed = (self._kinds[name].ignored(each) for name, each in findings.items())
        ignored = next((each for each in fixed if each is not None), np.zeros((0, 4)))
        boxes = {
            name: self._in_sight(follow(findings[name], frame, turn))
            for name, follow in self._followers.items()
            if name in findings
        }
        if self._task is not None and not self._has_fused(findings, boxes):
            for name in self._from_the_host:
                self._map_of[name].host[...] = findings[name].map if name in findings else 0
            for name, drawn in self._drawn.items():
                drawn.set_faces(boxes.get(name, np.zeros((0, 6))))
            self._fusion.expect(findings)
            self._task.run()
        fused, maps = self._fused.host[0].copy(), self._maps.host.copy()
        coarse = self._coarse.host.copy()
        signs = {name: f.tables["signs"] for name, f in findings.items() if "signs" in f.tables}
        if self._finish:
            if "face" in boxes and frame.config.weights.face:
                self._finish.raise_speakers(fused, coarse, boxes["face"], signs.get("face"))
            interval = None if self._restarts else frame.interval
            speeds = maps[DYNAMIC, ::2, ::2].copy() if self._halves else maps[DYNAMIC]
            fused = self._finish.steadied(fused, speeds, measured, interval)
        # Enlarging the map here also copies it, and leaves less to download.
        whole = enlarged(fused, (2 * maps.shape[1], 2 * maps.shape[2]))
        saliency = np.ascontiguousarray(whole[: self._shape[0], : self._shape[1]])
        in_world = {
            name: found[[not _inside(ignored, *(box[:2] + box[2:4] / 2)) for box in found]]
            for name, found in (boxes.items() if len(ignored) else ())
        } or boxes
        droop = findings["static"].droop if "static" in findings else 0.0
        return Fused(self._names, saliency, maps, coarse, in_world, turn, droop, ignored, signs)

    def work(self) -> None:
        """The device's part."""
        device, fusion = self._device, self._fusion
        for name in self._from_the_host:
            self._map_of[name].upload()
        for name, drawn in self._drawn.items():
            drawn(self._boxes_there.get(name))
        if self._visible is not None:
            device.run(weigh_planes, self._maps.device, self._visible)
        if self._halves:
            device.resize(self._inputs, self._maps.device)
        fusion()
        self._fused.device[...] = fusion.fused
        device.blur(self._coarse.device, self._to_coarse(fusion.planes), _PEAK_SMOOTHING)
        for output in (self._maps, self._fused, self._coarse):
            output.download()

    def _has_fused(self, findings: Findings, boxes: Mapping[str, Points]) -> bool:
        """Whether the device's part would only give the last frame's result again."""
        drawn = [boxes[name].tobytes() if name in boxes else None for name in self._drawn]
        before, self._last_drawn = self._last_drawn, drawn
        repeated = all(name in findings and findings[name].repeated for name in self._from_the_host)
        return repeated and drawn == before and self._fusion.is_learned and not self._restarts

    def _in_sight(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._clear is None:
            return boxes
        height, width = self._clear.shape
        x, y = ((boxes[:, :2] + boxes[:, 2:4] / 2) / 2).astype(int).T
        return np.asarray(boxes[self._clear[y.clip(0, height - 1), x % width] > 0])
