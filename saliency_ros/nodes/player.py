"""`player_node`: plays one camera's topics from any bag that `saliency run` reads, with a clock."""

import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time

from saliency_ros.bags.names import is_bag
from saliency_ros.bags.source import BagSource, Input
from saliency_ros.bags.topics import Wanted
from saliency_ros.errors import ConfigError, InputError
from saliency_ros.media.frames import Frame
from saliency_ros.messages import types
from saliency_ros.messages.camera_info import is_rectified
from saliency_ros.messages.commands import STEERING
from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.support.lifecycle import run_node
from saliency_ros.nodes.support.outputs import installed
from saliency_ros.nodes.support.playing import PlayingNode
from saliency_ros.nodes.support.ros_types import make, message_class
from saliency_ros.nodes.support.settings import NodeSettings
from saliency_ros.settings import number, option

_QUEUE, _TF_QUEUE = 10, 100
_TICK_SECONDS = 0.02
_SETTLING_SECONDS = 1.0
_NAMES = {
    "depth_info": "depth/camera_info",
    "bias": "saliency/bias",
    "tf": "/tf",
    "tf_static": "/tf_static",
} | {role: topic for role, (topic, _) in STEERING.items()}


class PlayerSettings(NodeSettings):
    """`player_node`'s."""

    bag: str = Field(default="", coerce_numbers_to_str=True, description="A bag's file or folder.")
    topic: str = option("", "Its images; empty if it has one camera.")
    camera_info_topic: str = option("", "Empty for the one beside the images.")
    depth_topic: str = option("", "Empty for its only depth topic, if any.")
    detections_topic: str = option("", "Another detector's boxes, if not on `detections`.")
    recorded_namespace: str = option("", "That of the node whose commands to play.")
    rate: float = number(1.0, (0.01, 100), "Times the recorded speed.")
    loop: bool = option(False, "Start again at the end; false exits there.")


class PlayerNode(PlayingNode[PlayerSettings]):
    """Publishes under the names that `saliency_node` listens to, once something listens."""

    def __init__(self, **options: Any) -> None:
        super().__init__("player", PlayerSettings, **options)
        self._clock_topic = self.create_publisher(message_class("rosgraph_msgs/Clock"), "/clock", 1)
        self._images = self.create_publisher(message_class("sensor_msgs/Image"), "image", _QUEUE)

    def load(self, settings: PlayerSettings) -> BagSource:
        """See `ManagedNode`."""
        path = Path(settings.bag).expanduser()
        if not (settings.bag and is_bag(path)):
            raise ConfigError(f"bag should name a bag's file or folder, not {settings.bag!r}")
        wanted = Wanted(
            image=settings.topic,
            camera_info=settings.camera_info_topic,
            depth=settings.depth_topic,
            detections=settings.detections_topic,
            namespace=settings.recorded_namespace,
            needs_depth=bool(settings.depth_topic),
            keeps_depth=True,
            keeps_tf=find_spec("tf2_msgs") is not None,
            spelling=(
                "topic:=",
                "camera_info_topic:=",
                "depth_topic:=",
                "detections_topic:=",
                "recorded_namespace:=",
            ),
        )
        return BagSource(path, wanted)

    def use(self, loaded: BagSource | None) -> None:
        """See `ManagedNode`."""
        if self.loaded:
            self.loaded.close()
        super().use(loaded)

    def start(self) -> None:
        """See `ManagedNode`."""
        bag = self.loaded
        kinds = {
            topic: _kind(bag, topic) for topic, role in bag.roles.items() if role != "settings"
        }
        self._outlets = {
            topic: self._outlet(bag, topic, kind) for topic, kind in installed(self, kinds).items()
        }
        for publisher in set(self._outlets.values()) - {self._images}:
            self.active.callback(self.destroy_publisher, publisher)
        super().start()
        self.get_logger().info(f"Playing {self.loaded.topic} once a node listens")

    def _outlet(self, bag: BagSource, topic: str, kind: Any) -> Any:
        role = bag.roles[topic]
        name, qos = _NAMES.get(role, role), QoSProfile(depth=_QUEUE)
        if role == "image":
            if kind is self._images.msg_type or bag.looks_like_depth:
                return self._images
            name = f"{self.resolve_topic_name(name)}/compressed"
        elif role in ("tf", "tf_static"):
            qos.depth = _TF_QUEUE
            if role == "tf_static":
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return self.create_publisher(kind, name, qos)

    def play(self, source: BagSource) -> None:
        """See `PlayingNode`."""
        cameras, rate = (self._images, self._outlets[source.topic]), self.settings.rate
        while not any(publisher.get_subscription_count() for publisher in cameras):
            self.sleep(_TICK_SECONDS)
        self.sleep(_SETTLING_SECONDS)  # Its other topics are discovered a little later.
        self._play_once(source, rate)
        for note in source.notes():
            self.get_logger().warning(note)
        while self.settings.loop:
            self.sleep(1 / (source.rate * rate))
            self._play_once(source, rate)
        self.sleep(_SETTLING_SECONDS)  # The last frame is still being processed.

    def _play_once(self, bag: BagSource, rate: float) -> None:
        began, frames = time.monotonic(), 0
        for item in bag.replay():
            if isinstance(item, Frame):
                frames += 1
                self._publish_decoded(bag, item)
                continue
            if not item.early:
                due = (item.recorded.time_ns - bag.recording.start_ns) / 1e9
                while (now := (time.monotonic() - began) * rate) < due:
                    self._set_clock(bag, now)
                    self.sleep(min((due - now) / rate, _TICK_SECONDS))
                self._set_clock(bag, due)
            self.sleep(0)
            self._mark_rectified(bag, item)
            outlet = item.message is not None and self._outlets.get(item.recorded.topic)
            if outlet and not (item.role == "image" and bag.looks_like_depth):
                self._publish(outlet, item.message)
        if not frames:
            raise InputError("; ".join([f"{bag.topic} gave no frame", *bag.notes()]))

    @staticmethod
    def _mark_rectified(bag: BagSource, item: Input) -> None:
        """The images lose the name that says that they are rectified, so K must give way to P."""
        described = {"camera_info": "image", "depth_info": "depth"}.get(item.role)
        if any(role == described and is_rectified(topic) for topic, role in bag.roles.items()):
            info = item.message
            info.d = 0 * info.d
            info.k = 0 * info.k if info.p[0] > 1 else info.k

    def _publish_decoded(self, bag: BagSource, frame: Frame) -> None:
        """Lets a node that listens to `image` follow a compressed recording, or one like depth."""
        as_recorded = self._outlets[bag.topic] is self._images and not bag.looks_like_depth
        if not as_recorded and self._images.get_subscription_count():
            message = image_message(types.make, frame.header, frame.image)
            self._publish(self._images, message)

    @staticmethod
    def _publish(publisher: Any, message: Any) -> None:
        publisher.publish(bytes(types.serialize(message)))

    def _set_clock(self, bag: BagSource, seconds: float) -> None:
        now = Time(nanoseconds=bag.recording.start_ns + round(seconds * 1e9))
        self._clock_topic.publish(make("rosgraph_msgs/Clock", clock=now.to_msg()))


def _kind(bag: BagSource, topic: str) -> str:
    """The type that a topic's `Input`s have."""
    role, recorded = bag.roles[topic], bag.recording.topics[topic].kind
    if role == "image" and recorded != "sensor_msgs/Image":
        return "sensor_msgs/CompressedImage"
    return "sensor_msgs/Image" if role == "depth" else recorded


main = partial(run_node, PlayerNode)

if __name__ == "__main__":
    sys.exit(main())
