"""Reads video files."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from saliency_ros.errors import InputError
from saliency_ros.io.frames import DEFAULT_RATE, Frame
from saliency_ros.io.image_file import check_size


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
            self._seconds = float((stream.duration or 0) * (stream.time_base or 0))

    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist in a video's clothing must not make FFmpeg open the network.
            return av.open(str(self._path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(f"cannot read {self._path} as a video: {error.strerror}") from error

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        index, origin, stamp_ns = -1, None, 0
        try:
            with self._open() as container:
                for index, frame in enumerate(container.decode(video=0)):
                    if frame.pts is None or frame.time_base is None:
                        stamp_ns = round(index * 1e9 / self.rate)
                    else:
                        origin = frame.pts if origin is None else origin
                        stamp_ns = round((frame.pts - origin) * frame.time_base * 10**9)
                    if index >= start:
                        check_size(frame.width, frame.height)
                        image = np.rot90(
                            frame.to_ndarray(format="bgr24"), round(frame.rotation / 90)
                        )
                        yield Frame(index, stamp_ns, np.ascontiguousarray(image, np.uint8))
        except av.FFmpegError as error:
            raise InputError(
                f"{self._path} is damaged after {index + 1} frames: {error.strerror}"
            ) from error
        # Too few frames alone prove nothing: a clip trimmed on a phone hides some.
        if index + 1 < (self.length or 0) and stamp_ns / 1e9 + 2.5 / self.rate < self._seconds:
            raise InputError(f"{self._path} is cut off after {index + 1} of {self.length} frames")
