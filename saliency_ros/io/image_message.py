"""Decodes `sensor_msgs` images and calibrations. It reads fields only, so it needs no ROS."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import InputError
from saliency_ros.geometry.pinhole import Calibration
from saliency_ros.io.image_file import DepthReducer, check_size, decode_image

if TYPE_CHECKING:
    from saliency_ros.io.video_stream import VideoStream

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
    "16uc3": (2, 3, None),
    "16uc4": (2, 4, cv2.COLOR_BGRA2BGR),
}
_CODECS = {"h264": "h264", "h.264": "h264", "h265": "hevc", "h.265": "hevc", "hevc": "hevc"}
_DEPTH_IMAGE = "this is a depth image; use the camera's colour or grey topic"


def is_depth(message: Any) -> bool:
    """Whether an `Image` or a `CompressedImage` holds depth."""
    label = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    return label.startswith(("16uc1", "32fc1", "64fc1")) or "compresseddepth" in label


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for the codec, if this is a `CompressedImage` of video."""
    return _CODECS.get(getattr(message, "format", "").strip().lower())


class ImageDecoder:
    """Turns one stream's `Image` or `CompressedImage` messages into uint8 BGR or grey.

    Give `unpack` every message, in order. Of what it returns, call the decoder on those that there
    is time for; that may be on another thread.
    """

    def __init__(self) -> None:
        self._to_eight_bits = DepthReducer()
        self._video: VideoStream | None = None

    def unpack(self, message: Any) -> list[Any]:
        """The message itself, or the pictures of a video that it completes; each has a `header`."""
        if (codec := video_codec(message)) is None:
            return [message]
        if self._video is None or self._video.codec != codec:
            from saliency_ros.io.video_stream import VideoStream

            self._video = VideoStream(codec)
        return self._video.decode(message)

    def flush(self) -> list[Any]:
        """The pictures that a video still holds back at its end."""
        video, self._video = self._video, None
        return video.flush() if video else []

    def __call__(self, message: Any) -> NDArray[np.uint8]:
        """The picture, which may share the message's memory."""
        if hasattr(message, "picture"):
            return np.asarray(message.picture.to_ndarray(format="bgr24"), np.uint8)
        if is_depth(message):
            raise InputError(_DEPTH_IMAGE)
        return self._raw(message) if hasattr(message, "encoding") else self._compressed(message)

    def _compressed(self, message: Any) -> NDArray[np.uint8]:
        try:
            image = decode_image(memoryview(message.data), self._to_eight_bits)
        except InputError as error:
            raise InputError(f"cannot decode format {message.format!r:.60}: {error}") from error
        # The `compressed` transport names a colour payload last, and packs a mosaic as it is.
        original, _, payload = message.format.lower().strip().partition(";")
        if (
            original.startswith("bayer")
            and original in ENCODINGS
            and payload.endswith("compressed")
        ):
            mosaic = image if image.ndim == 2 else image[..., 0]
            return np.asarray(cv2.cvtColor(mosaic, ENCODINGS[original][2] or 0))
        return image

    def _raw(self, message: Any) -> NDArray[np.uint8]:
        encoding, width, height = message.encoding.lower(), message.width, message.height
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
