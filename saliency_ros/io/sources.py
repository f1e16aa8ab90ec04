"""Where frames come from: an image, a folder, a video, a webcam or the demo scene."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import InputError
from saliency_ros.io.demo_scene import DemoScene
from saliency_ros.io.image_file import (
    IMAGE_SUFFIXES,
    DepthReducer,
    check_size,
    list_images,
    read_image,
)

DEFAULT_RATE = 30.0


@dataclass(frozen=True)
class Frame:
    """A BGR image, its place in its source, and the name of the file that it alone came from."""

    index: int
    stamp_ns: int
    image: NDArray[np.uint8]
    name: str | None = None


class Source(Protocol):
    """A stream of frames.

    Attributes:
        rate: Frames a second.
        length: How many frames there are, if that is known.
        live: Whether frames arrive in their own time.
    """

    rate: float
    length: int | None
    live: bool

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """The frames from the one numbered `start` on."""


def open_source(name: str, rate: float = DEFAULT_RATE) -> Source:
    """A path, a webcam's index or device, or `demo`. `rate` is for sources that have none."""
    path = Path(name).expanduser()
    if name and path.is_dir():
        if images := list_images(path):
            return ImageFiles(images, rate)
        raise InputError(f"there are no images in {path}")
    if path.is_file():
        return (
            ImageFiles([path], rate) if path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path)
        )
    if name.isdecimal() or path.is_char_device():
        return Webcam(name)
    if name == "demo":
        return Demo(rate)
    raise InputError(f"there is no file or folder {name!r}")


class ImageFiles:
    """A `Source` of image files, in the order given."""

    live = False

    def __init__(self, paths: list[Path], rate: float) -> None:
        self._paths, self.rate = paths, rate
        self.length: int | None = len(paths)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        to_eight_bits = DepthReducer()
        for index, path in enumerate(self._paths[start:], start):
            image = read_image(path, to_eight_bits)
            yield Frame(index, round(index * 1e9 / self.rate), image, path.name)


class VideoFile:
    """A `Source` of a video's frames, upright and stamped as the file stamps them, from 0."""

    live = False

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as container:
            if not container.streams.video or not container.streams.video[0].codec_context.width:
                raise InputError(f"{path} holds no video")
            stream = container.streams.video[0]
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_RATE)
            self.length = stream.frames or None

    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist in a video's clothing must not make FFmpeg open the network.
            return av.open(str(self._path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(f"cannot read {self._path} as a video: {error.strerror}") from error

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        index, origin = -1, None
        try:
            with self._open() as container:
                for index, frame in enumerate(container.decode(video=0)):
                    if frame.pts is None or frame.time_base is None:
                        stamp_ns = round(index * 1e9 / self.rate)
                    else:
                        origin = frame.pts if origin is None else origin
                        stamp_ns = round((frame.pts - origin) * frame.time_base * 10**9)
                    if index >= start:
                        image = np.rot90(
                            frame.to_ndarray(format="bgr24"), round(frame.rotation / 90)
                        )
                        yield Frame(index, stamp_ns, np.ascontiguousarray(image, np.uint8))
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is damaged after {index + 1} frames: {error.strerror}"
            ) from error


class Webcam:
    """A `Source` of live frames, stamped with the time of day."""

    live = True
    length: int | None = None

    def __init__(self, name: str) -> None:
        self._name = name
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # type: ignore[attr-defined]
        self._capture = cv2.VideoCapture(int(name) if name.isdecimal() else name, cv2.CAP_V4L2)
        if not self._capture.isOpened():
            raise InputError(f"webcam {name} is missing, in use, or not yours to read")
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        self.rate = max(self._capture.get(cv2.CAP_PROP_FPS), 0) or DEFAULT_RATE

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        for index in count():
            delivered, image = self._capture.read()
            if not delivered:
                raise InputError(f"webcam {self._name} stopped after {index} frames")
            if index >= start:
                yield Frame(index, time.time_ns(), np.asarray(image, np.uint8))


class Demo:
    """A `Source` of one round of the demo scene, which ends as it starts."""

    live = False

    def __init__(self, rate: float) -> None:
        self._scene, self.rate = DemoScene(), rate
        self.length: int | None = round(DemoScene.PERIOD * rate)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        for index in range(start, self.length or 0):
            yield Frame(index, round(index * 1e9 / self.rate), self._scene.at(index / self.rate))
