"""Writes real bags with rosbags, and reads ours with the MCAP project's own libraries."""

import json
from collections import defaultdict
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scenes import FRAME_NS

from saliency_ros.bags.recording import Recording
from saliency_ros.messages.image_message import image_message
from saliency_ros.messages.types import definition, full_name, make

START_NS = 1_700_000_000 * 10**9
STORE = get_typestore(Stores.ROS2_HUMBLE)
for _kind in ("vision_msgs/Detection2DArray", "yolo_msgs/DetectionArray"):
    STORE.register(get_types_from_msg(definition(_kind), full_name(_kind)))


def at(index):
    return START_NS + round(index * FRAME_NS)


def header(stamp_ns, frame_id="camera"):
    sec, nanosec = divmod(stamp_ns, 10**9)
    stamp = make("builtin_interfaces/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame_id)


def stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def raw(picture, stamp_ns, frame_id="camera"):
    return image_message(make, header(stamp_ns, frame_id), picture)


def compressed(payload, stamp_ns, label):
    data = np.frombuffer(payload, np.uint8)
    return make("sensor_msgs/CompressedImage", header=header(stamp_ns), format=label, data=data)


def jpeg(picture, stamp_ns):
    return compressed(cv2.imencode(".jpg", picture)[1], stamp_ns, "rgb8; jpeg compressed bgr8")


def h264(pictures, **options):
    """One message a picture, in the order of encoding, each with its own picture's stamp."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 30)
    encoder.options = {"preset": "ultrafast", "crf": "12"} | options
    packets = []
    for index, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        frame.pts = index
        packets += encoder.encode(frame)
    return [compressed(bytes(p), at(p.pts), "h264") for p in packets + encoder.encode(None)]


def info(focal, size=(160, 120), **fields):
    k = [focal, 0, size[0] / 2, 0, focal, size[1] / 2, 0, 0, 1]
    given = {"header": header(at(0)), "width": size[0], "height": size[1], "k": k}
    return make("sensor_msgs/CameraInfo", **given | fields)


def camera(messages, topic="/cam/image_raw"):
    """Entries for `write_bag`, recorded at 30 a second."""
    return [(topic, at(index), message) for index, message in enumerate(messages)]


def write_bag(path, entries, storage="mcap", compression=None):
    """`entries` are (topic, time, message) and perhaps its bytes, in the order of writing."""
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time_ns, message, *given in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            data = given[0] if given else STORE.serialize_cdr(message, kind)
            data = STORE.cdr_to_ros1(data, kind) if storage == "ros1" else data
            writer.write(connections[topic], time_ns, data)
    return path


def recorded(path, *span):
    """Our reader's messages, and then what it found wrong."""
    with closing(Recording(path)) as recording:
        return list(recording.messages(recording.topics, *span)), recording.faults


def lines(path="r.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def meta(path="r.jsonl"):
    return json.loads(Path(f"{path}.meta.json").read_text())


def read_mcap(path):
    """Each topic's messages, decoded by the definitions in the file."""
    topics = defaultdict(list)
    with Path(path).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, _, message in reader.iter_decoded_messages():
            topics[channel.topic].append(message)
    return dict(topics)
