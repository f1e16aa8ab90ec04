"""Writes the live node's topics to an MCAP file."""

import json
import logging
from pathlib import Path
from typing import Any

import yaml
from mcap import records

from saliency_ros import __version__
from saliency_ros.bags.source import Input
from saliency_ros.media.durable.mcap_file import GrowingMcap
from saliency_ros.media.writers.writer import Processed, WriterOptions
from saliency_ros.messages import types
from saliency_ros.messages.humans import HUMAN_TOPICS, personal_topics
from saliency_ros.messages.image_message import image_message
from saliency_ros.messages.outputs import TOPICS, Outputs, Topics

_log = logging.getLogger(__name__)
_MOST_CHANNELS = 65_000
"""MCAP numbers them in 16 bits."""
_NEVER = {"sec": 0, "nsec": 0}
# Reliable and transient local, in the numbers that every distribution's rosbag2 reads.
_LATCHED = {"history": 1, "depth": 100, "reliability": 1, "durability": 1, "liveliness": 0}
_LATCHED_QOS = yaml.safe_dump(
    [
        _LATCHED
        | {name: dict(_NEVER) for name in ("deadline", "lifespan", "liveliness_lease_duration")}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


class BagWriter:
    """A `Writer` whose messages are recorded at the time that their image was."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._options = options
        self._topics = {
            name: entry
            for name, entry in TOPICS.items()
            if options.overlay or name != "saliency/overlay"
        }
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._early: dict[Any, Input] = {}
        self._full = False
        # Without the timings, so that two runs give the same bytes.
        described = options.describe()
        made_by = ("format_version", "saliency_ros", "models", "config")
        self._file = GrowingMcap(
            path,
            records.Header(profile="ros2", library=f"saliency_ros {__version__}"),
            records.Metadata("saliency_ros", {key: json.dumps(described[key]) for key in made_by}),
            # They cost a tenth of the writing; results, unlike inputs, can be made again.
            checksums=options.inputs,
        )

    def write(self, done: Processed) -> None:
        """See `Writer`."""
        frame, outputs = done.frame, done.outputs
        time_ns = max(frame.stamp_ns if frame.recorded_ns is None else frame.recorded_ns, 0)
        messages = [
            (name, kind, message)
            for name, (kind, build) in (self._topics | self._humans(outputs)).items()
            for message in outputs.messages(build)
        ]
        if self._options.inputs and frame.header is None:
            image = image_message(types.make, outputs.header, frame.image)
            messages.insert(0, ("/image", "sensor_msgs/Image", image))
        self._add(time_ns, messages)

    def copy(self, given: Input) -> None:
        """Adds an input. Of the early ones, those that are still in force open the bag."""
        recorded = given.recorded
        if given.early and given.role in ("camera_info", "bias"):
            self._early[given.role] = given
        elif given.early and given.role in ("tf_static", "settings"):
            self._early[recorded.data] = given
        if given.early or given.message is None:
            return
        earlier = [
            each for each in self._early.values() if each.recorded.time_ns < recorded.time_ns
        ]
        self._early.clear()
        inputs = [*earlier, given]
        self._add(
            recorded.time_ns,
            [(i.recorded.topic, i.recorded.kind, i.recorded.read()) for i in inputs],
        )

    def close(self) -> None:
        """See `Writer`."""
        self._file.close()

    def _humans(self, outputs: Outputs) -> Topics:
        if not outputs.config.ros4hri:
            return {}
        if len(self._channels) < _MOST_CHANNELS:
            return HUMAN_TOPICS | personal_topics(outputs)
        if not self._full:
            self._full = True
            _log.warning(
                "The .mcap can hold no more people's own topics; cut the input with --time"
            )
        return HUMAN_TOPICS

    def _add(self, time_ns: int, messages: list[tuple[str, str, Any]]) -> None:
        self._file.add(
            [
                records.Message(
                    channel_id=self._channel(f"/{topic.lstrip('/')}", kind),
                    log_time=time_ns,
                    publish_time=time_ns,
                    sequence=0,
                    data=types.serialize(message),  # type: ignore[arg-type]
                )
                for topic, kind, message in messages
            ]
        )

    def _channel(self, topic: str, kind: str) -> int:
        if kind not in self._schemas:
            number, text = len(self._schemas) + 1, types.definition(kind).encode()
            self._file.define(
                records.Schema(id=number, name=types.full_name(kind), encoding="ros2msg", data=text)
            )
            self._schemas[kind] = number
        if topic not in self._channels:
            channel = records.Channel(
                id=len(self._channels) + 1,
                topic=topic,
                message_encoding="cdr",
                schema_id=self._schemas[kind],
                metadata={
                    "offered_qos_profiles": _LATCHED_QOS if topic.endswith("tf_static") else "",
                    "topic_type_hash": types.type_hash(kind),
                },
            )
            self._file.define(channel)
            self._channels[topic] = channel.id
        return self._channels[topic]
