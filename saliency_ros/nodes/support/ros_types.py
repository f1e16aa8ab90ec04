"""Makes rclpy messages by type name."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np


@cache
def message_class(name: str) -> Any:
    """The class for a name such as `sensor_msgs/Image`."""
    package, _, kind = name.partition("/")
    return getattr(import_module(f"{package}.msg"), kind)


def action_class(name: str) -> Any:
    """The class for a name such as `control_msgs/PointHead`."""
    package, _, kind = name.partition("/")
    return getattr(import_module(f"{package}.action"), kind)


def make(name: str, /, **fields: Any) -> Any:
    """A message with these fields."""
    if isinstance(fields.get("data"), np.ndarray):
        # rclpy checks any other sequence element by element.
        pixels, fields["data"] = fields["data"], array.array("B")
        fields["data"].frombytes(np.ascontiguousarray(pixels).data)
    return message_class(name)(**fields)
