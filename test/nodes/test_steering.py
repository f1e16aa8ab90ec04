import json

import cv2
import pytest
from bags import at, raw
from commands import OPTICAL, detections, link, stimulus
from scenes import portrait
from sphere import degrees_between, direction, room

from saliency_ros.messages.types import serialize

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String

from saliency_ros.nodes.support.ros_types import message_class

FRAME = cv2.resize(portrait()[0], (320, 240), interpolation=cv2.INTER_AREA)
QUICK = "device:=cpu", "pathways:=[static]", "working_size:=160"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def sender(graph, kind, topic, qos=10):
    pytest.importorskip(kind.partition("/")[0], reason=f"needs {kind}")
    publisher = graph.node.create_publisher(message_class(kind), topic, qos)
    return lambda message: publisher.publish(bytes(serialize(message)))


@pytest.mark.parametrize("nodes", [["saliency360"], ["pathway", "fusion"]])
def test_a_sound_in_a_tf_frame_turns_the_gaze_with_no_setting(graph, nodes):
    transforms = sender(graph, "tf2_msgs/TFMessage", "/tf_static", LATCHED)
    transforms(link("ears", "camera", turn=OPTICAL))
    for name in nodes:
        graph.start(name, *QUICK)
    picture = room(320) if "saliency360" in nodes else FRAME
    camera, indexes = sender(graph, "sensor_msgs/Image", "image"), iter(range(0, 10**6, 3))
    targets = graph.listen(PointStamped, "saliency/gaze_target")

    def show():
        camera(raw(picture, at(next(indexes))))

    graph.until(lambda: targets, show)
    sounds = graph.node.create_publisher(PointStamped, "saliency/stimulus", LATCHED)
    graph.until(sounds.get_subscription_count, show)
    sounds.publish(bytes(serialize(stimulus((-1, 1, 0), "ears"))))  # Once, as from a shell.

    def off(target):
        return degrees_between([getattr(target.point, a) for a in "xyz"], direction(-135, 0))

    graph.until(lambda: any(off(each) < 10 for each in targets), show)


@pytest.mark.parametrize("kind", ["vision_msgs/Detection2DArray", "yolo_msgs/DetectionArray"])
def test_either_detectors_cup_draws_the_gaze(graph, kind):
    pytest.importorskip(package := kind.partition("/")[0], reason=f"needs {kind}")
    graph.start("saliency", *QUICK, "interest:=[cup=5]")
    camera, indexes = sender(graph, "sensor_msgs/Image", "image"), iter(range(0, 10**6, 3))
    events, maps = graph.listen(String, "saliency/events"), graph.listen(Image, "saliency/map")
    graph.until(lambda: maps, lambda: camera(raw(FRAME, at(next(indexes)))))
    detector = sender(graph, kind, "detections")

    def show():
        camera(raw(FRAME, at(index := next(indexes))))
        detector(detections(at(index - 6), ("cup", (270.0, 190.0), (30.0, 30.0)), package=package))

    graph.until(lambda: any(json.loads(each.data)["cue"] == "cup" for each in events), show)
