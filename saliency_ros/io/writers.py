"""Writes results to files. docs/command_line.md describes the formats."""

import json
import tempfile
import zipfile
from collections.abc import Callable
from io import FileIO
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import OutputError
from saliency_ros.io.frames import Frame
from saliency_ros.io.messages import Outputs
from saliency_ros.io.overlay import as_grey_levels, draw_overlay, draw_panel
from saliency_ros.io.reserved_file import ReservedFile
from saliency_ros.io.writer import FORMAT_VERSION, Writer, WriterOptions
from saliency_ros.result import Face, Region, Result

_FORMS = (".mp4", ".mcap", ".html", ".jsonl", ".npz", ".png")
_ZIP_BYTES_AN_ENTRY = 512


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
        from saliency_ros.io.bag.writer import BagWriter

        return BagWriter(path, options)
    if form == ".html":
        from saliency_ros.io.report import Report

        return Report(path, options)
    kinds: dict[str, Callable[[Path, WriterOptions], Writer]] = {
        ".mp4": OverlayVideo,
        ".jsonl": JsonLines,
        ".npz": NumpyArchive,
        ".png": PngFile,
        "/": PngFolder,
    }
    return kinds[form](path, options)


def meta_path(path: Path) -> Path:
    """Where an output's format version, configuration, models and timings go."""
    return path.absolute().with_name(f"{path.absolute().name}.meta.json")


def as_record(frame: Frame, result: Result) -> dict[str, Any]:
    """A result without its maps, ready for JSON."""
    return {
        "stamp_ns": result.stamp_ns,
        "frame": frame.index,
        **({"file": frame.name} if frame.name else {}),
        "faces": [_describe(face) for face in result.faces],
        "regions": [_describe(region) for region in result.regions],
        "gaze": result.gaze and _describe(result.gaze),
    }


def _describe(thing: Face | Region) -> dict[str, Any]:
    return vars(thing) | {
        "point": [round(value, 1) for value in thing.point],
        "score": round(thing.score, 4),
        "direction": [round(value, 6) for value in thing.direction],
        "distance": thing.distance and round(thing.distance, 3),
    }


def _maps(result: Result, with_maps: bool) -> dict[str, NDArray[np.float32]]:
    return {"saliency": result.saliency, **(result.maps if with_maps else {})}


def _write_png(path: Path, saliency: NDArray[np.float32]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = cv2.imencode(".png", as_grey_levels(saliency))[1].tobytes()
    with path.open("wb", buffering=0) as file:
        try:
            _append_whole(file, content)
        except OSError:
            path.unlink()
            raise


def _append_whole(file: FileIO, content: bytes) -> None:
    """Adds all of `content`, or on a full disk none of it."""
    start, rest = file.tell(), memoryview(content)
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        file.truncate(start)
        raise


class JsonLines:
    """A `Writer` of one line a frame."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._file = path.open("wb", buffering=0)

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        _append_whole(self._file, f"{json.dumps(as_record(frame, outputs.result))}\n".encode())

    def close(self) -> None:
        """See `Writer`."""
        self._file.close()


class OverlayVideo:
    """A `Writer` of the overlay, beside the pathways' maps if those are asked for."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        from saliency_ros.io.video_writer import VideoWriter

        self._video = VideoWriter(path, options.rate)
        self._draw = draw_panel if options.maps else draw_overlay

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        self._video.write(self._draw(outputs.frame, outputs.result), outputs.result.stamp_ns)

    def close(self) -> None:
        """See `Writer`."""
        self._video.close()


class PngFolder:
    """A `Writer` of a grey PNG a frame, with the pathways' maps in folders of their own."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._path, self._with_maps = path, options.maps
        self._names: set[str] = set()

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        name = f"{frame.index:06d}"
        if frame.name:
            name = Path(frame.name).stem
            while name in self._names:  # As a.jpg and a.png would be.
                name += Path(frame.name).suffix
            self._names.add(name)
        for kind, values in _maps(outputs.result, self._with_maps).items():
            _write_png(self._path / ("" if kind == "saliency" else kind) / f"{name}.png", values)

    def close(self) -> None:
        """See `Writer`."""


class PngFile(PngFolder):
    """A `Writer` of one image's map; with the pathways' maps, all four side by side."""

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        _write_png(self._path, np.hstack(list(_maps(outputs.result, self._with_maps).values())))


class NumpyArchive:
    """A `Writer` of float maps. They wait on disk, since an array's header needs its length."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._file, self._with_maps = ReservedFile(path), options.maps
        self._spool: Any = tempfile.TemporaryFile(buffering=0, dir=path.parent)  # noqa: SIM115
        self._kinds: list[str] = []
        self._frames: list[tuple[int, int, tuple[int, ...]]] = []

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        result = outputs.result
        maps, offset = _maps(result, self._with_maps), self._spool.tell()
        content = b"".join(values.astype("<f4", copy=False).tobytes() for values in maps.values())
        entries = len(maps) * (len(self._frames) + 3)
        self._file.reserve(offset + len(content) + _ZIP_BYTES_AN_ENTRY * entries)
        _append_whole(self._spool, content)
        self._kinds = list(maps)
        self._frames.append((offset, result.stamp_ns, result.saliency.shape))

    def close(self) -> None:
        """See `Writer`."""
        stamps = np.array([stamp for _, stamp, _ in self._frames], np.int64)
        shapes = {shape for _, _, shape in self._frames}
        with self._spool, self._file, zipfile.ZipFile(self._file, "w") as archive:
            for name, values in (
                ("format_version", np.array(FORMAT_VERSION)),
                ("stamp_ns", stamps),
            ):
                with archive.open(f"{name}.npy", "w") as entry:
                    np.save(entry, values)
            for position, kind in enumerate(self._kinds):
                if len(shapes) == 1:
                    with archive.open(f"{kind}.npy", "w", force_zip64=True) as entry:
                        self._stack(entry, position)
                    continue
                for index in range(len(self._frames)):
                    with archive.open(f"{kind}_{index:06d}.npy", "w") as entry:
                        np.save(entry, self._spooled(index, position))

    def _stack(self, entry: IO[bytes], position: int) -> None:
        shape = (len(self._frames), *self._frames[0][2])
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(entry, header)
        for index in range(len(self._frames)):
            entry.write(self._spooled(index, position).tobytes())

    def _spooled(self, index: int, position: int) -> NDArray[np.float32]:
        offset, _, shape = self._frames[index]
        size = 4 * shape[0] * shape[1]
        self._spool.seek(offset + position * size)
        return np.frombuffer(self._spool.read(size), "<f4").reshape(shape)
