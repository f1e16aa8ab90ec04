"""What made a run's results, how fast, and what was left out."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from saliency_ros import __version__
from saliency_ros.io.writer import FORMAT_VERSION

if TYPE_CHECKING:
    from saliency_ros.io.bag.source import BagSource
    from saliency_ros.pipeline import Pipeline

_ROOM_FOR_NOTES = 8192


class RunRecord:
    """Counts frames as they are done.

    Attributes:
        complete: Whether the run reached the end of what was asked for.
    """

    def __init__(self, pipeline: "Pipeline", name: str, bag: "BagSource | None") -> None:
        self._pipeline, self._name, self._bag = pipeline, name, bag
        self._began = time.perf_counter()
        self.frames, self._seconds = 0, 0.0
        self.complete = False
        self._without: Counter[str] = Counter()
        self._reasons: dict[str, str] = {}

    def count(self, seconds: float) -> None:
        """Adds a frame whose result took so long to come."""
        self.frames += 1
        self._seconds += seconds

    def count_faults(self, faults: Mapping[str, str]) -> None:
        """Adds the optional inputs that a frame had to do without, and why."""
        self._without.update(faults.keys())
        self._reasons |= faults

    def summary(self) -> str:
        """One line for the user."""
        milliseconds, rate = self._timings().values()
        device = self._pipeline.describe()["device"]
        done = f"{self.frames} frame(s) at {rate} a second; {milliseconds} ms each on {device}"
        return "; ".join([done, *self._notes()])

    def describe(self) -> dict[str, Any]:
        """The content of `OUT.meta.json`."""
        bag = self._bag
        topics = bag and {role: topic for topic, role in bag.roles.items()}
        return {
            "format_version": FORMAT_VERSION,
            "saliency_ros": __version__,
            "input": self._name,
            **({"topics": topics, "skipped": bag.skipped} if bag else {}),
            "frames": self.frames,
            "complete": self.complete,
            "notes": self._notes(),
            "models": self._pipeline.describe(),
            "timings": self._timings(),
            "config": self._pipeline.config.model_dump(mode="json"),
        }

    @contextmanager
    def kept_in(self, path: Path) -> Iterator[None]:
        """Writes the record now, and again at the end in place, which needs no more disk."""
        path.write_text(json.dumps(self.describe(), indent=2) + " " * _ROOM_FOR_NOTES)
        try:
            yield
        finally:
            with path.open("r+") as file:
                file.write(json.dumps(self.describe(), indent=2) + "\n")
                file.truncate()

    def _notes(self) -> list[str]:
        without = [
            f"{frames} frame(s) without {name}: {self._reasons[name]}"
            for name, frames in self._without.items()
        ]
        return [*(self._bag.notes() if self._bag else []), *without]

    def _timings(self) -> dict[str, float]:
        return {
            "pipeline_ms_per_frame": round(1e3 * self._seconds / max(self.frames, 1), 2),
            "frames_per_second": round(self.frames / (time.perf_counter() - self._began), 1),
        }
