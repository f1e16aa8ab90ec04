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

DEMO = sys.executable, "-m", "saliency_ros.nodes.demo", "--port", "0"


@pytest.mark.parametrize("option", [[], ["--panorama", "--set", "pathways=[static,dynamic]"]])
def test_the_demo_ends_by_itself_with_targets_and_a_video(tmp_path, option):
    words = [*DEMO, "--seconds", "1", *option]
    output = subprocess.check_output(words, cwd=tmp_path, text=True, timeout=300)
    assert "gaze target" in output
    frames = int(output.splitlines()[-1].split()[0])
    assert cv2.VideoCapture(str(tmp_path / "out/demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == frames


def test_the_demos_head_turns_round_to_someone_behind_it_in_a_panorama(tmp_path):
    cv2.imwrite(str(photo := tmp_path / "it's: 360.jpg"), with_face(room(), 140, 0, 12))
    words = [*DEMO, "--source", photo, "--seconds", "120", "--rate", "10"]
    with subprocess.Popen(words, cwd=tmp_path, text=True, stdout=subprocess.PIPE) as demo:
        there = (line for line in demo.stdout if re.search(r"is (\+1[34]|-2[12])\d\.", line))
        turned = next(there, None) and next(there, None)
        demo.terminate()
        assert turned and "of the camera's 10.0" in demo.stdout.read()
    assert demo.returncode == 0


@pytest.mark.parametrize(
    ("option", "nodes"),
    [
        ([], 4),
        (["source:=demo", "head:=false", "web:=false"], 2),
        (["source:=demo360"], 5),
        (["camera:=panorama"], 3),
    ],
)
def test_ros2_launch(graph, option, nodes, ros2):
    arguments = [f"namespace:={graph.namespace}", "image:=cam/image_raw", "log_level:=warn"]
    arguments.append("port:=0")
    launch = graph.run("ros2", "launch", "saliency_ros", "demo.launch.py", *arguments, *option)
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    graph.until(lambda: len(targets) > 5)
    graph.until(lambda: graph.node.count_publishers(f"{graph.namespace}/cam/image_raw") == 1)
    if "source:=demo360" in option:
        maps = graph.listen(Image, "panorama/saliency/map")
        graph.until(lambda: maps)
    assert ("saliency360_node" in launch.log()) == bool(
        {"camera:=panorama", "source:=demo360"} & {*option}
    )
    os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(30) == 0
    assert launch.log().count("finished cleanly") == nodes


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
