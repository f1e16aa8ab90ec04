"""What the pipeline gives for one frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Box
from saliency_ros.cameras.spherical import SphericalCamera


@dataclass(frozen=True, kw_only=True)
class Face:
    """A detected face.

    Attributes:
        id: Lasts from frame to frame, and is unique among faces and regions alike.
        point: The box's centre (x, y), in input pixels.
        score: From 0 to 1.
        direction: The unit ray through `point`, in the optical frame: x right, y down, z forward.
        distance: Metres along that ray, from depth or the face's size; None if unknown.
        landmarks: Their right eye, left eye, nose, and the mouth's right and left corners, in
            input pixels. Viola-Jones gives none.
    """

    id: int
    box: Box
    point: tuple[float, float]
    score: float
    direction: tuple[float, float, float]
    distance: float | None = None
    landmarks: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Person:
    """Someone in view, from any side.

    Attributes:
        id: Their face and their region have the same one.
        box: The body as far as it is seen; the face's box if no body is.
        point: The head (x, y), in input pixels.
        score: From 0 to 1.
        direction: The unit ray through `point`.
        distance: Metres along that ray, from depth or their size; None if unknown.
        face: Their entry of `Result.faces`, or None.
        facing: Whether their head is turned to the camera.
        speaking: From 0 to 1, by how their mouth moves.
        picture: Whether they seem to be a picture or a dummy, since they never change.
    """

    id: int
    box: Box
    point: tuple[float, float]
    score: float
    direction: tuple[float, float, float]
    distance: float | None = None
    face: Face | None = None
    facing: bool = False
    speaking: float = 0.0
    picture: bool = False


@dataclass(frozen=True, kw_only=True)
class Region:
    """A peak of the saliency map. On a face it has the face's id, box, point and direction.

    On someone whose face is not seen it has the person's, and the cue "person".

    Attributes:
        point: The peak (x, y), in input pixels.
        score: The smoothed map's height there, from 0 to 1.
        direction: The unit ray through `point`.
        cue: The pathway that gave the most to the peak.
        distance: Metres along the ray, or None if unknown.
    """

    id: int
    box: Box
    point: tuple[float, float]
    score: float
    direction: tuple[float, float, float]
    cue: str
    distance: float | None = None


Thing = Face | Person | Region


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that changed in a frame.

    Attributes:
        kind: A person "appeared" or "left"; the "gaze" moved; or a command was "released" or
            "refused".
        id: The person's or the target's; 0 if there is none.
        cue: As for a region; empty if there is none.
        reason: Why, in a few words. docs/gaze.md lists them.
    """

    kind: Literal["appeared", "left", "gaze", "released", "refused"]
    id: int = 0
    cue: str = ""
    reason: str = ""


class PathwayMaps(Mapping[str, NDArray[np.float32]]):
    """Each pathway's map in [0, 1], enlarged to `shape` when first asked for.

    Attributes:
        raw: The same maps unscaled, at half the size.
    """

    def __init__(
        self, raw: dict[str, NDArray[np.float32]], shape: tuple[int, ...], floor: float
    ) -> None:
        self.raw = raw
        self._shape, self._floor = shape, floor
        self._ready: dict[str, NDArray[np.float32]] = {}

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self._ready:
            raw = self.raw[name]
            scaled = raw / np.float32(max(raw.max(), self._floor))
            doubled = cv2.resize(scaled, None, fx=2, fy=2)
            self._ready[name] = doubled[: self._shape[0], : self._shape[1]].clip(None, 1)
        return self._ready[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.raw)

    def __len__(self) -> int:
        return len(self.raw)


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """One frame's outputs. The arrays are the caller's: later frames do not change them.

    Attributes:
        saliency: float32 in [0, 1] at the working size, before inhibition.
        maps: "static", "dynamic" and "face", likewise. A pathway that is off gives zeros.
        people: Nearest first. Every face is one of theirs.
        regions: Most salient first.
        gaze: The region to look at now, at its smoothed place; None if nothing is worth a look.
        events: What changed in this frame, in order.
        panorama: A 360° camera's geometry. Its maps are equirectangular and level, whatever the
            input's layout; boxes and points are in input pixels all the same.
    """

    stamp_ns: int
    saliency: NDArray[np.float32]
    maps: PathwayMaps
    faces: tuple[Face, ...]
    regions: tuple[Region, ...]
    gaze: Region | None
    people: tuple[Person, ...] = ()
    events: tuple[Event, ...] = ()
    panorama: SphericalCamera | None = None
