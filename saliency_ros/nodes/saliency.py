"""`saliency_node`: camera images in; saliency, faces, regions and a gaze target out."""

import sys
import time
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from saliency_ros.io.camera_stream import CameraStream
from saliency_ros.io.image_message import ImageDecoder
from saliency_ros.io.messages import TOPICS
from saliency_ros.nodes.lifecycle import ManagedNode, describe, run_node
from saliency_ros.nodes.ros_types import make, message_class
from saliency_ros.nodes.settings import SaliencySettings
from saliency_ros.nodes.subscription import MatchedSubscription
from saliency_ros.nodes.worker import NewestWorker

if TYPE_CHECKING:
    from saliency_ros.pipeline import Pipeline

_QUEUE = 2
_SECONDS_BETWEEN_WARNINGS = 5.0


class SaliencyNode(ManagedNode[SaliencySettings]):
    """The executor only receives; a worker decodes, processes and publishes the newest frame."""

    def __init__(
        self,
        name: str = "saliency",
        settings: type[SaliencySettings] = SaliencySettings,
        **options: Any,
    ) -> None:
        super().__init__(name, settings, **options)
        self._pipeline: Pipeline | None = None
        self._skipped = 0
        overridable = QoSOverridingOptions.with_default_policies()
        self._outputs = {
            topic: self.create_publisher(
                message_class(kind), topic, _QUEUE, qos_overriding_options=overridable
            )
            for topic, (kind, _) in TOPICS.items()
            if find_spec(kind.partition("/")[0])
        }
        if left_out := [topic for topic in TOPICS if topic not in self._outputs]:
            self.get_logger().info(f"Without vision_msgs there is no {', '.join(left_out)}")

    def load(self, settings: SaliencySettings) -> None:
        """See `ManagedNode`."""
        from saliency_ros.pipeline import Pipeline

        self.get_logger().info("Loading the models; the first start compiles for half a minute")
        self._pipeline = Pipeline(settings)

    def unload(self) -> None:
        """See `ManagedNode`."""
        self._pipeline = None

    def start(self, settings: SaliencySettings) -> None:
        """See `ManagedNode`."""
        assert self._pipeline is not None
        self._pipeline.reset()
        self._stream = CameraStream(self._pipeline, make)
        self._decode = ImageDecoder()
        self._worker: NewestWorker[tuple[Any, int]] = NewestWorker(self._on_frame)
        kind, topic = Image, "image"
        if settings.image_transport == "compressed":
            kind, topic = CompressedImage, f"{self.resolve_topic_name('image')}/compressed"
        self._inputs = [
            MatchedSubscription(self, kind, topic, self._on_image),
            MatchedSubscription(self, CameraInfo, "camera_info", self._stream.on_camera_info),
        ]
        self.get_logger().info(
            "Listening to {topic}: model {model}, faces {face_detector}, on {device}".format(
                topic=self.resolve_topic_name(topic), **self._pipeline.describe()
            )
        )

    def stop(self) -> None:
        """See `ManagedNode`."""
        for subscription in self._inputs:
            subscription.destroy()
        self._worker.stop()

    def _on_image(self, message: Any) -> None:
        self._worker.offer((message, time.monotonic_ns()))

    def _on_frame(self, received: tuple[Any, int]) -> None:
        try:
            self._process(*received)
        except Exception as error:  # Whatever went wrong, it costs this frame only.
            self._skipped += 1
            self.get_logger().warning(
                f"Skipped a frame ({self._skipped} so far): {describe(error)}",
                throttle_duration_sec=_SECONDS_BETWEEN_WARNINGS,
            )

    def _process(self, message: Any, arrival_ns: int) -> None:
        frame = self._decode(message)
        outputs = self._stream.process(message.header, frame, arrival_ns)
        for topic, publisher in self._outputs.items():
            if publisher.get_subscription_count():
                built = TOPICS[topic][1](outputs)
                if built is not None:
                    publisher.publish(built)


def main() -> int:
    """Runs the node."""
    return run_node(SaliencyNode)


if __name__ == "__main__":
    sys.exit(main())
