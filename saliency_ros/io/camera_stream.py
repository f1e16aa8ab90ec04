"""One camera's messages in, the output messages out. A node and a bag's replay share this."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from saliency_ros.checks import checked_depth
from saliency_ros.errors import InputError
from saliency_ros.geometry.axes import OPTICAL_TO_BODY
from saliency_ros.geometry.camera import Points
from saliency_ros.io.image_message import read_calibration
from saliency_ros.io.messages import Make, Outputs
from saliency_ros.io.overlay import Picture
from saliency_ros.io.plane_message import read_plane
from saliency_ros.io.stamps import nanoseconds
from saliency_ros.io.transforms import TransformTree
from saliency_ros.result import Result

if TYPE_CHECKING:
    from saliency_ros.pipeline import Pipeline

_log = logging.getLogger(__name__)
_DEPTHS_KEPT, _DEPTH_WITHIN_NS = 8, 150_000_000
_FROZEN_AFTER = 3
"""So many equal stamps in a row are a clock that does not run."""


class CameraStream:
    """Keeps what comes beside the images. The `on_` methods may be called during `process`.

    Attributes:
        faults: Why each optional input is not being used, by its name, while that lasts.
    """

    def __init__(self, pipeline: "Pipeline", make: Make) -> None:
        self.pipeline, self._make = pipeline, make
        self.faults: dict[str, str] = {}
        self._reported: set[str] = set()
        self._info: Any = None
        self._transforms = TransformTree()
        self._depths: deque[tuple[int, NDArray[Any]]] = deque(maxlen=_DEPTHS_KEPT)
        self._last_stamp_ns, self._repeats = 0, 0

    def on_camera_info(self, info: Any) -> None:
        """Takes a `CameraInfo`."""
        try:
            self.pipeline.calibration, self._info = read_calibration(info), info
            self._note("camera_info")
        except InputError as error:
            self._note("camera_info", error)

    def on_depth(self, message: Any) -> None:
        """Takes an `Image` that is aligned with the camera's."""
        try:
            depth = read_plane(message)
            checked_depth(depth[:1, :1])
            self._depths.append((nanoseconds(message.header.stamp), depth))
        except InputError as error:
            self._note("depth", error)

    def on_transforms(self, message: Any, static: bool) -> None:
        """Takes a `TFMessage`."""
        self._transforms.add(message, static)

    def on_bias(self, message: Any) -> None:
        """Takes an `Image`, which holds until the next; an empty one lifts the bias."""
        try:
            self.pipeline.bias = read_plane(message) if message.width or message.height else None
            self._note("saliency/bias")
        except InputError as error:
            self._note("saliency/bias", error)

    def process(self, header: Any, frame: Picture, arrival_ns: int) -> Outputs:
        """Runs on a decoded image. `arrival_ns` stands in for a stamp that says nothing."""
        (stamp_ns, pose, depth), outputs = self._prepare(header, frame, arrival_ns)
        return outputs(self.pipeline.process(frame, stamp_ns, pose=pose, depth=depth))

    def replay(self, frames: Iterable[tuple[Any, Picture, int]]) -> Iterator[Outputs]:
        """`process` for each, through `Pipeline.replay`. Call the `on_` methods from `frames`."""
        waiting: deque[Callable[[Result], Outputs]] = deque()

        def inputs() -> Iterator[tuple[Any, ...]]:
            for header, frame, arrival_ns in frames:
                beside, outputs = self._prepare(header, frame, arrival_ns)
                waiting.append(outputs)
                yield frame, *beside

        for result in self.pipeline.replay(inputs()):
            yield waiting.popleft()(result)

    def _prepare(
        self, header: Any, frame: Picture, arrival_ns: int
    ) -> tuple[tuple[Any, ...], Callable[[Result], Outputs]]:
        """The frame's stamp, pose and depth, and what makes its outputs."""
        config, stamp_ns = self.pipeline.config, nanoseconds(header.stamp)
        self._repeats = self._repeats + 1 if stamp_ns == self._last_stamp_ns else 0
        self._last_stamp_ns = stamp_ns
        if config.frame_id:
            header = self._make("std_msgs/Header", stamp=header.stamp, frame_id=config.frame_id)
        moment = arrival_ns if not stamp_ns or self._repeats >= _FROZEN_AFTER else stamp_ns
        beside = moment, self._pose(header.frame_id, stamp_ns), self._depth(stamp_ns)
        return beside, partial(Outputs, self._make, header, frame, config=config, info=self._info)

    def _pose(self, frame: str, stamp_ns: int) -> Points | None:
        config, pose = self.pipeline.config, None
        try:
            if config.fixed_frame:
                pose = self._transforms.pose(frame, config.fixed_frame, stamp_ns)
            self._note("TF")
        except InputError as error:
            self._note("TF", error)
        return pose @ OPTICAL_TO_BODY if pose is not None and config.frame_axes == "body" else pose

    def _depth(self, stamp_ns: int) -> NDArray[Any] | None:
        if not self.pipeline.config.gaze.use_depth:
            self._note("depth")
            return None
        gaps = [(abs(taken - stamp_ns), depth) for taken, depth in reversed(self._depths.copy())]
        gap, depth = min(gaps, key=lambda each: each[0], default=(0, None))
        if depth is not None and gap <= _DEPTH_WITHIN_NS:
            self._note("depth")
            return np.asarray(depth)
        if gaps:
            self._note("depth", f"the nearest is stamped {gap / 1e9:.2f} s from the image")
        elif "depth" not in self.faults:
            self._note("depth", "none has come")
        return None

    def _note(self, name: str, fault: object = None) -> None:
        if fault is None:
            self.faults.pop(name, None)
            return
        self.faults[name] = str(fault)
        if name not in self._reported:
            self._reported.add(name)
            _log.warning("Going on without %s: %s", name, fault)
