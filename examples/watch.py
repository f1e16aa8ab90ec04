"""Prints where the robot should look, twice a second."""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import ExternalShutdownException


def show(target: PointStamped) -> None:
    """In an optical frame x points right, y down and z forward."""
    x, y, z = target.point.x, target.point.y, target.point.z
    right, up = math.degrees(math.atan2(x, z)), math.degrees(math.atan2(-y, math.hypot(x, z)))
    line = f"right {right:+.0f}°, up {up:+.0f}°, {math.hypot(x, y, z):.1f} m away"
    node.get_logger().info(line, throttle_duration_sec=0.5)


rclpy.init()
node = rclpy.create_node("watch")
node.create_subscription(PointStamped, "saliency/gaze_target", show, 1)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
