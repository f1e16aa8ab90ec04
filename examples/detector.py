"""Stands in for your own detector: it reports the largest blue thing in each image."""

from contextlib import suppress

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

TO_HSV = {"bgr8": cv2.COLOR_BGR2HSV, "rgb8": cv2.COLOR_RGB2HSV}
LEAST_PIXELS = 2000


def detect(image: Image) -> None:
    """The boxes carry their image's header, which is how they are placed if they come late."""
    if image.encoding not in TO_HSV:
        raise SystemExit(f"This example reads bgr8 and rgb8, and the camera sends {image.encoding}")
    pixels = np.ndarray((image.height, image.width, 3), np.uint8, image.data, 0, (image.step, 3, 1))
    blue = cv2.inRange(cv2.cvtColor(pixels, TO_HSV[image.encoding]), (100, 70, 40), (125, 255, 255))
    outlines, _ = cv2.findContours(blue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = Detection2DArray(header=image.header)
    largest = max(outlines, key=cv2.contourArea, default=None)
    if largest is not None and cv2.contourArea(largest) >= LEAST_PIXELS:
        left, top, width, height = map(float, cv2.boundingRect(largest))
        guess = ObjectHypothesisWithPose()
        guess.hypothesis.class_id, guess.hypothesis.score = "blue", 1.0
        detection = Detection2D(header=image.header, results=[guess])
        box = detection.bbox
        box.center.position.x, box.center.position.y = left + width / 2, top + height / 2
        box.size_x, box.size_y = width, height
        found.detections.append(detection)
    publisher.publish(found)


rclpy.init()
node = rclpy.create_node("detector")
publisher = node.create_publisher(Detection2DArray, "detections", 10)
node.create_subscription(Image, "image", detect, 1)
with suppress(KeyboardInterrupt, ExternalShutdownException):
    rclpy.spin(node)
