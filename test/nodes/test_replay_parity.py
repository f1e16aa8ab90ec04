import json
import time
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest
from bags import at, camera, compressed, h264, info, raw, stamp_ns, write_bag
from commands import attend, changed, stimulus
from mcap.reader import make_reader
from scenes import pipeline, portrait, with_patch

from saliency_ros.cli.main import main
from saliency_ros.messages.image_message import ImageDecoder
from saliency_ros.messages.outputs import TOPICS
from saliency_ros.messages.types import serialize

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Int32, String

from saliency_ros.nodes.support.ros_types import message_class

FRAMES = [with_patch(portrait()[0], 500, 300 + 4 * index) for index in range(8)]
COMMANDS = {
    1: ("saliency/attend", attend(2)),
    2: ("saliency/attend", attend(999)),
    3: ("saliency/attend", attend(0)),
    6: ("saliency/stimulus", stimulus((1, 0, -1), "camera")),
}
IGNORED = {4: ["camera 0 0 1 0.9"], 5: []}


def test_the_node_and_the_replay_give_equal_messages(graph, tmp_path):
    images = [raw(frame, at(index)) for index, frame in enumerate(FRAMES)]
    calibration = info(500, (640, 480), distortion_model="plumb_bob", d=[-0.2, 0.05, 0, 0, 0])
    node = graph.start("saliency", "device:=cpu", "ros4hri:=true")
    kinds = {
        name: message_class(kind)
        for name, (kind, _) in TOPICS.items()
        if find_spec(kind.partition("/")[0])
    }
    live = {name: graph.listen(kind, name) for name, kind in kinds.items()}
    pictures = graph.node.create_publisher(Image, "image", 10)
    calibrations = graph.node.create_publisher(CameraInfo, "camera_info", 10)
    commands = {
        name: graph.node.create_publisher(kind, name, 10)
        for name, kind in (("saliency/attend", Int32), ("saliency/stimulus", PointStamped))
    }
    graph.node.create_publisher(String, "detections", 1)
    status = graph.diagnostics("saliency")

    entries = [("/cam/camera_info", at(0), calibration), *camera(images)]
    entries += [(f"/{name}", at(i - 0.5), message) for i, (name, message) in COMMANDS.items()]
    entries += [
        ("/parameter_events", at(index - 0.5), changed("/saliency", "ignore", balls))
        for index, balls in IGNORED.items()
    ]
    bag = write_bag(tmp_path / "in", sorted(entries, key=lambda each: each[1]))
    assert main(["run", str(bag), "-o", str(tmp_path / "r.mcap"), "--set", "device=cpu"]) == 0
    offline, times = {name: [] for name in kinds}, []
    with (tmp_path / "r.mcap").open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages([f"/{name}" for name in kinds]):
            name = channel.topic[1:]
            offline[name].append(deserialize_message(message.data, kinds[name]))
            times.append((name, message.log_time))

    inputs = [pictures, calibrations, *commands.values()]
    graph.until(lambda: all(each.get_subscription_count() for each in inputs))
    for _ in range(10):  # Until the node has discovered the listeners, and has the calibration.
        calibrations.publish(bytes(serialize(calibration)))
        time.sleep(0.1)
    for index, image in enumerate(images):
        if index in COMMANDS:
            name, message = COMMANDS[index]
            commands[name].publish(bytes(serialize(message)))
        # The node answers only once it has taken the command that was sent before.
        balls = [Parameter("ignore", value=IGNORED[index])] if index in IGNORED else []
        asked = [each.to_parameter_msg() for each in balls]
        answer = graph.call(SetParameters, "saliency/set_parameters", parameters=asked)
        assert all(each.successful for each in answer.results), answer
        pictures.publish(bytes(serialize(image)))
        due = Counter(name for name, time_ns in times if time_ns <= at(index))
        graph.until(lambda due=due: all(len(live[name]) >= due[name] for name in kinds))
    assert [name for name in kinds if live[name] != offline[name]] == [], node.log()
    kinds_of_event = {json.loads(each.data)["kind"] for each in live["saliency/events"]}
    assert kinds_of_event >= {"gaze", "refused", "released"}
    assert node.log().count("Without hri_msgs") == (not find_spec("hri_msgs"))
    assert all(poses.poses for poses in live["saliency/face_poses"])
    assert all(poses.poses for poses in live["saliency/person_poses"])
    graph.until(  # A silent camera would hide any other trouble.
        lambda: "detections carries std_msgs/String; publish" in status().message,
        lambda: pictures.publish(bytes(serialize(images[-1]))),
    )


def test_a_burst_of_h264_is_decoded_whole_though_most_frames_are_dropped(graph):
    pictures = [np.roll(FRAMES[0], 8 * index, 1) for index in range(30)]
    packets, decoder = h264(pictures), ImageDecoder()
    last = decoder([decoder.unpack(packet) for packet in packets][-1][0])
    node = graph.start("saliency", "device:=cpu", "pathways:=static", "image_transport:=compressed")
    maps = graph.listen(Image, "saliency/map")
    video = graph.node.create_publisher(CompressedImage, "image/compressed", 100)
    junk = bytes(serialize(compressed(b"junk", 1, "h264")))
    graph.until(lambda: "h264 data is damaged" in node.log(), lambda: video.publish(junk))
    for packet in packets:
        video.publish(bytes(serialize(packet)))
    graph.until(lambda: maps and stamp_ns(maps[-1]) == at(29))
    expected = pipeline(pathways="static").process(last).saliency
    assert np.abs(ImageDecoder()(maps[-1]) - 255 * expected).max() < 1
