import os
import re
import signal
import subprocess
import sys

import cv2
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import Image, JointState
from sphere import room, with_face
from std_msgs.msg import Header

from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.support.ros_types import make


@pytest.mark.parametrize("option", [[], ["--panorama", "--set", "pathways=[static,dynamic]"]])
def test_the_demo_ends_by_itself_with_targets_and_a_video(tmp_path, option):
    words = [sys.executable, "-m", "saliency_ros.nodes.demo", "--seconds", "3", *option]
    output = subprocess.check_output(words, cwd=tmp_path, text=True, timeout=300)
    assert "gaze target" in output
    assert option or re.search(r"the head is [+-]2\d\.", output)  # It faces one of the people.
    frames = int(output.splitlines()[-1].split()[0])
    assert cv2.VideoCapture(str(tmp_path / "out/demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == frames


@pytest.mark.parametrize("option", [[], ["source:=demo"], ["camera:=panorama"]])
def test_ros2_launch(graph, option, ros2):
    arguments = [f"namespace:={graph.namespace}", "image:=cam/image_raw", "log_level:=warn"]
    launch = graph.run("ros2", "launch", "saliency_ros", "demo.launch.py", *arguments, *option)
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    graph.until(lambda: len(targets) > 5)
    graph.until(lambda: graph.node.count_publishers(f"{graph.namespace}/cam/image_raw") == 1)
    assert ("saliency360_node" in launch.log()) == ("camera:=panorama" in option)
    os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(30) == 0
    assert launch.log().count("finished cleanly") == (2 if option else 3)


def test_the_robots_head_is_cued_by_the_360_camera(graph, ros2):
    launch = graph.run(
        "ros2", "launch", "saliency_ros", "robot.launch.py", f"namespace:={graph.namespace}"
    )
    graph.start("simulator", "rate:=5")
    states = graph.listen(JointState, "joint_states")
    camera = graph.node.create_publisher(Image, "panorama/image", 1)
    frame = with_face(room(), 75, 0, 12)

    def publish():
        camera.publish(
            image_message(make, Header(stamp=graph.node.get_clock().now().to_msg()), frame)
        )

    graph.until(lambda: states and states[-1].position[0] < -1.1, publish)
    os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(30) == 0
