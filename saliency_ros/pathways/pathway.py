"""What a pathway is. docs/architecture.md has a worked example."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.compute.device import Device, Work
from saliency_ros.compute.kernel import Array
from saliency_ros.compute.site import Picture, Site
from saliency_ros.config import KNOWN_PATHWAYS, Config
from saliency_ros.frame import Frame

BOX_COLUMNS = ("left", "top", "width", "height", "confidence", "kind")
"""In working pixels. A confidence of 10 is certainty; `kind` is the pathway's own."""

Tables = dict[str, NDArray[np.float64]]


@dataclass
class Finding:
    """What a pathway found in a frame. The next frame may overwrite the map.

    Attributes:
        map: At half the working size; None if it has none, or has left it on the fusion's device.
        since: The tables of each frame since the last that was fused, oldest first.
        droop: How far the map's peaks lie below their causes, as a share of its height.
        spherical: Whether the map and the boxes are on the level sphere.
        repeated: Whether the map is known to be the last frame's again.
    """

    map: NDArray[np.float32] | None
    tables: Tables
    since: list[Tables]
    droop: float = 0.0
    spherical: bool = False
    repeated: bool = False


Findings = Mapping[str, Finding]
"""By pathway. One that is missing counts as switched off."""

Follower = Callable[[Finding, Frame, Points], NDArray[np.float64]]
"""Gives the boxes to draw, from a finding and the camera's turn since the last frame."""


class Stage(NamedTuple):
    """Where a pathway runs, for frames of one size. Its device is active.

    Attributes:
        config: The pathway's own, unless quicker settings stand in for a warm-up.
        map: float32 at half the working size, to be filled with values from 0 up.
        picture: For the host to read. The site's may still hold an earlier frame.
        ahead: Its second stage's site, if that is on another device. It may run a frame ahead.
        paced: The pathways that do not run on every frame. If there are any, each piece of
            `Run.work` is a task of its own.
    """

    config: Config
    camera: Camera
    site: Site
    map: Array
    picture: Picture
    ahead: Site | None = None
    paced: Collection[str] = ()

    @property
    def device(self) -> Device:
        """Where the map and the pixels are."""
        return self.site.device

    @property
    def pixels(self) -> Array:
        """uint8 H×W×3 BGR at the working size: upright, or on a sphere equirectangular."""
        return self.site.picture.pixels.device


@dataclass
class Run:
    """A pathway's work on each frame, in the order in which it happens.

    If the pathway is paced, `work` and `closing` are done only when `frame.duty` has them due.

    Attributes:
        begin: On the host. Whatever changes between frames reaches the device from here.
        work: On the device, by name, side by side with all other work there.
        closing: On the device, when that is done.
        on_host: Finds tables while the devices work.
        report: Reads tables when they have finished.
        afterwards: Finds further tables from those, on the host.
        boxes: Where `work` leaves the boxes on the device, which saves the fusion a wait.
        parts: Makes pieces of `work` that a benchmark should also time apart.
        beat: The pathway with which it runs, if it has no pace of its own.
        zones: The name of each zone's `work`, if that is divided so.
        is_unsure: After each run: whether the next should come soon.
        between: On the device, in place of `work`, on other frames while the picture changes.
    """

    work: dict[str, Work] = field(default_factory=dict)
    closing: list[Work] = field(default_factory=list)
    begin: Callable[[Frame], None] = lambda _: None
    on_host: Callable[[Frame], Tables] = lambda _: {}
    report: Callable[[Frame], Tables] = lambda _: {}
    afterwards: Callable[[Frame, Tables], Tables] = lambda _frame, _tables: {}
    boxes: Array | None = None
    droop: float = 0.0
    parts: Callable[[], dict[str, Work]] = dict
    beat: str = ""
    zones: tuple[str, ...] = ()
    is_unsure: Callable[[Frame], bool] = lambda _: False
    between: Work | None = None


class Pathway(ABC):
    """Makes a map of each frame. Making one loads its models, once for every device and size.

    Attributes:
        name: In the setting `pathways`, in `Result.maps`, and as a region's cue.
        inputs: What it reads of a frame. In a process of its own, it is given no more.
        stages: The names under `devices` of its stage, and of any that may run ahead of it.
        has_map: If not, its map is drawn from its boxes.
        tables: The columns of each table that it reports.
        boxes: The one that begins with `BOX_COLUMNS`, if any. A peak on a box becomes that box.
        watches_change: See `Pace`.
    """

    name: ClassVar[str]
    inputs: ClassVar[tuple[Literal["picture", "pose", "depth"], ...]] = ("picture",)
    stages: ClassVar[tuple[str, ...]] = ()
    has_map: ClassVar[bool] = True
    tables: ClassVar[dict[str, tuple[str, ...]]] = {}
    boxes: ClassVar[str] = ""
    watches_change: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            KNOWN_PATHWAYS[cls.name] = cls

    def __init__(self, config: Config) -> None:
        self.config = config

    @abstractmethod
    def lay_out(self, stage: Stage) -> Run:
        """Allocates its buffers."""

    def lay_out_on_sphere(self, stage: Stage) -> Run:
        """Likewise for a 360° camera, if the equirectangular picture will not do."""
        return self.lay_out(stage)

    def describe(self) -> dict[str, str | None]:
        """The models in use, which may not be the ones asked for."""
        return {}

    @classmethod
    def usual_rate(cls, config: Config) -> float:
        """What `auto` stands for among `rates`, on a CPU. 0 is every frame."""
        return 0

    @classmethod
    def can_lag(cls, config: Config) -> bool:
        """See `Pace.lags`. Its `report` must then allow for `Duty.is_late`."""
        return False

    @classmethod
    def zones(cls, config: Config, grid: tuple[int, int]) -> NDArray[np.float32] | None:
        """On a sphere, the `Pace.zones` that take turns."""
        return None

    # The rest is called beside the fusion, which may be in another process.

    @classmethod
    def turn(cls, finding: Finding, camera: Camera) -> Points | None:
        """The matrix from this frame's directions to the last one's, if it has measured that."""
        return None

    @classmethod
    def ignored(cls, finding: Finding) -> Points | None:
        """Left, top, right and bottom, in working pixels, of what is not in the world."""
        return None

    @classmethod
    def follower(cls, camera: Camera) -> Follower:
        """By default the boxes are those last reported."""
        return lambda finding, _frame, _turn: finding.tables[cls.boxes]
