"""What the nodes that run a model, or a part of one, on a camera's frames share."""

from abc import abstractmethod
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from sensor_msgs.msg import CameraInfo, Image

from saliency_ros.cameras.reduced import needed_side
from saliency_ros.config import needing_a_reload
from saliency_ros.errors import ConfigError
from saliency_ros.messages.stream.camera_stream import Stream
from saliency_ros.nodes.inputs.camera import Arrival, Camera
from saliency_ros.nodes.inputs.subscription import MatchedSubscription, subscribe_to_tf
from saliency_ros.nodes.inputs.throughput import Throughput
from saliency_ros.nodes.support.diagnostics import Diagnostics, Status
from saliency_ros.nodes.support.executor import LeanExecutor
from saliency_ros.nodes.support.lifecycle import ManagedNode, describe
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.support.settings import SaliencySettings

_Settings = TypeVar("_Settings", bound=SaliencySettings)
_SECONDS_BETWEEN_WARNINGS = 5.0


class StreamNode(ManagedNode[_Settings]):
    """The executor only receives; a worker decodes, processes and publishes the newest frame.

    Attributes:
        stream: Holds the loaded model, and outlives a reload with all that it has heard.
        listening: Ends when the node is disabled too.
    """

    stream_type: type[Stream[Any]]

    def __init__(self, name: str, settings: type[_Settings], **options: Any) -> None:
        super().__init__(name, settings, **options)
        self.stream: Any = None
        self.throughput, self.listening = Throughput(), Scope(self)
        self._reset_due = self._hears_tf = False
        Diagnostics(self, self._status)

    @abstractmethod
    def make_model(self, settings: _Settings) -> Any:
        """Loaded and warm."""

    @abstractmethod
    def on_frame(self, arrival: Arrival) -> None:
        """On the worker's thread: gives the frame to `next_stream`, and publishes the outcome."""

    def make_executor(self) -> LeanExecutor:
        """See `ManagedNode`."""
        return LeanExecutor(self)

    def listen(self) -> None:
        """Begins to take frames."""
        transport, side = self.settings.image_transport, needed_side(self.settings)
        self._camera = Camera(
            self.listening, transport, self.throughput, self.on_frame, self.skip_frame, side
        )
        self.get_logger().info(f"Listening to {self._camera.topic}: {self.job()}")

    def needs_poses(self, settings: _Settings) -> bool:
        """Whether it must hear TF from the start."""
        return bool(settings.fixed_frame)

    def job(self) -> str:
        """What runs, and where."""
        return "model {model}, faces {face_detector}, on {device}".format(**self.loaded.describe())

    def silence(self) -> str:
        """Why no frames come."""
        return self._camera.silence()

    def faults(self) -> dict[str, str]:
        """What the frames have to do without, and why."""
        return dict(self.stream.faults)

    def state(self) -> Status:
        """What it is doing, if nothing is wrong."""
        return Status("running")

    def reset(self) -> None:
        """Has the next frame start afresh."""
        self._reset_due = True

    def next_stream(self) -> Any:
        """`stream`, for the worker: only between frames are new settings and a reset safe."""
        self.loaded.config = self.settings
        if self._reset_due:
            self._reset_due = False
            self.stream.reset()
        return self.stream

    def skip_frame(self, error: Exception) -> None:
        """Counts and reports a frame that failed."""
        self.throughput.note_fault(describe(error))
        self.get_logger().warning(
            f"Skipped a frame ({self.throughput.skipped} so far): {describe(error)}",
            throttle_duration_sec=_SECONDS_BETWEEN_WARNINGS,
        )

    def load(self, settings: _Settings) -> Any:
        """See `ManagedNode`."""
        if self.needs_poses(settings) and not find_spec("tf2_msgs"):
            raise ConfigError("fixed_frame needs the ROS package tf2_msgs, which is not installed")
        self.get_logger().info("Loading the models; the first start compiles for a minute")
        return self.make_model(settings)

    def use(self, loaded: Any) -> None:
        """See `ManagedNode`."""
        super().use(loaded)
        if loaded and self.stream:
            self.stream.replace(loaded)
        else:
            topics = {name: self.resolve_topic_name(name) for name in ("image", "depth")}
            self.stream = loaded and self.stream_type(loaded, make, topics, live=True)

    def needs_a_reload(self, settings: _Settings) -> bool:
        """See `ManagedNode`. Other inputs take other subscriptions."""
        old, new = ((each.fixed_frame, each.gaze.use_depth) for each in (self.settings, settings))
        return old != new or bool(needing_a_reload(self.settings, settings))

    def start(self) -> None:
        """See `ManagedNode`."""
        self.active.push(self.listening)
        self.follow_enabled()

    def follow_enabled(self) -> None:
        """A disabled node leaves its topics, since receiving images alone costs much of a core."""
        self.listening.close()
        if not self.enabled:
            return
        self.reset()
        self.subscribe()
        self.listen()

    def subscribe(self) -> None:
        """Begins to take what comes beside the frames."""
        self._hears_tf, stream = False, self.stream
        hear_lens = partial(MatchedSubscription, self.listening, CameraInfo, any_stamp=True)
        hear_lens("camera_info", stream.on_camera_info)
        if self.settings.gaze.use_depth and "depth" in stream.inputs:
            MatchedSubscription(self.listening, Image, "depth", self._on_depth)
            hear_lens(self._depth_info_topic(), stream.on_depth_info)
        if self.needs_poses(self.settings):
            self.subscribe_to_tf()

    def _depth_info_topic(self) -> str:
        """Beside the topic that `depth` is remapped to, as image_transport has it."""
        depth = self.resolve_topic_name("depth")
        if depth == self.resolve_topic_name("depth", only_expand=True):
            return "depth/camera_info"
        return f"{depth.rpartition('/')[0]}/camera_info"

    def subscribe_to_tf(self) -> bool:
        """Call it only once TF is needed, since that is costly to receive. Says if it is new."""
        if self._hears_tf or not find_spec("tf2_msgs"):
            return False
        self._hears_tf = True
        subscribe_to_tf(self.listening, self.stream.on_transforms)
        return True

    def _on_depth(self, message: Any) -> None:
        self.stream.on_depth(message)
        if self.stream.needs_transforms:
            self.subscribe_to_tf()

    def _status(self) -> Status:
        counts, (message, _, own) = self.throughput, self.state()
        models = {name: each for name, each in self.loaded.describe().items() if each}
        values = {**counts.report(), **models, **own}
        if not self.enabled:
            counts.fault = ""
            return Status("disabled", values=values)
        without = [f"Going on without {name}: {why}" for name, why in self.faults().items()]
        troubles = counts.troubles(self.silence, without)
        return Status("; ".join(troubles) or message, bool(troubles), values)
