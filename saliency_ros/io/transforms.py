"""A TF tree that needs no ROS, so that a node and a bag's replay find the same poses."""

import math
import threading
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from saliency_ros.errors import InputError
from saliency_ros.geometry.camera import Points
from saliency_ros.io.stamps import nanoseconds

_KEPT_NS, _MOST_SAMPLES, _MOST_FRAMES = 10 * 10**9, 20_000, 10_000
_JUMP_BACK_NS = 10**9
_EXTRAPOLATED_NS = 100_000_000
"""A pose may be asked for this long after the newest, since TF and images race each other."""

_Sample = tuple[float, ...]
"""A translation, then a quaternion as x, y, z, w."""


@dataclass
class _Link:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    samples: list[_Sample] = field(default_factory=list)

    def add(self, stamp_ns: int, sample: _Sample) -> None:
        if self.static or (self.stamps and stamp_ns < self.stamps[-1] - _JUMP_BACK_NS):
            self.stamps, self.samples = [], []
        at = bisect_left(self.stamps, stamp_ns)
        if self.stamps[at : at + 1] != [stamp_ns]:
            self.stamps.insert(at, stamp_ns)
            self.samples.insert(at, sample)
        stale = bisect_left(self.stamps, self.stamps[-1] - _KEPT_NS)
        stale = max(stale, len(self.stamps) - _MOST_SAMPLES)
        del self.stamps[:stale], self.samples[:stale]

    def at(self, stamp_ns: int) -> Points | None:
        stamps = self.stamps
        if self.static or not stamp_ns:
            return _matrix(self.samples[-1])
        if not stamps[0] <= stamp_ns <= stamps[-1] + _EXTRAPOLATED_NS:
            return None
        if len(stamps) == 1:
            return _matrix(self.samples[0])
        after = min(max(bisect_left(stamps, stamp_ns), 1), len(stamps) - 1)
        share = (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        # Two samples that came almost together say little about the speed.
        return _matrix(_between(self.samples[after - 1], self.samples[after], min(share, 6.0)))


class TransformTree:
    """Ten seconds of `tf2_msgs/TFMessage`s. One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lock = threading.Lock()

    def add(self, message: Any, static: bool) -> None:
        """Takes a message's transforms, leaving out any that is not a rigid one."""
        with self._lock:
            for each in message.transforms:
                t, q = each.transform.translation, each.transform.rotation
                sample = (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
                child, parent = each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/")
                rigid = math.isfinite(sum(sample)) and abs(math.hypot(*sample[3:]) - 1) < 0.1
                link = self._links.get(child)
                if not rigid or (link is None and len(self._links) >= _MOST_FRAMES):
                    continue
                if link is None or (link.parent, link.static) != (parent, static):
                    link = self._links[child] = _Link(parent, static)
                link.add(nanoseconds(each.header.stamp), sample)

    def pose(self, frame: str, fixed_frame: str, stamp_ns: int) -> Points:
        """4×4, from `frame`'s coordinates to `fixed_frame`'s. A stamp of 0 asks for the newest.

        Raises:
            InputError: If the tree does not know it.
        """
        with self._lock:
            up, down = self._ancestry(frame.lstrip("/")), self._ancestry(fixed_frame.lstrip("/"))
            if up[-1] != down[-1]:
                raise InputError(f"TF does not join {frame!r} to {fixed_frame!r}")
            while up and down and up[-1] == down[-1]:
                del up[-1], down[-1]
            to_common, from_common = self._chain(up, stamp_ns), self._chain(down, stamp_ns)
        return np.asarray(np.linalg.solve(from_common, to_common), float)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._links:
            frames.append(self._links[frames[-1]].parent)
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
                    f"TF has {frame!r} in {link.parent!r} from {link.stamps[0] / 1e9:.2f} to "
                    f"{link.stamps[-1] / 1e9:.2f} s, and the image is from {stamp_ns / 1e9:.2f}"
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
