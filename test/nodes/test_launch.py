import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped


@pytest.mark.parametrize("option", [[], ["--panorama", "--set", "pathways=[static,dynamic]"]])
def test_the_demo_ends_by_itself_with_targets_and_a_video(tmp_path, option):
    words = [sys.executable, "-m", "saliency_ros.nodes.demo", "--seconds", "2", *option]
    output = subprocess.check_output(words, cwd=tmp_path, text=True, timeout=300)
    assert "gaze target" in output
    frames = int(output.splitlines()[-1].split()[0])
    assert cv2.VideoCapture(str(tmp_path / "out/demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == frames


@pytest.mark.parametrize("option", [[], ["camera:=panorama", "source:=demo360"]])
def test_ros2_launch(graph, option):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not (shutil.which("ros2") and any(Path(p, "lib/saliency_ros").is_dir() for p in prefixes)):
        pytest.skip("needs ros2 launch, and this package built by colcon and sourced")
    arguments = [f"namespace:={graph.namespace}", "image:=cam/image_raw", "log_level:=warn"]
    launch = graph.run("ros2", "launch", "saliency_ros", "demo.launch.py", *arguments, *option)
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    graph.until(lambda: len(targets) > 5)
    assert graph.node.count_publishers(f"{graph.namespace}/cam/image_raw") == 1
    assert ("saliency360_node" in launch.log()) == bool(option)
    os.killpg(launch.pid, signal.SIGINT)
    assert launch.wait(30) == 0
    assert launch.log().count("finished cleanly") == 2
