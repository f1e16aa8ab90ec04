"""Writes results to files. docs/command_line.md describes the formats."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import OutputError
from saliency_ros.io.frames import Frame, Source
from saliency_ros.io.overlay import as_grey_levels, draw_overlay, draw_panel
from saliency_ros.io.video_writer import VideoWriter
from saliency_ros.result import Face, Region, Result

FORMAT_VERSION = 1


class Writer(Protocol):
    """Takes results one at a time, in constant memory."""

    def write(self, frame: Frame, result: Result) -> None:
        """Adds a frame's result."""

    def close(self) -> None:
        """Leaves a readable result of the frames written so far."""


def writer_class(name: str, source: Source) -> Any:
    """The `Writer` that an output's name asks for; it takes `(path, source, with_maps)`."""
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if path.is_dir() or name.endswith("/") or not suffix:
        return PngFolder
    if suffix == ".png" and source.length != 1:
        raise OutputError(f"{name} can hold one frame only; name a folder for several")
    if suffix not in _BY_SUFFIX:
        raise OutputError(
            f"{name} should end in {', '.join(_BY_SUFFIX)}, or in / for a folder of PNG maps"
        )
    return _BY_SUFFIX[suffix]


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
    }


def _maps(result: Result, with_maps: bool) -> dict[str, NDArray[np.float32]]:
    return {"saliency": result.saliency, **(result.maps if with_maps else {})}


def _write_png(path: Path, saliency: NDArray[np.float32]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", as_grey_levels(saliency))[1].tobytes())


class JsonLines:
    """A `Writer` of one line a frame."""

    def __init__(self, path: Path, source: Source, with_maps: bool) -> None:
        self._file = path.open("w", encoding="utf-8", buffering=1)

    def write(self, frame: Frame, result: Result) -> None:
        """See `Writer`."""
        self._file.write(json.dumps(as_record(frame, result)) + "\n")

    def close(self) -> None:
        """See `Writer`."""
        self._file.close()


class OverlayVideo:
    """A `Writer` of the overlay, beside the pathways' maps if those are asked for."""

    def __init__(self, path: Path, source: Source, with_maps: bool) -> None:
        self._video = VideoWriter(path, source.rate)
        self._draw = draw_panel if with_maps else draw_overlay

    def write(self, frame: Frame, result: Result) -> None:
        """See `Writer`."""
        self._video.write(self._draw(frame.image, result), result.stamp_ns)

    def close(self) -> None:
        """See `Writer`."""
        self._video.close()


class PngFolder:
    """A `Writer` of a grey PNG a frame, with the pathways' maps in folders of their own."""

    def __init__(self, path: Path, source: Source, with_maps: bool) -> None:
        self._path, self._with_maps = path, with_maps
        self._names: set[str] = set()

    def write(self, frame: Frame, result: Result) -> None:
        """See `Writer`."""
        name = f"{frame.index:06d}"
        if frame.name:
            name = Path(frame.name).stem
            while name in self._names:  # As a.jpg and a.png would be.
                name += Path(frame.name).suffix
            self._names.add(name)
        for kind, values in _maps(result, self._with_maps).items():
            _write_png(self._path / ("" if kind == "saliency" else kind) / f"{name}.png", values)

    def close(self) -> None:
        """See `Writer`."""


class PngFile(PngFolder):
    """A `Writer` of one image's map; with the pathways' maps, all four side by side."""

    def write(self, frame: Frame, result: Result) -> None:
        """See `Writer`."""
        _write_png(self._path, np.hstack(list(_maps(result, self._with_maps).values())))


class NumpyArchive:
    """A `Writer` of float maps. They wait on disk, since an array's header needs its length."""

    def __init__(self, path: Path, source: Source, with_maps: bool) -> None:
        self._path, self._with_maps = path, with_maps
        self._spool = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._kinds: list[str] = []
        self._frames: list[tuple[int, int, tuple[int, ...]]] = []

    def write(self, frame: Frame, result: Result) -> None:
        """See `Writer`."""
        maps, offset = _maps(result, self._with_maps), self._spool.tell()
        self._kinds = list(maps)
        for values in maps.values():
            self._spool.write(values.astype("<f4", copy=False).tobytes())
        self._frames.append((offset, result.stamp_ns, result.saliency.shape))

    def close(self) -> None:
        """See `Writer`."""
        stamps = np.array([stamp for _, stamp, _ in self._frames], np.int64)
        shapes = {shape for _, _, shape in self._frames}
        with self._spool, zipfile.ZipFile(self._path, "w") as archive:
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


_BY_SUFFIX = {".mp4": OverlayVideo, ".jsonl": JsonLines, ".npz": NumpyArchive, ".png": PngFile}
