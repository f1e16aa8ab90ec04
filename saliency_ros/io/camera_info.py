"""Builds the `CameraInfo` that goes with the maps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from saliency_ros.geometry.pinhole import Calibration
from saliency_ros.io.image_message import read_calibration


def scaled_camera_info(
    make: Callable[..., Any],
    header: Any,
    info: Any,
    image_shape: tuple[int, ...],
    shape: tuple[int, ...],
    field_of_view: float,
) -> Any:
    """For an image resized to `shape`. `info` is the camera's message, if that holds anything."""
    whole = read_calibration(info) if info else None
    whole = whole or Calibration.from_field_of_view(image_shape, field_of_view)
    lens = whole.scaled(shape)
    k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    r, p = np.eye(3), k @ np.eye(3, 4)
    if info and info.p[0] > 0:
        across, down = lens.width / whole.width, lens.height / whole.height
        left, top = info.roi.x_offset - 0.5, info.roi.y_offset - 0.5
        resize = np.array(
            [[across, 0, -left * across - 0.5], [0, down, -top * down - 0.5], [0, 0, 1]]
        )
        r, p = np.array(info.r, float) if any(info.r) else r, resize @ np.reshape(info.p, (3, 4))
    return make(
        "sensor_msgs/CameraInfo",
        header=header,
        height=lens.height,
        width=lens.width,
        distortion_model=lens.distortion_model,
        d=list(lens.distortion or [0.0] * (4 if lens.distortion_model == "equidistant" else 5)),
        k=k.ravel(),
        r=r.ravel(),
        p=p.ravel(),
    )
