"""Frame in, `Result` out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_ros.attention.attention import Attention, Told
from saliency_ros.attention.detections import Detection
from saliency_ros.attention.regions import Sightings, find_regions
from saliency_ros.attention.sightings import Observation
from saliency_ros.attention.steering import Orders
from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.reduced import Decoded
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.config import Config, needing_a_reload
from saliency_ros.errors import ConfigError
from saliency_ros.frame import Frame
from saliency_ros.fusion.fuser import Fused
from saliency_ros.fusion.rules import MAP_FLOOR
from saliency_ros.pathways.pathway import Finding
from saliency_ros.result import PathwayMaps, Result
from saliency_ros.schedule.checks import checked_bias, checked_pose
from saliency_ros.schedule.layout import Layout
from saliency_ros.schedule.schedule import Schedule


class _Job(NamedTuple):
    """A frame on its way, with the buffers and the memory that were in use when it came."""

    frame: Frame
    layout: Layout
    attend: Callable[[Fused, Sightings], Result]


class Pipeline:
    """Saliency, people, faces, regions and a gaze target for the frames of one stream.

    Making one loads the models and runs a warm-up frame. Use it from one thread at a time.

    Args:
        elsewhere: If the pathways run in other processes, gives their findings for each frame.

    Attributes:
        calibration: The camera's intrinsics; while None, `camera.field_of_view` gives the rays.
    """

    def __init__(
        self,
        config: Config | None = None,
        *,
        elsewhere: Callable[[], dict[str, Finding]] | None = None,
    ) -> None:
        self.config = config = config or Config()
        self.calibration: Calibration | None = None
        self.schedule = Schedule(config, local=() if elsewhere else config.pathways)
        self._elsewhere, self._attention = elsewhere or dict, Attention()
        self._bias: NDArray[np.float32] | None = None
        self._orders = Orders()
        self._missing_frames: set[str] = set()
        self._warm_up()

    def process(
        self,
        image: Decoded,
        stamp_ns: int | None = None,
        *,
        pose: ArrayLike | None = None,
        depth: NDArray[Any] | None = None,
        detections: Sequence[Detection] | None = None,
        frames: Mapping[str, ArrayLike] | None = None,
    ) -> Result:
        """Processes the stream's next frame.

        Args:
            image: uint8, H×W×3 BGR or H×W grey, of any size.
            stamp_ns: When it was taken. Without stamps, frames are 1/30 s apart.
            pose: 4×4, from the optical frame to a fixed one. Without it, turns are seen.
            depth: Aligned with the image, of any size: float metres or uint16 millimetres.
            detections: Another detector's that have come since the last frame, however late.
            frames: For each frame that `ignore` names, 4×4 from the optical frame to that one.
                `pose` stands for `fixed_frame`, or without that setting for any that is left out.
        """
        frame, layout, attend = self._prepare(image, stamp_ns, pose, depth, detections, frames)
        findings = layout.run_pathways(frame) | self._elsewhere()
        fused = layout.fuse(frame, findings)
        regions = find_regions(frame, fused)
        return attend(fused, regions)

    def replay(self, frames: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """`process` for each tuple of its arguments, such as (image, stamp_ns), in order.

        The devices work on one frame while the host reads the next and uses the last one's result.
        So `frames` is read one ahead, and is the place to steer, reset or change a setting.
        """
        source, running = iter(frames), None
        try:
            while True:
                upcoming, fault = None, None
                try:
                    item = next(source, None)
                    upcoming = None if item is None else self._prepare(*item)
                except Exception as error:  # It must not cost the good frame before it.
                    fault = error
                if running:
                    frame, layout, attend = running
                    fused = layout.fuse(frame, layout.wait())
                if upcoming:
                    upcoming.layout.start(upcoming.frame)
                if running:
                    yield attend(fused, find_regions(frame, fused))
                if fault:
                    raise fault
                if not (running := upcoming):
                    return
        finally:
            self.schedule.layout.settle()

    def attend(self, id: int | None) -> None:  # noqa: A002
        """From the next frame on, keeps the gaze on an id until that is lost. None releases it."""
        self._orders.attend(id)

    def stimulate(self, direction: ArrayLike) -> None:
        """Turns the gaze to a direction in the next frame's optical frame, even out of view."""
        self._orders.stimulate(direction)

    def refuse(self, reason: str) -> None:
        """Gives the next result a `refused` event, for a command that could not be read."""
        self._orders.refuse(reason)

    def reset(self) -> None:
        """Forgets every earlier frame, with its tracks and inhibition. Ids start from 1."""
        self._attention, self._orders = Attention(), Orders()
        self.schedule.reset()

    def adjust(self, changes: Mapping[str, Any]) -> None:
        """Changes `weights.*`, `gaze.*` or the other `LIVE` settings, and forgets nothing."""
        config = self.config.from_sources(None, changes, self.config.values())
        if fixed := needing_a_reload(self.config, config):
            raise ConfigError(f"changing {fixed[0]} takes a new Pipeline")
        self.config = config

    @property
    def bias(self) -> NDArray[np.float32] | None:
        """A weight for each place, of any size, laid out like `saliency`; uint8's 255 is 1."""
        return self._bias

    @bias.setter
    def bias(self, weights: NDArray[Any] | None) -> None:
        self._bias = checked_bias(weights)

    def describe(self) -> dict[str, Any]:
        """The devices and the models in use, which may not be the ones asked for."""
        return self.schedule.describe()

    def _prepare(
        self,
        image: Decoded,
        stamp_ns: int | None = None,
        pose: ArrayLike | None = None,
        depth: NDArray[Any] | None = None,
        detections: Sequence[Detection] | None = None,
        frames: Mapping[str, ArrayLike] | None = None,
    ) -> _Job:
        config, fixed = self.config, self.config.fixed_frame
        named = {ball.frame: pose for ball in config.balls if fixed in ("", ball.frame)}
        given = {name: checked_pose(each) for name, each in {**named, **(frames or {})}.items()}
        frame = self.schedule.prepare(config, self.calibration, image, stamp_ns, pose, depth)
        poses = {name: each for name, each in given.items() if each is not None}
        missing = {ball.frame for ball in config.balls if frames is None} - poses.keys()
        for name in sorted(missing - self._missing_frames):
            self.refuse(f"ignore: neither `frames` nor `pose` gives {name}")
        self._missing_frames = missing
        orders, self._orders = self._orders, Orders()
        told = Told(frame.stamp_ns, orders, tuple(detections or ()), poses)
        frame = frame._replace(bias=self._bias)
        return _Job(frame, self.schedule.layout, partial(_attend, self._attention, told, frame))

    def _warm_up(self) -> None:
        """Compiles what the schedule's own warm-up has not."""
        frame, _, fused = self.schedule.warmed_on
        assert fused is not None
        frame = frame._replace(interval=None, depth=np.ones((1, 1), np.float32))
        orders = Orders(ids=[1], stimulus=np.array([0, 0, -1.0]))
        _attend(Attention(), Told(0, orders), frame, fused, find_regions(frame, fused))


def _attend(
    attention: Attention, told: Told, frame: Frame, fused: Fused, found: Sightings
) -> Result:
    camera = frame.camera
    saliency, maps = camera.lay_back(fused.saliency), camera.lay_back(fused.maps)
    beside = frame.pose, frame.depth, frame.bias, fused.ignored
    seen = Observation(*found, saliency, camera, fused.turn, *beside)
    return Result(
        stamp_ns=frame.stamp_ns,
        saliency=saliency,
        maps=PathwayMaps(dict(zip(fused.names, maps, strict=True)), saliency.shape, MAP_FLOOR),
        panorama=camera if isinstance(camera, SphericalCamera) else None,
        **attention(seen, frame.interval, frame.config, told)._asdict(),
    )
