"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.reduced import Decoded, whole

DEFAULT_RATE = 30.0
EVERYTHING = slice(0, None)


@dataclass(frozen=True)
class Frame:
    """An image and its place in its source.

    Attributes:
        decoded: BGR, or in the replay of a bag perhaps grey.
        name: The file that it alone came from.
        header: Its message's, if it came from a bag.
        recorded_ns: When that message was recorded.
    """

    index: int
    stamp_ns: int
    decoded: Decoded
    name: str | None = None
    header: Any = None
    recorded_ns: int | None = None

    @property
    def image(self) -> NDArray[np.uint8]:
        """At its own size."""
        return whole(self.decoded)


class Source(ABC):
    """A stream of frames.

    Attributes:
        rate: Frames a second.
        length: How many frames there are, if that is known.
        live: Whether frames arrive in their own time.
        layout: The settings that the input itself states, such as its `projection`.
        needed_side: If it is set, a JPEG may be `Reduced` as far as this long side.
        roles: A bag's topics that are in use, and what for.
        skipped: How many of its messages could not be used, by topic and reason.
    """

    rate: float
    length: int | None
    live = False
    needed_side = 0
    layout: Mapping[str, Any] = MappingProxyType({})
    roles: Mapping[str, str] = MappingProxyType({})
    skipped: Mapping[str, Mapping[str, int]] = MappingProxyType({})

    def notes(self) -> list[str]:
        """What the user should know about the input, a line each."""
        return []

    @abstractmethod
    def frames(self, start: int = 0) -> Iterator[Frame]:
        """The frames from the one numbered `start` on."""

    def replay(self, frames: slice = EVERYTHING, times_ns: slice = EVERYTHING) -> Iterator[Any]:
        """The frames in a range of numbers or of time, and from a bag its messages among them."""
        origin_ns = None
        for frame in islice(self.frames(frames.start), frames.stop and frames.stop - frames.start):
            origin_ns = frame.stamp_ns if origin_ns is None else origin_ns
            elapsed_ns = max(frame.stamp_ns - origin_ns, 0)
            if times_ns.stop is not None and elapsed_ns >= times_ns.stop:
                return
            if elapsed_ns >= times_ns.start:
                yield frame

    def close(self) -> None:  # noqa: B027
        """Removes what was unpacked."""
