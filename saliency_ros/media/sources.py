"""Where frames come from: an image, a folder, a video, a bag, a webcam or the demo scene."""

import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from saliency_ros.bags.names import is_bag
from saliency_ros.bags.source import BagSource
from saliency_ros.bags.topics import Wanted
from saliency_ros.errors import InputError
from saliency_ros.media.demo_scene import DemoPanorama, DemoScene
from saliency_ros.media.frames import DEFAULT_RATE, Frame, Source
from saliency_ros.media.image_file import IMAGE_SUFFIXES, list_images, read_frame, read_xmp
from saliency_ros.media.levels import Levels
from saliency_ros.media.opencv_log import silence_opencv
from saliency_ros.media.stated_layout import photo_layout


def open_source(name: str, rate: float = DEFAULT_RATE, wanted: Wanted | None = None) -> Source:
    """A path, a webcam, `demo` or `demo360`. `rate` is for sources that have none."""
    path = Path(name).expanduser()
    if name and is_bag(path):
        return BagSource(path, wanted)
    if wanted and (wanted.image or wanted.camera_info or wanted.depth or wanted.detections):
        raise InputError(f"{name} is not a bag, so it has no topics")
    if name and path.is_dir():
        if images := list_images(path):
            return ImageFiles(images, rate)
        raise InputError(f"there are no images in {path}")
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageFiles([path], rate)
    if path.is_file():
        from saliency_ros.media.video_file import VideoFile

        return VideoFile(path)
    if name.isdecimal() or path.is_char_device():
        return Webcam(name)
    if name in ("demo", "demo360"):
        return Demo(DemoScene() if name == "demo" else DemoPanorama(), rate)
    raise InputError(f"there is no file or folder {name!r}")


class ImageFiles(Source):
    """A `Source` of image files, in the order given."""

    def __init__(self, paths: list[Path], rate: float) -> None:
        self._paths, self.rate = paths, rate
        self.length: int | None = len(paths)
        self._misread: set[str] = set()
        first = photo_layout(read_xmp(paths[0]))
        if first and all(photo_layout(read_xmp(path)) == first for path in paths[1:]):
            self.layout = first

    def notes(self) -> list[str]:
        """See `Source`."""
        if not self._misread:
            return []
        return [
            f"{len(self._misread)} file(s), such as {min(self._misread)}, are panoramas laid out "
            "unlike the rest, so their directions may be wrong; name each as an input of its own"
        ]

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        to_eight_bits = Levels()
        for index, path in enumerate(self._paths[start:], start):
            image = read_frame(path, to_eight_bits, self.needed_side)
            if not self.layout and photo_layout(read_xmp(path)):
                self._misread.add(path.name)
            yield Frame(index, round(index * 1e9 / self.rate), image, path.name)


class Webcam(Source):
    """A `Source` of live frames, stamped with the time of day."""

    live = True
    length: int | None = None

    def __init__(self, name: str) -> None:
        self._name = name
        silence_opencv()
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


class Demo(Source):
    """A `Source` of one round of the demo scene, which ends as it starts."""

    def __init__(self, scene: DemoScene | DemoPanorama, rate: float) -> None:
        self._scene, self.rate = scene, rate
        self.length: int | None = round(scene.PERIOD * rate)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        for index in range(start, self.length or 0):
            yield Frame(index, round(index * 1e9 / self.rate), self._scene.at(index / self.rate))
