"""One device's share of a frame."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device, Mirror, Task, Work


class Picture(Protocol):
    """A device's copy of the frame."""

    @property
    def pixels(self) -> Mirror:
        """uint8 H×W×3 BGR, laid out like the maps, at the working size."""

    @property
    def staged(self) -> NDArray[np.uint8]:
        """On the host, the frame that was loaded last: BGR or BGRA."""

    def in_staged(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Working pixels as those of `staged`."""

    def load(self, image: NDArray[np.uint8]) -> None:
        """Stages the frame on the host."""

    def upload(self) -> None:
        """Inside a task, sends it."""


class Site:
    """Uploads the frame once and runs its stages side by side, all as one task.

    Attributes:
        branches: The stages' work, longest first, for when there are fewer cores than branches.
        closing: Work that needs the branches done, in order.
        shares_picture: Whether other tasks read the picture too, and so need it sent first.
        offers: By a pathway's name, what its branch leaves here for later pathways' closing work.
    """

    def __init__(self, device: Device, picture: Picture) -> None:
        self.device, self.picture = device, picture
        self.branches: dict[str, Work] = {}
        self.closing: list[Work] = []
        self.shares_picture = False
        self.offers: dict[str, Any] = {}
        self._tasks: list[Task] = []

    def prepare(self) -> None:
        """Makes the task."""
        phases = [[self.picture.upload], [*self.branches.values()], *([w] for w in self.closing)]
        groups = [phases[:1], phases[1:]] if self.shares_picture else [phases]
        with self.device.active():
            self._tasks = [self.device.task(*filter(None, group)) for group in groups if any(group)]

    def start(self, image: NDArray[np.uint8]) -> None:
        """Sets to work on `image`, once the last frame has been waited for."""
        self.picture.load(image)
        if self.shares_picture:
            self._tasks[0].run()
        for task in self._tasks[self.shares_picture :]:
            task.start()

    def wait(self) -> None:
        """Returns when the work has finished, or at once if none was started."""
        self._tasks[-1].wait()
