"""A TF tree that needs no ROS, so that a node and a bag's replay find the same poses.

As in tf2, late samples go in order, a frame may change its parent, and nothing is extrapolated.
Where tf2 needs its clock to jump to get over a loop or a stray stamp, this goes by the images.
"""

import math
import threading
from bisect import bisect_left, bisect_right
from collections import deque
from typing import Any

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.messages.stamps import nanoseconds

_KEPT_NS, _MOST_SAMPLES, _MOST_FRAMES = 10 * 10**9, 20_000, 10_000
_LAST_HEARD, _AHEAD_NS = 64, 250_000_000
_FRAMES_BETWEEN_SWEEPS, _FORGOTTEN_NS = 256, 60 * 10**9

_Sample = tuple[float, ...]
"""A translation, then a quaternion as x, y, z, w."""


class _Link:
    """A frame's place in its parent, over time."""

    def __init__(self, static: bool) -> None:
        self.static = static
        self.stamps: list[int] = []
        self._places: list[tuple[str, _Sample]] = []
        self._last_heard: deque[tuple[int, tuple[str, _Sample]]] = deque(maxlen=_LAST_HEARD)

    def add(self, stamp_ns: int, place: tuple[str, _Sample]) -> None:
        if self.static:
            self.stamps, self._places = [0], [place]
            return
        self._last_heard.append((stamp_ns, place))
        at = bisect_left(self.stamps, stamp_ns)
        same = slice(at, bisect_right(self.stamps, stamp_ns, at))
        self.stamps[same], self._places[same] = [stamp_ns], [place]
        stale = bisect_left(self.stamps, self.stamps[-1] - _KEPT_NS)
        stale = max(stale, len(self.stamps) - _MOST_SAMPLES)
        del self.stamps[:stale], self._places[:stale]

    def rewind(self, stamp_ns: int) -> None:
        """Keeps only what was heard lately about the time around `stamp_ns`, if anything was."""
        near = {t: p for t, p in self._last_heard if -_KEPT_NS <= t - stamp_ns <= _AHEAD_NS}
        if near:
            self.stamps = sorted(near)
            self._places = [near[each] for each in self.stamps]

    def parent(self, stamp_ns: int) -> str:
        if 0 < stamp_ns < self.stamps[-1] - _KEPT_NS:  # What was refused as too old may be right.
            self.rewind(stamp_ns)
        return self._places[max(bisect_right(self.stamps, stamp_ns or math.inf) - 1, 0)][0]

    def at(self, stamp_ns: int) -> Points | None:
        stamps = self.stamps
        if self.static or not stamp_ns:
            return _matrix(self._places[-1][1])
        if not stamps[0] <= stamp_ns <= stamps[-1]:
            return None
        before = bisect_right(stamps, stamp_ns) - 1
        parent, first = self._places[before]
        if stamps[before] == stamp_ns or self._places[before + 1][0] != parent:
            return _matrix(first)
        share = (stamp_ns - stamps[before]) / (stamps[before + 1] - stamps[before])
        return _matrix(_between(first, self._places[before + 1][1], share))


class TransformTree:
    """Ten seconds of `tf2_msgs/TFMessage`s. One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lock, self._sweep_at = threading.Lock(), _FRAMES_BETWEEN_SWEEPS

    def add(self, message: Any, static: bool) -> None:
        """Takes a message's transforms, leaving out any that is not a rigid one."""
        with self._lock:
            for each in message.transforms:
                t, q = each.transform.translation, each.transform.rotation
                sample = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
                child, parent = each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/")
                rigid = math.isfinite(sum(sample)) and abs(math.hypot(*sample[3:]) - 1) < 0.1
                link = self._links.get(child)
                named = child and parent and child != parent
                if not (rigid and named) or (link is None and len(self._links) >= _MOST_FRAMES):
                    continue
                if link is None or link.static != static:
                    link = self._links[child] = _Link(static)
                link.add(stamp_ns := nanoseconds(each.header.stamp), (parent, sample))
                if len(self._links) >= self._sweep_at:
                    self._sweep(stamp_ns - _FORGOTTEN_NS)

    def _sweep(self, before_ns: int) -> None:
        """Trackers give each face or marker a new frame, and never use it again."""
        links = self._links.items()
        self._links = {name: e for name, e in links if e.static or e.stamps[-1] >= before_ns}
        self._sweep_at = len(self._links) + _FRAMES_BETWEEN_SWEEPS

    def rewind(self, stamp_ns: int) -> None:
        """Forgets the future, since the images have gone back to this time."""
        with self._lock:
            for link in self._links.values():
                link.rewind(stamp_ns)

    def pose(self, frame: str, fixed_frame: str, stamp_ns: int) -> Points:
        """4×4, from `frame`'s coordinates to `fixed_frame`'s.

        A stamp of 0 asks for the newest time that every link between them has.

        Raises:
            InputError: If the tree does not know it.
        """
        with self._lock:
            up, down = self._route(frame, fixed_frame, stamp_ns)
            links = [self._links[each] for each in up + down]
            stamp_ns = stamp_ns or min((e.stamps[-1] for e in links if not e.static), default=0)
            to_common, from_common = self._chain(up, stamp_ns), self._chain(down, stamp_ns)
        return np.asarray(np.linalg.solve(from_common, to_common), float)

    def root(self, frame: str) -> str:
        """The frame at the top of this one's tree."""
        with self._lock:
            return self._ancestry(frame.lstrip("/"), 0)[-1]

    def moving_links(self, frame: str, other: str) -> list[int]:
        """The newest stamp of each link that is not static, between two frames."""
        with self._lock:
            up, down = self._route(frame, other, 0)
            return [self._links[e].stamps[-1] for e in up + down if not self._links[e].static]

    def _route(self, frame: str, other: str, stamp_ns: int) -> tuple[list[str], list[str]]:
        """Each one's ancestry, short of what they share."""
        up, down = (self._ancestry(each.lstrip("/"), stamp_ns) for each in (frame, other))
        if up[-1] != down[-1]:
            raise InputError(f"TF does not join {frame!r} to {other!r}")
        while up and down and up[-1] == down[-1]:
            del up[-1], down[-1]
        return up, down

    def _ancestry(self, frame: str, stamp_ns: int) -> list[str]:
        frames = [frame]
        while frames[-1] in self._links:
            frames.append(self._links[frames[-1]].parent(stamp_ns))
            if len(frames) > len(self._links) + 1:
                raise InputError(f"TF has a loop above {frame!r}")
        return frames

    def _chain(self, frames: list[str], stamp_ns: int) -> Points:
        total = np.eye(4)
        for frame in frames:
            link = self._links[frame]
            step = link.at(stamp_ns)
            if step is None:
                raise InputError(
                    f"TF has {frame!r} in {link.parent(stamp_ns)!r} from "
                    f"{link.stamps[0] / 1e9:.2f} to {link.stamps[-1] / 1e9:.2f} s, and the image "
                    f"is from {stamp_ns / 1e9:.2f}; publish it more often, on the camera's clock"
                )
            total = step @ total
        return total


def _between(first: _Sample, second: _Sample, share: float) -> _Sample:
    """A straight line, and a steady turn the short way round."""
    a, b = np.array(first), np.array(second)
    cosine = float(a[3:] @ b[3:])
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    turn = math.sin((1 - share) * angle) * a[3:] + math.sin(share * angle) * b[3:] * math.copysign(
        1, cosine
    )
    return (*(a[:3] + share * (b[:3] - a[:3])), *turn)


def _matrix(sample: _Sample) -> Points:
    x, y, z, w = sample[3:]
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), sample[0]],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), sample[1]],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), sample[2]],
            [0, 0, 0, 1],
        ]
    )
