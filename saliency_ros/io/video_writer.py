"""Writes H.264 video."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from saliency_ros.io.overlay import Picture

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Shows each picture at its own stamp. Those of another size are fitted into the first's."""

    def __init__(self, path: Path, rate: float) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4")
        options = {"preset": "ultrafast", "crf": "21"}
        self._stream: Any = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(1001), options
        )
        self._stream.codec_context.time_base = _TICK
        self._origin_ns: int | None = None
        self._last_tick = -1

    def write(self, picture: Picture, stamp_ns: int) -> None:
        """Adds a BGR picture."""
        stream = self._stream
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
            stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
        planes: Any = cv2.cvtColor(
            _fit(picture, stream.height, stream.width), cv2.COLOR_BGR2YUV_I420
        )
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        tick = round(Fraction(stamp_ns - self._origin_ns, 10**9) / _TICK)
        frame.pts = self._last_tick = max(tick, self._last_tick + 1)
        frame.time_base = _TICK
        self._container.mux(stream.encode(frame))

    def close(self) -> None:
        """Finishes the file."""
        with self._container:
            if self._origin_ns is not None:
                self._container.mux(self._stream.encode(None))


def _fit(picture: Picture, height: int, width: int) -> Picture:
    if picture.shape[:2] == (height, width):
        return picture
    scale = min(height / picture.shape[0], width / picture.shape[1])
    if not 1 <= scale < 1.01:
        size = [max(int(side * scale), 1) for side in picture.shape[1::-1]]
        picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
    return np.pad(picture, ((0, height - picture.shape[0]), (0, width - picture.shape[1]), (0, 0)))
