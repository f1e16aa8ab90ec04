"""The time from publishing an image to receiving its regions from a node, one frame at a time."""

import argparse
import os
import subprocess
import sys
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseArray
from numpy.typing import NDArray
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from saliency_ros import Config, Pipeline
from saliency_ros.evaluation.timing import time_in_turns
from saliency_ros.geometry.resize import resized
from saliency_ros.io.messages import image_message
from saliency_ros.io.sources import open_source
from saliency_ros.nodes.ros_types import make
from saliency_ros.settings import parse_assignment


def main() -> None:
    """Prints that time beside the pipeline's own, and the node's peak memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("width", type=int)
    parser.add_argument("height", type=int)
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--frames", type=int, default=200)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    clip = islice(open_source(arguments.source, arguments.fps).frames(), 30)
    frames = [resized(frame.image, (arguments.height, arguments.width)) for frame in clip]
    pipeline = Pipeline(Config.load(overrides=dict(map(parse_assignment, arguments.set))))
    stamps = count(1, round(1e9 / arguments.fps))

    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "214"}
    rclpy.init(args=[])
    node = rclpy.create_node("stopwatch")
    replies: list[PoseArray] = []
    camera = node.create_publisher(Image, "image", 1)
    node.create_subscription(PoseArray, "saliency/region_poses", replies.append, 1)

    def over_topics(frame: NDArray[np.uint8]) -> None:
        replies.clear()
        while not replies and server.poll() is None:
            header = Header(stamp=Time(nanoseconds=next(stamps)).to_msg())
            camera.publish(image_message(make, header, frame))
            again = time.monotonic() + 2
            while not replies and time.monotonic() < again:
                rclpy.spin_once(node, timeout_sec=0.1)

    flags = [word for each in arguments.set for word in ("-p", each.replace("=", ":=", 1))]
    command = [sys.executable, "-m", "saliency_ros.nodes.saliency", "--ros-args", *flags]
    with subprocess.Popen(command) as server:
        try:
            contenders = {
                "Python": lambda frame: pipeline.process(frame, next(stamps)),
                "topics": over_topics,
            }
            for name, times in time_in_turns(contenders, frames, arguments.frames).items():
                print(name, {statistic: round(ms, 1) for statistic, ms in times.items()})
            status = Path(f"/proc/{server.pid}/status").read_text().splitlines()
            print(*(line for line in status if line.startswith(("VmHWM", "VmRSS"))))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
