"""Decodes and builds `sensor_msgs` images. It uses fields only, so it needs no ROS."""

import re
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.reduced import Decoded
from saliency_ros.errors import InputError
from saliency_ros.media.image_file import check_size, decode_image, decode_reduced
from saliency_ros.media.levels import Levels

if TYPE_CHECKING:
    from saliency_ros.messages.video_stream import VideoStream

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
    "nv24": (1, 1, None),
    "8uc1": (1, 1, None),
    "8uc3": (1, 3, None),
    "8uc4": (1, 4, cv2.COLOR_BGRA2BGR),
    "16uc3": (2, 3, None),
    "16uc4": (2, 4, cv2.COLOR_BGRA2BGR),
}
_DEPTH_ENCODINGS = {"16uc1": (2, 1, None), "32fc1": (4, 1, None), "64fc1": (8, 1, None)}
_PLANES = {1: "mono8", 2: "16UC1", 4: "32FC1"}
_QUANTIZATION = struct.Struct("<4xff")
"""What the `compressedDepth` transport puts before the PNG."""
# BT.601 in the range of video, as OpenCV takes the other YUV encodings.
_YUV_TO_BGR = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV_TO_BGR, -_YUV_TO_BGR @ (16, 128, 128)])
# A label may name the codec or its encoder: `h264`, `libx264`, `hevc_nvenc`, `h264;yuv420p;bgr8`.
_CODECS = {"264": "h264", "265|hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}

MOST_REORDERED = 32
"""For how many messages a video may hold a picture back."""
TRANSPORTS = {
    "raw": "sensor_msgs/Image",
    "compressed": "sensor_msgs/CompressedImage",
    "ffmpeg": "ffmpeg_image_transport_msgs/FFMPEGPacket",
    "foxglove": "foxglove_msgs/CompressedVideo",
}
"""The types that carry pictures. All but `raw` add their name to the camera's topic."""


def image_message(make: Callable[..., Any], header: Any, image: NDArray[Any]) -> Any:
    """A picture as `bgr8` or `mono8`, or a plane of numbers as `16UC1` or `32FC1`."""
    return make(
        "sensor_msgs/Image",
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding="bgr8" if image.ndim == 3 else _PLANES[image.itemsize],
        step=image[0].nbytes,
        data=np.ascontiguousarray(image).reshape(-1).view(np.uint8),
    )


def as_image_message(make: Callable[..., Any], message: Any) -> Any:
    """A `CompressedVideo` or an `FFMPEGPacket` as a `CompressedImage`; any other as it is."""
    if hasattr(message, "pts"):
        header, label = message.header, message.encoding
    elif hasattr(message, "timestamp"):
        header = make("std_msgs/Header", stamp=message.timestamp, frame_id=message.frame_id)
        label = message.format
    else:
        return message
    return make("sensor_msgs/CompressedImage", header=header, format=label, data=message.data)


def as_depth_image(make: Callable[..., Any], message: Any) -> Any:
    """An `Image` in millimetres (`16UC1`) or metres (`32FC1`), from either kind of message."""
    if hasattr(message, "encoding"):
        return message
    encoding, _, packing = message.format.partition(";")
    if "rvl" in packing:
        raise InputError("depth packed as RVL cannot be read; record it as PNG")
    start = _QUANTIZATION.size if "compressedDepth" in packing else 0
    depth: Any = decode_image(memoryview(message.data)[start:], np.asarray)
    if depth.dtype != np.uint16:
        raise InputError(f"{message.format!r:.60} does not hold 16-bit depth")
    if encoding == "32FC1":
        scale, offset = _QUANTIZATION.unpack_from(message.data)
        with np.errstate(all="ignore"):
            depth = np.where(depth, scale / (depth.astype(np.float32) - offset), np.nan)
    return image_message(make, message.header, depth)


def is_depth(message: Any) -> bool:
    """Whether an `Image` or a `CompressedImage` is labelled as depth is."""
    label = (message.encoding if hasattr(message, "encoding") else message.format).lower()
    return label.startswith(tuple(_DEPTH_ENCODINGS)) or "compresseddepth" in label


def is_infrared(topic: str) -> bool:
    """Whether the topic's name says that it shows infrared, which some drivers label as depth."""
    words = re.findall("[a-z]+", topic.lower())
    return bool({"ir", "infra", "infrared", "thermal"} & set(words)) and "depth" not in words


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for the decoder, if this is a `CompressedImage` of video."""
    if not (label := getattr(message, "format", "").lower()):
        return None
    return next((codec for sign, codec in _CODECS.items() if re.search(sign, label)), None)


def read_plane(message: Any) -> NDArray[Any]:
    """An `Image` of numbers, such as depth, as H×W in its own type, sharing its memory."""
    encoding = getattr(message, "encoding", "compressed")
    if encoding.lower() not in ("mono8", "8uc1", "mono16", *_DEPTH_ENCODINGS):
        raise InputError(f"{encoding!r:.60} is not mono8, mono16, 16UC1 or 32FC1")
    size = (_DEPTH_ENCODINGS.get(encoding.lower()) or ENCODINGS[encoding.lower()])[0]
    return _samples(message, size, 1, message.height)[..., 0]


def _samples(message: Any, size: int, channels: int, rows: int) -> NDArray[Any]:
    check_size(message.width, message.height)
    row_bytes = message.width * channels * size
    step = message.step or row_bytes
    if step < row_bytes or len(message.data) < step * (rows - 1) + row_bytes:
        raise InputError(
            f"{len(message.data)} bytes with step {step} are too few for "
            f"{message.width}×{message.height} {message.encoding}"
        )
    sample = f"{'>' if message.is_bigendian else '<'}{'u' if size <= 2 else 'f'}{size}"
    strides = (step, channels * size, size)
    return np.ndarray((rows, message.width, channels), sample, message.data, strides=strides)


class ImageDecoder:
    """Turns one stream's `Image` or `CompressedImage` messages into uint8 BGR or grey.

    Give `unpack` every message, in order. Of what it returns, call the decoder on those that there
    is time for; that may be on another thread.

    Args:
        chosen: Whether this very topic was asked for. Only then is a depth encoding a picture,
            and only until the topic carries another.
        needed_side: The long side that `for_the_model` has to keep; 0 for all there is.
    """

    def __init__(self, *, chosen: bool = False, needed_side: int = 0) -> None:
        self._needed_side = needed_side
        self._chosen, self._to_eight_bits = chosen, Levels()
        self._video: VideoStream | None = None

    def unpack(self, message: Any) -> list[Any]:
        """The message itself, or the pictures of a video that it completes; each has a `header`."""
        if (codec := video_codec(message)) is None:
            return [message]
        if self._video is None or self._video.codec != codec:
            from saliency_ros.messages.video_stream import VideoStream

            self._video = VideoStream(codec)
        return self._video.decode(message)

    def flush(self) -> list[Any]:
        """The pictures that a video still holds back at its end."""
        video, self._video = self._video, None
        return video.flush() if video else []

    def for_the_model(self, message: Any) -> Decoded:
        """The picture, but a large JPEG's at a fraction of its size. That would spoil a mosaic."""
        if hasattr(message, "format") and "bayer" not in message.format.lower():
            jpeg = memoryview(message.data)
            if not is_depth(message) and (reduced := decode_reduced(jpeg, self._needed_side)):
                self._chosen = False
                return reduced
        return self(message)

    def __call__(self, message: Any) -> NDArray[np.uint8]:
        """The picture, which may share the message's memory."""
        if hasattr(message, "picture"):
            return np.asarray(message.picture.to_ndarray(format="bgr24"), np.uint8)
        if not is_depth(message):
            self._chosen = False
        elif not self._chosen:
            raise InputError(
                "this is a depth image; use the camera's colour or grey topic, or if it is "
                "infrared, name its topic with --topic or image:="
            )
        return self._raw(message) if hasattr(message, "encoding") else self._compressed(message)

    def _compressed(self, message: Any) -> NDArray[np.uint8]:
        label = message.format.lower()
        start = _QUANTIZATION.size if "compresseddepth" in label else 0
        try:
            image = decode_image(memoryview(message.data)[start:], self._to_eight_bits)
        except InputError as error:
            raise InputError(f"cannot decode format {message.format!r:.60}: {error}") from error
        # The `compressed` transport packs a mosaic as it is, unless it names another encoding last.
        mosaic = re.fullmatch(r"\s*(bayer_\w+)\s*;.*(compressed|\1)\s*", label)
        if mosaic and mosaic[1] in ENCODINGS:
            grey = image if image.ndim == 2 else image[..., 0]
            return np.asarray(cv2.cvtColor(grey, ENCODINGS[mosaic[1]][2] or 0))
        return image

    def _raw(self, message: Any) -> NDArray[np.uint8]:
        encoding, width, height = message.encoding.lower(), message.width, message.height
        if not (layout := ENCODINGS.get(encoding) or _DEPTH_ENCODINGS.get(encoding)):
            raise InputError(f"unknown encoding {message.encoding!r:.60}")
        size, channels, conversion = layout
        rows = (
            height * 3 // 2 if encoding in _PLANAR else height * 3 if encoding == "nv24" else height
        )
        image: Any = _samples(message, size, channels, rows)
        if encoding == "nv24":  # Full-size pairs of U and V follow, in rows twice as long.
            step = message.step or width
            pairs = np.ndarray(
                (height, width, 2), np.uint8, message.data, step * height, (2 * step, 2, 1)
            )
            return np.asarray(cv2.transform(np.dstack([image[:height], pairs]), _YUV_TO_BGR))
        if size > 1:
            image = self._to_eight_bits(image)
        if conversion is None:
            return np.asarray(image[..., 0] if channels == 1 else image)
        if (encoding in _PLANAR and height % 2) or (
            (encoding in _PLANAR or channels == 2) and width % 2
        ):
            raise InputError(f"{encoding} cannot have the odd size {width}×{height}")
        return np.asarray(cv2.cvtColor(image, conversion))
