"""One device's share of a frame."""

from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple, Protocol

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


class Choice(NamedTuple):
    """What a frame needs of a site that was prepared apart: pieces of work, and whose closing."""

    work: list[str]
    closing: list[str]


class Site:
    """Uploads the frame once and runs its stages side by side.

    They are all one task, unless it is prepared `apart`, so that each frame can choose among them.

    Attributes:
        branches: The stages' work, longest first, for when there are fewer cores than branches.
        substitutes: Work that is done only if it is chosen.
        closing: By a pathway's name, work that needs the branches done, in order.
        shares_picture: Whether other tasks read the picture too, and so need it sent first.
        offers: By a pathway's name, what its branch leaves here for later pathways' closing work.
    """

    def __init__(self, device: Device, picture: Picture) -> None:
        self.device, self.picture = device, picture
        self.branches: dict[str, Work] = {}
        self.substitutes: dict[str, Work] = {}
        self.closing: dict[str, list[Work]] = {}
        self.shares_picture = False
        self.offers: dict[str, Any] = {}
        self._upload: Task | None = None
        self._tasks: dict[str, Task] = {}
        self._closings: dict[str, Task] = {}
        self._started: list[Task] = []
        self._to_close: list[Task] = []

    def prepare(self, apart: bool = False) -> None:
        """Makes the tasks."""
        task, upload = self.device.task, [self.picture.upload]
        closing = {name: [[w] for w in works] for name, works in self.closing.items() if works}
        with self.device.active():
            if apart or self.shares_picture:
                self._upload, upload = task(upload), []
            if apart:
                pieces = self.branches | self.substitutes
                self._tasks = {name: task([work]) for name, work in pieces.items()}
                self._closings = {name: task(*phases) for name, phases in closing.items()}
            elif any(phases := [upload, [*self.branches.values()], *chain(*closing.values())]):
                self._tasks = {"all": task(*filter(None, phases))}

    def start(
        self, image: NDArray[np.uint8], chosen: Choice | None = None, helps: bool = False
    ) -> None:
        """Sets to work on `image`, once the last frame has been waited for.

        If the caller `helps`, it does the last piece that is chosen, which saves waking a thread.
        """
        self.picture.load(image)
        if self._upload and (chosen is None or chosen.work or chosen.closing):
            self._upload.run()
        work, closing = chosen or Choice([*self._tasks], [])
        self._to_close = [self._closings[name] for name in closing if name in self._closings]
        for name in work:
            if chosen and helps and name == work[-1]:
                self._tasks[name].run()
            else:
                self._started.append(self._tasks[name])
                self._tasks[name].start()

    def wait(self) -> None:
        """Returns when the work has finished, or at once if none was started."""
        started, to_close, self._started, self._to_close = self._started, self._to_close, [], []
        with ExitStack() as running:  # For all of them, even if one fails.
            for task in started:
                running.callback(task.wait)
        for task in to_close:
            task.run()
