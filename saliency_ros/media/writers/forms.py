"""Chooses an output's writer by its name. docs/command_line.md describes the forms."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from saliency_ros.errors import OutputError
from saliency_ros.media.durable.growing_file import GrowingFile
from saliency_ros.media.writers.numpy_archive import NumpyArchive
from saliency_ros.media.writers.png_maps import PngFolder, write_png
from saliency_ros.media.writers.writer import Processed, Writer, WriterOptions
from saliency_ros.result import Face, Person, Thing

_FORMS = (".mp4", ".mcap", ".html", ".jsonl", ".npz", ".png")


class _Functions(NamedTuple):
    """A `Writer` that needs no class of its own."""

    write: Callable[[Processed], None]
    close: Callable[[], None] = lambda: None


def form_of(name: str) -> str:
    """The suffix that decides an output's form, or `/` for a folder."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if path.is_dir() or name.endswith("/") or not suffix:
        return "/"
    if suffix not in _FORMS:
        raise OutputError(
            f"{name} should end in {', '.join(_FORMS)}, or in / for a folder of PNG maps"
        )
    return suffix


def open_writer(form: str, path: Path, options: WriterOptions) -> Writer:
    """Starts an output, loading only the libraries that it needs."""
    if form == ".mcap":
        from saliency_ros.bags.writer import BagWriter

        return BagWriter(path, options)
    if form == ".html":
        from saliency_ros.media.writers.report import Report

        return Report(path, options)
    if form == ".mp4":
        from saliency_ros.media.writers.video_writer import VideoWriter

        video = VideoWriter(path, options.rate)
        return _Functions(
            lambda done: video.write(options.draw(done.outputs), done.outputs.result.stamp_ns),
            video.close,
        )
    if form == ".jsonl":
        lines = GrowingFile(path)
        return _Functions(lambda done: lines.append(_as_line(done)), lines.close)
    if form == ".png":
        return _Functions(partial(write_png, path, options))
    return (NumpyArchive if form == ".npz" else PngFolder)(path, options)


def _as_line(done: Processed) -> bytes:
    frame, result = done.frame, done.outputs.result
    record = {
        "stamp_ns": result.stamp_ns,
        "frame": frame.index,
        **({"file": frame.name} if frame.name else {}),
        "faces": [_describe(face) for face in result.faces],
        "people": [_describe(person) for person in result.people],
        "regions": [_describe(region) for region in result.regions],
        "gaze": result.gaze and _describe(result.gaze),
        "events": done.outputs.events(),
    }
    return f"{json.dumps(record)}\n".encode()


def _describe(thing: Thing) -> dict[str, Any]:
    fields = vars(thing) | {
        "point": [round(value, 1) for value in thing.point],
        "score": round(thing.score, 4),
        "direction": [round(value, 6) for value in thing.direction],
        "distance": thing.distance and round(thing.distance, 3),
    }
    if isinstance(thing, Face):
        fields["landmarks"] = [[round(x, 1), round(y, 1)] for x, y in thing.landmarks]
    if isinstance(thing, Person):
        fields["face"] = thing.face and _describe(thing.face)
        fields["facing"], fields["speaking"] = bool(thing.facing), round(float(thing.speaking), 3)
    return fields
