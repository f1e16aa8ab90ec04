"""The two ends of a pathway in another process."""

from typing import Any

from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.reduced import Decoded
from saliency_ros.cameras.resize import cells
from saliency_ros.config import Config
from saliency_ros.errors import InputError
from saliency_ros.messages.stream.camera_stream import Stream
from saliency_ros.pathways.faces.boxes import CONFIDENCE, MAX_FACES
from saliency_ros.pathways.known import pathway_named
from saliency_ros.pathways.pathway import Finding
from saliency_ros.schedule.schedule import Schedule, camera_for
from saliency_ros.split.matching import Match
from saliency_ros.split.messages import Report, pack


class LonePathway:
    """One pathway with no fusion: the work of a `pathway_node`. It is used as a `Pipeline` is."""

    def __init__(self, config: Config, name: str) -> None:
        self.config, self.name = config, name
        self.calibration: Calibration | None = None
        self._schedule = Schedule(config, (name,), fuses=False)

    def process(self, image: Decoded, stamp_ns: int, **beside: Any) -> Finding:
        """What the pathway finds in the stream's next frame, valid until the one after."""
        frame = self._schedule.prepare(self.config, self.calibration, image, stamp_ns, **beside)
        return self._schedule.layout.run_pathways(frame)[self.name]

    def reset(self) -> None:
        """Forgets every earlier frame."""
        self._schedule.reset()

    def describe(self) -> dict[str, Any]:
        """As for `Pipeline`."""
        return self._schedule.describe()


class PathwayStream(Stream[LonePathway]):
    """A camera's messages in, one pathway's messages out."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """See `Stream`. A frame does not wait for what its pathway would not read."""
        return pathway_named(self.pipeline.name).inputs

    def process(
        self, header: Any, frame: Decoded, arrival_ns: int, sent_ns: int = 0
    ) -> dict[str, Any]:
        """The message for each of the pathway's parts. See `prepare` for the times."""
        _, moment, _, pose, depth = self.prepare(header, frame, arrival_ns, sent_ns)
        finding = self.pipeline.process(frame, moment.steady_ns, pose=pose, depth=depth)
        report = Report(header, frame.shape[:2], finding, sent_ns)
        return pack(self._make, self.pipeline.name, report)


class RemotePathways:
    """A `Pipeline`'s `elsewhere`: it gives the findings of the match last given to `expect`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._expected: dict[str, Finding] = {}
        self._grid: tuple[object, tuple[int, int]] = None, (0, 0)

    def __call__(self) -> dict[str, Finding]:
        """For the frame that is being fused."""
        return self._expected

    def check(self, name: str, report: Report) -> None:
        """Refuses a report that was made under other settings than these."""
        if report.shape != self._grid[0]:
            self._grid = report.shape, cells(camera_for(self._config, report.shape).map_shape, 2)
        (height, width), values = self._grid[1], report.finding.map
        if values is not None and values.shape != (height, width):
            raise InputError(
                f"its map is {values.shape[1]}×{values.shape[0]}, not {width}×{height}; "
                "check working_size, projection and camera.rotation"
            )
        if report.finding.spherical != (self._config.projection != "pinhole"):
            raise InputError("it was made for another kind of camera; check projection")
        boxes = report.finding.tables.get(pathway_named(name).boxes)
        flat = boxes is not None and self._config.projection == "pinhole"
        if (
            boxes is not None
            and flat
            and (len(boxes) > MAX_FACES or not boxes[:, CONFIDENCE].all())
        ):
            raise InputError("its boxes are not a pinhole camera's; check projection")

    def expect(self, match: Match[Report]) -> Report:
        """Takes checked reports, and returns the one for the very frame that is to be fused."""
        exact = match.nearest[match.exact]
        self._expected = expected = {}
        for name, (_, shape, nearest, _) in match.nearest.items():
            if shape == exact.shape:
                since = [r.finding.tables for r in match.since_last[name] if r.shape == shape]
                expected[name] = Finding(nearest.map, nearest.tables, since, nearest.droop)
        return exact
