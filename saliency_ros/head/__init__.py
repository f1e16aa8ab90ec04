"""Steers a pan-tilt head. Angles are in radians and times in seconds, and none of it needs ROS."""

from saliency_ros.head.controller import HeadController
from saliency_ros.head.look import Look
from saliency_ros.head.moves import Move
from saliency_ros.head.settings import HeadSettings

__all__ = ["HeadController", "HeadSettings", "Look", "Move"]
