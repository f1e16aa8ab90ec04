"""Decodes `sensor_msgs` images and calibrations. It reads fields only, so it needs no ROS."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import InputError
from saliency_ros.geometry.pinhole import Calibration
from saliency_ros.io.image_file import DepthReducer, check_size, decode_image

_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_ANY_DEPTH = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # OpenCV names a Bayer pattern from its second row and column.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    # Bytes in a sample, samples in a pixel, and the conversion to BGR.
    **{f"{name}{8 * size}": (size, *rest) for name, rest in _ANY_DEPTH.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    **{name: (1, 1, code) for name, code in _PLANAR.items()},
    "8uc1": (1, 1, None),
    "8uc3": (1, 3, None),
    "8uc4": (1, 4, cv2.COLOR_BGRA2BGR),
}
_DEPTH_IMAGE = "this is a depth image; use the camera's colour or grey topic"


class ImageDecoder:
    """Turns one stream's `Image` or `CompressedImage` messages into uint8 BGR or grey."""

    def __init__(self) -> None:
        self._to_eight_bits = DepthReducer()

    def __call__(self, message: Any) -> NDArray[np.uint8]:
        """The picture, which may share the message's memory."""
        if hasattr(message, "encoding"):
            return self._raw(message)
        if "compressedDepth" in message.format:
            raise InputError(_DEPTH_IMAGE)
        try:
            return decode_image(memoryview(message.data), self._to_eight_bits)
        except InputError as error:
            raise InputError(f"cannot decode format {message.format!r:.60}: {error}") from error

    def _raw(self, message: Any) -> NDArray[np.uint8]:
        encoding, width, height = message.encoding.lower(), message.width, message.height
        if encoding in ("16uc1", "32fc1"):
            raise InputError(_DEPTH_IMAGE)
        if encoding not in ENCODINGS:
            raise InputError(f"unknown encoding {message.encoding!r:.60}")
        check_size(width, height)
        size, channels, conversion = ENCODINGS[encoding]
        rows = height * 3 // 2 if encoding in _PLANAR else height
        row_bytes = width * channels * size
        step = message.step or row_bytes
        if step < row_bytes or len(message.data) < step * (rows - 1) + row_bytes:
            raise InputError(
                f"{len(message.data)} bytes with step {step} are too few for "
                f"{width}×{height} {encoding}"
            )
        sample = np.dtype(f"{'>' if message.is_bigendian else '<'}u{size}")
        strides = (step, channels * size, size)
        image: Any = np.ndarray((rows, width, channels), sample, message.data, strides=strides)
        if size == 2:
            image = self._to_eight_bits(image)
        if conversion is None:
            return np.asarray(image[..., 0] if channels == 1 else image)
        if (encoding in _PLANAR and height % 2) or (
            (encoding in _PLANAR or channels == 2) and width % 2
        ):
            raise InputError(f"{encoding} cannot have the odd size {width}×{height}")
        return np.asarray(cv2.cvtColor(image, conversion))


def read_calibration(info: Any) -> Calibration | None:
    """A `CameraInfo` from its K, or else its P, or None if it has neither."""
    if info.k[0] > 0:
        fx, cx, fy, cy = (float(info.k[index]) for index in (0, 2, 4, 5))
    elif info.p[0] > 0:
        fx, cx, fy, cy = (float(info.p[index]) for index in (0, 2, 5, 6))
    else:
        return None
    roi = info.roi
    # Binning needs no term: like any scaling, it shows in the size of the images.
    return Calibration(
        width=roi.width or info.width,
        height=roi.height or info.height,
        fx=fx,
        fy=fy,
        cx=cx - roi.x_offset,
        cy=cy - roi.y_offset,
        distortion_model=info.distortion_model or "plumb_bob",
        distortion=tuple(map(float, info.d)) if info.k[0] > 0 else (),
    )
