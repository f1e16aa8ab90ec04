"""The demo's audience: it prints what happens, and records the overlay under the whole scene."""

import json
import math
import time
from collections import deque
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String

from saliency_ros.errors import OutputError
from saliency_ros.media.frames import DEFAULT_RATE
from saliency_ros.media.writers.video_writer import VideoWriter
from saliency_ros.messages.image_message import ImageDecoder
from saliency_ros.messages.outputs import EVENTS_TOPIC
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.scope import Scope

_SECONDS_BETWEEN_TARGETS, _QUEUE = 1.0, 30
_ROOM = "simulator/room"
_CAPTION_HEIGHT, _SECONDS_OF_CAPTION = 26, 2.5


class Viewer:
    """Writes `path` from the first overlay until `close`, which prints the rate.

    Args:
        rate: The camera's, or 0 if that is not known.
    """

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate, self._decode = path, rate, ImageDecoder()
        self._video: VideoWriter | None = None
        self._rooms: deque[Any] = deque(maxlen=_QUEUE)
        self._joints: Any = None
        self._awaits_room, self.frames = False, 0
        self._first = self._last = self._printed = -math.inf
        self._caption = "", 0.0

    @property
    def seconds(self) -> float:
        """Since the first frame."""
        return time.monotonic() - self._first if self.frames else 0.0

    def listen(self, scope: Scope, with_head: bool) -> None:
        """Until `scope` is closed."""
        listen, self._awaits_room = partial(MatchedSubscription, scope), with_head
        listen(Image, "saliency/overlay", self._on_overlay, _QUEUE)
        listen(PointStamped, "saliency/gaze_target", self._on_target)
        listen(String, EVENTS_TOPIC, self._on_event, _QUEUE)
        listen(PointStamped, "head/look_at", lambda _: self._tell("command: look at a place"))
        self._ask_for_room = cache(lambda: listen(Image, _ROOM, self._rooms.append, _QUEUE))
        listen(JointState, "joint_states", partial(setattr, self, "_joints"))

    def close(self) -> None:
        """Finishes the video."""
        video, self._video = self._video, None
        if video:
            video.close()
        if video and self.frames > 1:
            rate = (self.frames - 1) / (self._last - self._first)
            camera = f", of the camera's {self._rate:.1f}" if self._rate else ""
            print(f"{self.frames} frames at {rate:.1f} a second{camera}. Overlay: {self._path}")

    def _on_overlay(self, message: Any) -> None:
        if self._awaits_room and not self._rooms:
            # That starts the scene, so it waits until discovery has joined us to the pipeline.
            self._ask_for_room()
            return
        self._last = time.monotonic()
        self._first, self.frames = self._first if self.frames else self._last, self.frames + 1
        stamp_ns, picture = nanoseconds(message.header.stamp), self._decode(message)
        if self._rooms:
            room = min(self._rooms, key=lambda each: abs(nanoseconds(each.header.stamp) - stamp_ns))
            picture = _stacked(self._decode(room), picture)
        caption = np.full((_CAPTION_HEIGHT, picture.shape[1], 3), 24, np.uint8)
        if self.seconds < self._caption[1]:
            font = cv2.FONT_HERSHEY_SIMPLEX, 0.5, (235, 235, 235), 1, cv2.LINE_AA
            cv2.putText(caption, self._caption[0], (8, 18), *font)
        try:
            if self._video is None:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._video = VideoWriter(self._path, self._rate or DEFAULT_RATE)
            self._video.write(np.vstack([picture, caption]), stamp_ns)
        except OSError as error:
            raise OutputError(f"cannot write {self._path}: {error.strerror}") from error

    def _on_target(self, message: PointStamped) -> None:
        if not self.frames or self.seconds - self._printed < _SECONDS_BETWEEN_TARGETS:
            return
        self._printed, (x, y, z) = self.seconds, (getattr(message.point, each) for each in "xyz")
        lead, angles = ":", (math.atan2(x, z), math.atan2(-y, math.hypot(x, z)))
        if self._joints:
            lead, angles = "; the head is", (-self._joints.position[0], -self._joints.position[1])
        pan, tilt = map(math.degrees, angles)
        place = f"({x:+.2f}, {y:+.2f}, {z:+.2f}) m"
        self._print(f"gaze target {place}{lead} {pan:+5.1f}° right, {tilt:+5.1f}° up")

    def _on_event(self, message: String) -> None:
        event = json.loads(message.data)
        who = f"{event['cue']} {event['id'] or ''}".strip()
        self._tell(f"{event['kind']}: {', '.join(filter(None, [who, event['reason']]))}")

    def _tell(self, text: str) -> None:
        self._caption = text, self.seconds + _SECONDS_OF_CAPTION
        self._print(text)

    def _print(self, text: str) -> None:
        print(f"{self.seconds:4.1f} s  {text}", flush=True)


def _stacked(top: Any, bottom: Any) -> Any:
    """Each is centred, if their widths differ."""
    width = max(top.shape[1], bottom.shape[1])
    spare = [(each, width - each.shape[1]) for each in (top, bottom)]
    return np.vstack([np.pad(each, ((0, 0), (n // 2, n - n // 2), (0, 0))) for each, n in spare])
