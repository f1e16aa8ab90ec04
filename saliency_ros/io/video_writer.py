"""Writes H.264 video."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from saliency_ros.io.overlay import Picture
from saliency_ros.io.reserved_file import ReservedFile

_TICK = Fraction(1, 90_000)
_SHORTEST_NS, _LONGEST_NS = 10**5, 60 * 10**9
_BUFFERED, _INDEX_BYTES_A_FRAME = 1 << 16, 40


class VideoWriter:
    """Shows each picture at its own stamp. Those of another size are fitted into the first's.

    A stamp that stands still, goes back or leaps ahead counts as one frame's time.
    """

    def __init__(self, path: Path, rate: float, *, small: bool = False) -> None:
        self.file = ReservedFile(path)
        self._container = av.open(self.file, "w", format="mp4")
        options = (
            {"preset": "veryfast", "crf": "27"} if small else {"preset": "ultrafast", "crf": "21"}
        )
        # Each picture comes out at once, so none is lost inside the encoder when the disk fills.
        options["tune"] = "zerolatency"
        self._stream: Any = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options
        )
        self._stream.codec_context.time_base = _TICK
        self._period_ns = round(1e9 / rate)
        self._last_ns = self._shown_ns = self._frames = 0

    def write(self, picture: Picture, stamp_ns: int) -> float:
        """Adds a BGR picture, and returns the second at which it is shown."""
        stream = self._stream
        if not self._frames:
            stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
        elif _SHORTEST_NS <= stamp_ns - self._last_ns <= max(_LONGEST_NS, 2 * self._period_ns):
            self._shown_ns += stamp_ns - self._last_ns
        else:
            self._shown_ns += self._period_ns
        self._last_ns = stamp_ns
        planes: Any = cv2.cvtColor(
            _fit(picture, stream.height, stream.width), cv2.COLOR_BGR2YUV_I420
        )
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = round(Fraction(self._shown_ns, 10**9) / _TICK)
        frame.time_base = _TICK
        packets = stream.encode(frame)
        self._frames += 1
        self.file.reserve(sum(packet.size for packet in packets) + self.bytes_to_finish)
        self._container.mux(packets)
        return self._shown_ns / 1e9

    @property
    def bytes_to_finish(self) -> int:
        """At least what FFmpeg still buffers, and the index."""
        return _BUFFERED + _INDEX_BYTES_A_FRAME * self._frames

    def close(self) -> None:
        """Finishes the file."""
        with self.file:
            self._container.close()


def _fit(picture: Picture, height: int, width: int) -> Picture:
    if picture.shape[:2] == (height, width):
        return picture
    scale = min(height / picture.shape[0], width / picture.shape[1])
    if not 1 <= scale < 1.01:
        size = [max(int(side * scale), 1) for side in picture.shape[1::-1]]
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
    return np.pad(picture, ((0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)))
