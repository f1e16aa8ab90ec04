"""What every writer of results offers, and what it is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from saliency_ros.io.frames import Frame
from saliency_ros.io.messages import Outputs

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class WriterOptions:
    """What the user asked for.

    Attributes:
        rate: The source's frames a second.
        describe: Gives the run's meta record as it stands.
    """

    rate: float
    describe: Callable[[], dict[str, Any]]
    maps: bool = False
    overlay: bool = True
    inputs: bool = False


class Writer(Protocol):
    """Takes results one at a time, without holding them in memory."""

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """Adds a result that took so long. After an `OSError`, `close` still works."""

    def close(self) -> None:
        """Leaves a readable result of the frames written so far."""
