"""One camera's messages in, the output messages out. A node and a bag's replay share this."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.axes import OPTICAL_TO_BODY
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.reduced import Decoded, pixels_of
from saliency_ros.clock import Moment, StampRule
from saliency_ros.config import Config
from saliency_ros.errors import ConfigError, InputError
from saliency_ros.media.seen_layout import LayoutWatch
from saliency_ros.messages.camera_info import is_rectified, misfit, read_calibration
from saliency_ros.messages.image_message import read_plane
from saliency_ros.messages.outputs import Make, Outputs
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.messages.stream.depth import Depths
from saliency_ros.messages.stream.interleaving import Interleaving
from saliency_ros.messages.stream.patience import Patience
from saliency_ros.messages.stream.steering import Steering, View
from saliency_ros.messages.stream.transforms import TransformTree
from saliency_ros.result import Event, Result

if TYPE_CHECKING:
    from saliency_ros.pipeline import Pipeline

_log = logging.getLogger(__name__)
_INFOS_KEPT = 8


class _Model(Protocol):
    config: Config
    calibration: Calibration | None

    def reset(self) -> None: ...


_Pipeline = TypeVar("_Pipeline", bound=_Model)


class Prepared(NamedTuple):
    """What is known of a frame. `info` is its `CameraInfo`, if that can rectify it."""

    header: Any
    moment: Moment
    info: Any
    pose: Points | None
    depth: NDArray[Any] | None


class Stream(Generic[_Pipeline]):
    """Keeps what comes beside the images, for a whole pipeline or for a pathway that runs alone.

    The `on_` methods may be called while a frame is being processed.

    Args:
        topics: The names of the `image` and `depth` topics, which say whether they are rectified.
        live: Whether the `on_` methods are called by another thread, which is worth waiting for.

    Attributes:
        faults: What the frames have to do without, and why, while that lasts.
        needs_transforms: Whether depth has come in another frame than the camera's.
    """

    def __init__(
        self,
        pipeline: _Pipeline,
        make: Make,
        topics: Mapping[Any, str] | None = None,
        live: bool = False,
    ) -> None:
        self.pipeline, self._make = pipeline, make
        self.faults: dict[str, str] = {}
        self.needs_transforms = False
        self._reported: set[str] = set()
        self._named_rectified = is_rectified((topics or {}).get("image", ""))
        self._depths = Depths(is_rectified((topics or {}).get("depth", "")))
        self._infos: deque[Any] = deque(maxlen=_INFOS_KEPT)
        self._lenses, self._mixed_lenses = Interleaving("camera_info"), ""
        self._was_calibrated = self._rectifiable = False
        self._lens: Calibration | None = None
        self._read_info: Any = None
        self._read_for: object = None
        self._transforms, self._patience = TransformTree(), Patience(live)
        self._layout = LayoutWatch()
        self._stamps, self._cameras = StampRule(), Interleaving()

    @property
    def inputs(self) -> tuple[str, ...]:
        """Which of a pose and depth are looked up, where the settings ask for them."""
        return "pose", "depth"

    def replace(self, pipeline: _Pipeline) -> None:
        """Goes on with another pipeline, and with all that has been heard."""
        self.pipeline = pipeline

    def reset(self) -> None:
        """Forgets every earlier frame. Call it between frames."""
        self.pipeline.reset()
        self._stamps, self._cameras = StampRule(), Interleaving()

    def on_camera_info(self, info: Any) -> None:
        """Takes a `CameraInfo`."""
        self._infos.append(info)
        name = f"{info.header.frame_id!r:.60} with a focal length of {info.k[0]:.3g}"
        self._mixed_lenses = self._lenses.hear(name)

    def on_depth(self, message: Any) -> None:
        """Takes an `Image`."""
        self._depths.add(message)
        self._patience.wake()

    def on_depth_info(self, info: Any) -> None:
        """Takes the depth camera's `CameraInfo`."""
        self._depths.info = info
        self._patience.wake()

    def on_transforms(self, message: Any, static: bool) -> None:
        """Takes a `TFMessage`."""
        self._transforms.add(message, static)
        self._patience.wake()

    def prepare(self, header: Any, frame: Decoded, arrival_ns: int, sent_ns: int = 0) -> Prepared:
        """Times the next frame, finds its pose and its depth, and gives the pipeline its lens.

        `sent_ns` stands in for a stamp that says nothing, since every process is told the same.
        Where it is not known, `arrival_ns` does.
        """
        config, given_frame = self.pipeline.config, header.frame_id
        moment = self._stamps.mend(nanoseconds(header.stamp), sent_ns or arrival_ns)
        if moment.afresh and moment.camera_ns:
            self._transforms.rewind(moment.camera_ns)
        self._note(
            "a camera of its own", self._cameras.see(given_frame, frame) or self._mixed_lenses
        )
        self._note("a sure layout", self._layout.doubt(config, pixels_of(frame)))
        if config.frame_id:
            header = self._make("std_msgs/Header", stamp=header.stamp, frame_id=config.frame_id)
        info = self._calibrate(given_frame, frame.shape)
        pose = self._pose(header.frame_id, moment.camera_ns)
        depth = self._depth(header.frame_id, given_frame, moment.camera_ns)
        return Prepared(header, moment, info, pose, depth)

    def _calibrate(self, frame: str, shape: tuple[int, ...]) -> Any:
        """Gives the pipeline its lens. Returns the `CameraInfo` if that can rectify the frame."""
        config, infos = self.pipeline.config, list(self._infos.copy())
        if not infos or config.projection != "pinhole":
            return None
        info = ([each for each in infos if each.header.frame_id in (frame, "")] or infos)[-1]
        setting = config.camera.rectified
        rectified = self._named_rectified if setting == "auto" else bool(setting)
        if info is not self._read_info or (rectified, shape) != self._read_for:
            self._read_info, self._read_for = info, (rectified, shape)
            self._read_lens(info, rectified, shape)
        self.pipeline.calibration = self._lens
        return info if self._rectifiable else None

    def _read_lens(self, info: Any, rectified: bool, shape: tuple[int, ...]) -> None:
        lens, doubt, fault = None, "", ""
        try:
            lens, doubt = read_calibration(info, rectified)
        except InputError as error:
            fault = str(error)
        if self._was_calibrated and not (lens or fault):
            fault = "K has become all zeros"
        self._lens, self._rectifiable = lens, bool(lens and not (rectified or doubt))
        self._was_calibrated |= lens is not None
        remedy = "; rays follow camera.field_of_view, so set that or calibrate the camera"
        self._note("camera_info", fault and fault + remedy)
        self._note("a sure camera_info", doubt or (lens and misfit(info, lens, shape)))

    def _pose(self, frame: str, stamp_ns: int) -> Points | None:
        config, pose = self.pipeline.config, None
        try:
            if config.fixed_frame and "pose" in self.inputs:
                pose = self._patience("TF", partial(self._in, config.fixed_frame, frame, stamp_ns))
            self._note("TF")
        except InputError as error:
            self._note("TF", error)
        return pose

    def _in(self, other_frame: str, frame: str, stamp_ns: int) -> Points:
        """4×4, from the camera's optical axes to another frame."""
        pose = self._transforms.pose(frame, other_frame, stamp_ns)
        return pose @ OPTICAL_TO_BODY if self.pipeline.config.frame_axes == "body" else pose

    def _depth(self, frame: str, given_frame: str, stamp_ns: int) -> NDArray[Any] | None:
        def locate(depth_frame: str) -> Points:
            self.needs_transforms = True
            return np.asarray(np.linalg.inv(self._in(depth_frame, frame, stamp_ns)), float)

        depth = None
        try:
            if self.pipeline.config.gaze.use_depth and "depth" in self.inputs:
                frames = {each.lstrip("/") for each in (frame, given_frame) if each}
                lens = self.pipeline.calibration
                find = partial(self._depths.aligned, stamp_ns, frames, lens, locate)
                depth = self._patience("depth", find)
            self._note("depth")
        except InputError as error:
            self._note("depth", error)
        return depth

    def _note(self, name: str, fault: object = None) -> None:
        if not fault:
            self.faults.pop(name, None)
            return
        self.faults[name] = str(fault)
        if name not in self._reported:
            self._reported.add(name)
            _log.warning("Going on without %s: %s", name, fault)


class CameraStream(Stream["Pipeline"]):
    """Runs a whole pipeline.

    Attributes:
        steering: Takes the commands and the detections, which apply from the next frame.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.steering = Steering(self._transforms, self._patience)
        self._since_ns: int | None = None
        self._present: set[int] = set()

    def replace(self, pipeline: "Pipeline") -> None:
        """See `Stream`. The bias may never be sent again."""
        pipeline.bias = self.pipeline.bias
        super().replace(pipeline)
        self._since_ns = None

    def reset(self) -> None:
        """See `Stream`."""
        super().reset()
        self._since_ns = None

    def on_bias(self, message: Any) -> None:
        """Takes an `Image`, which holds until the next; an empty one lifts the bias."""
        try:
            self.pipeline.bias = read_plane(message) if message.width or message.height else None
            self._note("saliency/bias")
        except InputError as error:
            self._note("saliency/bias", error)

    def on_settings(self, changes: Mapping[str, Any]) -> None:
        """Takes those that were changed while a bag was recorded. Call it between frames."""
        try:
            self.pipeline.adjust(changes)
        except ConfigError as error:
            self.pipeline.refuse(str(error))

    def process(self, header: Any, frame: Decoded, arrival_ns: int, sent_ns: int = 0) -> Outputs:
        """Runs on a decoded image. See `prepare` for the times."""
        (stamp_ns, *beside), outputs = self._begin(header, frame, arrival_ns, sent_ns)
        named = dict(zip(("pose", "depth", "detections", "frames"), beside, strict=True))
        return outputs(self.pipeline.process(frame, stamp_ns, **named))

    def replay(self, frames: Iterable[tuple[Any, Decoded, int]]) -> Iterator[Outputs]:
        """`process` for each, through `Pipeline.replay`. Call the `on_` methods from `frames`."""
        waiting: deque[Callable[[Result], Outputs]] = deque()

        def inputs() -> Iterator[tuple[Any, ...]]:
            for header, frame, arrival_ns in frames:
                beside, outputs = self._begin(header, frame, arrival_ns)
                waiting.append(outputs)
                yield frame, *beside

        for result in self.pipeline.replay(inputs()):
            yield waiting.popleft()(result)

    def _begin(
        self, header: Any, frame: Decoded, *times: int
    ) -> tuple[tuple[Any, ...], Callable[[Result], Outputs]]:
        """What `Pipeline.replay` takes after the image, and what makes the frame's outputs."""
        heard, given = self.steering.take(), header
        header, moment, info, pose, depth = self.prepare(given, frame, *times)
        config, lens = self.pipeline.config, self.pipeline.calibration
        view = View(header.frame_id, given, frame.shape, moment, pose, config)
        detections, frames = self.steering.steer(self.pipeline, heard, view)
        for name, fault in self.steering.faults.items():
            self._note(name, fault)
        restarted = self._since_ns is None
        since_ns = self._since_ns = moment.stamp_ns if self._since_ns is None else self._since_ns

        def outputs(result: Result) -> Outputs:
            events = self._with_leavers(result.events, restarted)
            result = replace(result, stamp_ns=moment.stamp_ns, events=events)
            return Outputs(self._make, header, frame, result, config, lens, info, since_ns)

        return (moment.steady_ns, pose, depth, detections, frames), outputs

    def _with_leavers(self, events: tuple[Event, ...], restarted: bool) -> tuple[Event, ...]:
        """A pipeline that is new or reset knows no one, but those who hear its events still do."""
        if restarted:
            unsaid = sorted(self._present - {each.id for each in events if each.kind == "left"})
            left = (Event(kind="left", id=each, cue="person", reason="restart") for each in unsaid)
            events = (*left, *events)
        for event in events:
            if event.kind == "appeared":
                self._present.add(event.id)
            elif event.kind == "left":
                self._present.discard(event.id)
        return events
