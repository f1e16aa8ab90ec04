"""What every source of frames offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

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
