"""Writes the live node's topics to an MCAP file."""

import json
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter

from saliency_ros import __version__
from saliency_ros.io.bag import types
from saliency_ros.io.bag.source import Input
from saliency_ros.io.frames import Frame
from saliency_ros.io.messages import TOPICS, Outputs, image_message
from saliency_ros.io.reserved_file import ReservedFile
from saliency_ros.io.writer import WriterOptions

_CHUNK_BYTES = 4 << 20
_BYTES_A_MESSAGE, _INDEX_BYTES_A_CHUNK, _BYTES_A_TOPIC = 64, 512, 8192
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
        self._file = ReservedFile(path)
        # Checksums cost a tenth of the writing; results, unlike inputs, can be made again.
        self._mcap = McapWriter(
            self._file, _CHUNK_BYTES, CompressionType.LZ4, enable_crcs=options.inputs
        )
        self._mcap.start("ros2", f"saliency_ros {__version__}")
        # Without the timings, so that two runs give the same bytes.
        described = options.describe()
        made_by = ("format_version", "saliency_ros", "models", "config")
        self._mcap.add_metadata(
            "saliency_ros", {key: json.dumps(described[key]) for key in made_by}
        )
        self._file.flush()
        self._unwritten = self._chunks = 0

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        time_ns = max(frame.stamp_ns if frame.recorded_ns is None else frame.recorded_ns, 0)
        messages = [
            (f"/{name}", kind, message)
            for name, (kind, build) in self._topics.items()
            if (message := build(outputs)) is not None
        ]
        if self._options.inputs and frame.header is None:
            image = image_message(types.make, outputs.header, frame.image)
            messages.insert(0, ("/image", "sensor_msgs/Image", image))
        self._add(time_ns, messages)

    def copy(self, given: Input) -> None:
        """Adds an input. Of the early ones, those that are still in force open the bag."""
        recorded = given.recorded
        if given.early:
            if given.role in ("camera_info", "bias", "tf_static"):
                self._early[recorded.data if given.role == "tf_static" else given.role] = given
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
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]

    def _add(self, time_ns: int, messages: list[tuple[str, str, Any]]) -> None:
        """Adds all of these, or none if the disk cannot hold them and the summary."""
        serialized = [types.serialize(message) for *_, message in messages]
        size = sum(len(data) + _BYTES_A_MESSAGE for data in serialized)
        summary = _INDEX_BYTES_A_CHUNK * (self._chunks + len(messages))
        summary += _BYTES_A_TOPIC * len(self._channels.keys() | {each[0] for each in messages})
        self._file.reserve(int(1.01 * (self._unwritten + size)) + summary)
        for (topic, kind, _), data in zip(messages, serialized, strict=True):
            before = self._file.length
            self._mcap.add_message(self._channel(topic, kind), time_ns, data, time_ns)  # type: ignore[arg-type]
            self._unwritten += len(data) + _BYTES_A_MESSAGE
            if self._file.length > before:
                self._unwritten, self._chunks = 0, self._chunks + 1

    def _channel(self, topic: str, kind: str) -> int:
        if kind not in self._schemas:
            text = types.definition(kind).encode()
            self._schemas[kind] = self._mcap.register_schema(types.full_name(kind), "ros2msg", text)
        if topic not in self._channels:
            details = {
                "offered_qos_profiles": _LATCHED_QOS if topic.endswith("tf_static") else "",
                "topic_type_hash": types.type_hash(kind),
            }
            name = f"/{topic.lstrip('/')}"
            self._channels[topic] = self._mcap.register_channel(
                name, "cdr", self._schemas[kind], details
            )
        return self._channels[topic]
