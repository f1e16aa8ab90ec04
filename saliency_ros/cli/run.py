"""`saliency run`."""

import json
import logging
import time
from argparse import Namespace
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from saliency_ros import __version__
from saliency_ros.cli.options import load_config
from saliency_ros.config import PATHWAYS
from saliency_ros.errors import InputError, OutputError
from saliency_ros.io.frames import Source
from saliency_ros.io.sources import open_source
from saliency_ros.io.window import Window
from saliency_ros.io.writers import FORMAT_VERSION, JsonLines, Writer, meta_path, writer_class
from saliency_ros.pipeline import Pipeline

_log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    """Checks everything that it can before it touches an output, then processes the frames."""
    config = load_config(arguments)
    source = open_source(arguments.input, arguments.fps)
    outputs = _checked_outputs(arguments, source)
    start, stop = arguments.frames.start, arguments.frames.stop
    frames = islice(source.frames(start), stop and stop - start)
    first = next(frames, None)
    if first is None:
        raise InputError(f"{arguments.input} has no frame {start}")
    ends = [end for end in (stop, source.length) if end is not None]

    with ExitStack() as stack:
        window = stack.enter_context(closing(Window())) if arguments.show else None
        pipeline = Pipeline(config)
        _log.debug("Using %s", pipeline.describe())
        _log.debug("Settings: %s", config.values())
        writers: list[Writer] = [window] if window else []
        record = _Record(pipeline, arguments.input)
        for path, kind in outputs.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            writers.append(stack.enter_context(closing(kind(path, source, arguments.maps))))
            record.save(path)
            stack.callback(record.save, path)
        total = min(ends) - start if ends else None
        bar = tqdm(chain([first], frames), total=total, unit="frame", disable=None)
        for frame in stack.enter_context(bar):
            if arguments.stills:
                pipeline.reset()
            began = time.perf_counter()
            result = pipeline.process(frame.image, frame.stamp_ns)
            seconds = time.perf_counter() - began
            for writer in writers:
                writer.write(frame, result)
            record.count(seconds)
            if window and window.dismissed:
                break
        else:
            record.complete = True
        bar.close()
        _log.info("%s", record.summary())
        if window and source.length == 1:
            window.wait()


def _checked_outputs(arguments: Namespace, source: Source) -> dict[Path, Any]:
    if not arguments.output and not arguments.show:
        raise OutputError("name an output with -o, or use --show")
    outputs = {Path(name).expanduser(): writer_class(name, source) for name in arguments.output}
    if arguments.maps and set(outputs.values()) == {JsonLines}:
        raise OutputError(".jsonl holds no maps; for --maps add -o with a folder, .npz or .mp4")
    read = Path(arguments.input).expanduser().resolve()
    for path in outputs:
        near = path.resolve()
        # A folder of maps takes its images' names, in itself and in its pathways' folders.
        reaches = [near, *(near / name for name in PATHWAYS if arguments.maps)]
        holds_input = (
            source.length == 1 and read.suffix.lower() == ".png" and read.parent in reaches
        )
        same_file = path.exists() and read.exists() and path.samefile(read)
        if read in reaches or holds_input or same_file:
            raise OutputError(f"writing to {path} would overwrite the input")
        taken = any(path.iterdir()) if path.is_dir() else path.exists()
        if taken and not arguments.force:
            raise OutputError(f"{path} exists; use --force to overwrite it")
    return outputs


class _Record:
    """What made a result, and how fast."""

    def __init__(self, pipeline: Pipeline, source: str) -> None:
        self._pipeline, self._source = pipeline, source
        self._began = time.perf_counter()
        self._frames, self._seconds = 0, 0.0
        self.complete = False

    def count(self, seconds: float) -> None:
        self._frames += 1
        self._seconds += seconds

    def _timings(self) -> dict[str, float]:
        return {
            "pipeline_ms_per_frame": round(1e3 * self._seconds / max(self._frames, 1), 2),
            "frames_per_second": round(self._frames / (time.perf_counter() - self._began), 1),
        }

    def summary(self) -> str:
        milliseconds, rate = self._timings().values()
        device = self._pipeline.describe()["device"]
        return f"{self._frames} frame(s) at {rate} a second; {milliseconds} ms each on {device}"

    def save(self, output: Path) -> None:
        meta = {
            "format_version": FORMAT_VERSION,
            "saliency_ros": __version__,
            "input": self._source,
            "frames": self._frames,
            "complete": self.complete,
            "models": self._pipeline.describe(),
            "timings": self._timings(),
            "config": self._pipeline.config.model_dump(mode="json"),
        }
        meta_path(output).write_text(json.dumps(meta, indent=2) + "\n")
