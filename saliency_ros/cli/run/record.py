"""What made a run's results, how fast, and what was left out."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from saliency_ros import __version__
from saliency_ros.cli.run.input import RunInput
from saliency_ros.cli.run.resume import output_id
from saliency_ros.files import replacing
from saliency_ros.media.durable.syncer import Syncer
from saliency_ros.media.writers.writer import FORMAT_VERSION, meta_path
from saliency_ros.pipeline import Pipeline

_ROOM_FOR_NOTES = 8192


class RunRecord:
    """Counts frames as they are done.

    Attributes:
        complete: Whether the run reached the end of what was asked for.
        leftovers: Notes on what lies among the outputs.
    """

    def __init__(self, pipeline: Pipeline, given: RunInput, job_id: str) -> None:
        self._pipeline, self._given, self._job_id = pipeline, given, job_id
        self._began = time.perf_counter()
        self.frames, self._seconds = 0, 0.0
        self.complete = False
        self._without: Counter[str] = Counter()
        self._reasons: dict[str, str] = {}
        self.leftovers: list[str] = []
        self._syncers: list[Syncer] = []
        self.refresh({})

    def count(self, seconds: float) -> None:
        """Adds a frame whose result took so long to come."""
        self.frames += 1
        self._seconds += seconds
        for syncer in self._syncers:
            syncer.changed()

    def summary(self) -> str:
        """One line for the user."""
        milliseconds, rate = self._timings().values()
        device = self._pipeline.describe()["device"]
        done = f"{self.frames} frame(s) at {rate} a second; {milliseconds} ms each on {device}"
        return "; ".join([done, *self._notes()])

    def refresh(self, faults: Mapping[str, str]) -> None:
        """Copies what the pipeline's thread keeps changing, so that others can `describe` it.

        `faults` are the optional inputs that a new frame had to do without, and why.
        """
        self._without.update(faults.keys())
        self._reasons |= faults
        state: dict[str, Any] = {"notes": self._notes(), "models": self._pipeline.describe()}
        if (bag := self._given.source).roles:
            state["topics"] = {role: topic for topic, role in bag.roles.items()}
            state["skipped"] = {topic: dict(reasons) for topic, reasons in bag.skipped.items()}
        self._state = state

    def describe(self) -> dict[str, Any]:
        """The content of `OUT.meta.json`."""
        return {
            "format_version": FORMAT_VERSION,
            "saliency_ros": __version__,
            "input": self._given.name,
            "frames": self.frames,
            "complete": self.complete,
            **self._state,
            "timings": self._timings(),
            "config": self._pipeline.config.model_dump(mode="json"),
        }

    @contextmanager
    def kept_beside(self, output: Path) -> Iterator[None]:
        """Keeps the record up to date. It says `complete` only once the output is finished."""
        path = meta_path(output)

        def save(complete: bool = False, room: int = _ROOM_FOR_NOTES) -> None:
            with replacing(path) as file:
                file.write(self._as_json(output, complete) + b" " * room)

        save()
        self._syncers.append(syncer := Syncer(save))
        complete = False
        try:
            yield
            complete = self.complete
        finally:
            syncer.stop()
            try:
                save(complete, room=0)
            except OSError:  # In place, it needs no more disk.
                with path.open("r+b") as file:
                    file.write(self._as_json(output, complete))
                    file.truncate()

    def _as_json(self, output: Path, complete: bool) -> bytes:
        record = self.describe() | {"complete": complete, "job_id": self._job_id}
        if complete:
            record["output_id"] = output_id(output, self._pipeline.config)
        return f"{json.dumps(record, indent=2)}\n".encode()

    def _notes(self) -> list[str]:
        without = [
            f"{frames} frame(s) without {name}: {self._reasons[name]}"
            for name, frames in self._without.items()
        ]
        return [*self._given.source.notes(), *without, *self._given.remarks, *self.leftovers]

    def _timings(self) -> dict[str, float]:
        return {
            "pipeline_ms_per_frame": round(1e3 * self._seconds / max(self.frames, 1), 2),
            "frames_per_second": round(self.frames / (time.perf_counter() - self._began), 1),
        }
