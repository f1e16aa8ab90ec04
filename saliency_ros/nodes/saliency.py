"""`saliency_node`: camera images in; saliency, faces, regions and a gaze target out."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from saliency_ros.compute.memory import import_for_good
from saliency_ros.messages.commands import STEERING
from saliency_ros.messages.outputs import TOPICS
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.nodes.inputs.camera import Arrival
from saliency_ros.nodes.inputs.steering import SteeringTopic
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.diagnostics import Status
from saliency_ros.nodes.support.humans import HumanPublishers
from saliency_ros.nodes.support.lifecycle import run_node
from saliency_ros.nodes.support.outputs import create_publisher, installed, publish
from saliency_ros.nodes.support.settings import SaliencySettings
from saliency_ros.nodes.support.stream_node import StreamNode

if TYPE_CHECKING:
    from saliency_ros.pipeline import Pipeline

_Settings = TypeVar("_Settings", bound=SaliencySettings)
_DRAWN = "saliency/overlay", "saliency/gaze_view"


class SaliencyNode(StreamNode[_Settings]):
    """Runs a `Pipeline`, and has its outputs, what steers it, and the services."""

    stream_type = CameraStream

    def __init__(
        self, name: str = "saliency", settings: type[Any] = SaliencySettings, **options: Any
    ) -> None:
        super().__init__(name, settings, **options)
        kinds = installed(self, {topic: kind for topic, (kind, _) in TOPICS.items()})
        self._results = {name: create_publisher(self, kind, name) for name, kind in kinds.items()}
        self._steering: dict[str, SteeringTopic] = {}
        self.offer_enable("saliency/enable")
        self.create_service(Trigger, "saliency/reset", self._on_reset)

    def make_model(self, settings: _Settings) -> "Pipeline":
        """See `StreamNode`."""
        import_for_good("saliency_ros.pipeline")  # Slow to import.
        from saliency_ros.pipeline import Pipeline

        return Pipeline(settings)

    def start(self) -> None:
        """See `ManagedNode`."""
        MatchedSubscription(self.active, Image, "saliency/bias", self.stream.on_bias)
        self._humans = HumanPublishers(self.active) if self.settings.ros4hri else None
        super().start()

    def subscribe(self) -> None:
        """See `StreamNode`."""
        super().subscribe()
        self._steering = {
            role: SteeringTopic(self.listening, role, self._on_steering) for role in STEERING
        }
        self._follow_tf()
        self.listening.keep_checking(self._follow_tf)
        if self._humans:
            self.listening.callback(self._humans.lose_everyone)

    def on_frame(self, arrival: Arrival) -> None:
        """See `StreamNode`."""
        outputs = self.next_stream().process(*arrival)
        publish(self._results, TOPICS, outputs)
        if self._humans:
            self._humans.publish(outputs)

    def shows_pictures(self) -> bool:
        """Whether a topic that is made from the camera's pictures has a subscriber."""
        drawn = any(self._results[topic].get_subscription_count() for topic in _DRAWN)
        return drawn or bool(self._humans and self._humans.shows_pictures())

    def faults(self) -> dict[str, str]:
        """See `StreamNode`."""
        unheard = {role: topic.fault for role, topic in self._steering.items() if topic.fault}
        return super().faults() | unheard

    def state(self) -> Status:
        """See `StreamNode`."""
        bias = "none" if self.loaded.bias is None else "in force"
        return Status("running", values={"bias": bias})

    def _on_steering(self, role: str, message: Any) -> None:
        if role == "stimulus":
            self._follow_tf(needed=True)
        self.stream.steering.hear(role, message)

    def _follow_tf(self, needed: bool = False) -> None:
        """As soon as a stimulus has a publisher, so that the first need not wait for TF."""
        stimuli = self._steering["stimulus"].has_a_publisher()
        if (needed or stimuli or self.settings.balls) and self.subscribe_to_tf():
            self.stream.steering.expect_transforms()

    def _on_reset(self, _: Any, response: Any) -> Any:
        self.reset()
        response.success = True
        return response


main = partial(run_node, SaliencyNode)

if __name__ == "__main__":
    sys.exit(main())
