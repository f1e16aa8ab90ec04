import time
from importlib.util import find_spec

import pytest
from bags import at, camera, info, raw, write_bag
from mcap.reader import make_reader
from scenes import portrait, with_patch

from saliency_ros.cli.main import main
from saliency_ros.io.bag.types import serialize
from saliency_ros.io.messages import TOPICS

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image

from saliency_ros.nodes.ros_types import message_class

FRAMES = [with_patch(portrait()[0], 500, 300 + 4 * index) for index in range(8)]


def test_the_node_and_the_replay_give_equal_messages(graph, tmp_path):
    images = [raw(frame, at(index)) for index, frame in enumerate(FRAMES)]
    calibration = info(500, (640, 480), distortion_model="plumb_bob", d=[-0.2, 0.05, 0, 0, 0])
    node = graph.start("saliency", "device:=cpu")
    kinds = {
        name: message_class(kind)
        for name, (kind, _) in TOPICS.items()
        if find_spec(kind.partition("/")[0]) and name != "saliency/gaze_view"
    }
    live = {name: graph.listen(kind, name) for name, kind in kinds.items()}
    pictures = graph.node.create_publisher(Image, "image", 10)
    calibrations = graph.node.create_publisher(CameraInfo, "camera_info", 10)

    bag = write_bag(tmp_path / "in", [("/cam/camera_info", at(0), calibration), *camera(images)])
    assert main(["run", str(bag), "-o", str(tmp_path / "r.mcap"), "--set", "device=cpu"]) == 0
    offline = {name: [] for name in kinds}
    with (tmp_path / "r.mcap").open("rb") as file:
        for _, channel, message in make_reader(file).iter_messages([f"/{name}" for name in kinds]):
            name = channel.topic[1:]
            offline[name].append(deserialize_message(message.data, kinds[name]))

    graph.until(lambda: pictures.get_subscription_count() and calibrations.get_subscription_count())
    for _ in range(10):  # Until the node has discovered the listeners, and has the calibration.
        calibrations.publish(bytes(serialize(calibration)))
        time.sleep(0.1)
    for count, image in enumerate(images, 1):
        pictures.publish(bytes(serialize(image)))
        graph.until(lambda count=count: all(len(heard) >= count for heard in live.values()))
    assert [name for name in kinds if live[name] != offline[name]] == [], node.log()
    assert all(poses.poses for poses in live["saliency/face_poses"])
