"""Draws a result over its frame."""

from itertools import zip_longest
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Box
from saliency_ros.cameras.resize import as_bgr
from saliency_ros.result import Result

Picture = NDArray[np.uint8]

_LEVELS = np.arange(256, dtype=np.uint8)[:, None]
_OPACITY = 0.6 * (_LEVELS[..., None] / 255) ** 0.7
_HEAT = cv2.applyColorMap(np.uint8(70) + (_LEVELS * 0.72).astype(np.uint8), cv2.COLORMAP_INFERNO)
_TINT = (_HEAT * _OPACITY).astype(np.uint8)
_KEPT = np.repeat(255 * (1 - _OPACITY), 3, axis=2).astype(np.uint8)
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_SPEAKS = 0.5
_CUE_COLOURS = {
    "static": _WHITE,
    "dynamic": (255, 210, 60),
    "face": (90, 235, 90),
    "person": (60, 200, 255),
}


def colour_of(cue: str) -> tuple[int, int, int]:
    """BGR. A user's own pathways share one colour."""
    return _CUE_COLOURS.get(cue, (235, 130, 220))


def as_grey_levels(saliency: NDArray[np.float32]) -> Picture:
    """A map in [0, 1] as 0 to 255."""
    return np.asarray(cv2.convertScaleAbs(saliency, alpha=255))


def draw_overlay(image: Picture, result: Result) -> Picture:
    """A BGR copy of `image` with the heat map, people, faces, numbered regions and the target."""
    heat = result.panorama.lay_over_input(result.saliency) if result.panorama else result.saliency
    levels = cv2.resize(as_grey_levels(heat), image.shape[1::-1])
    kept = cv2.multiply(as_bgr(image), cv2.applyColorMap(levels, _KEPT), scale=1 / 255)
    picture = np.asarray(cv2.add(kept, cv2.applyColorMap(levels, _TINT)), np.uint8)
    scale = max(max(picture.shape) / (1280 if result.panorama else 640), 0.7)
    for person in result.people:
        _outline(picture, person.box, colour_of("person"), scale)
        if person.face is None:
            _label(picture, f"person {person.id}", person.box[:2], colour_of("person"), scale)
            head = int(person.point[0]), int(person.point[1])
            cv2.circle(picture, head, round(3 * scale), colour_of("person"), cv2.FILLED)
    speaker = max(result.people, key=lambda person: person.speaking, default=None)
    if speaker and speaker.face and speaker.speaking >= _SPEAKS:
        _sound_waves(picture, speaker.face.box, scale)
    for face in result.faces:
        _outline(picture, face.box, colour_of("face"), scale)
    for region in result.regions:
        colour = colour_of(region.cue)
        _outline(picture, region.box, colour, scale)
        _label(picture, f"{region.cue} {region.id}", region.box[:2], colour, scale)
    if result.gaze is not None:
        centre = (int(result.gaze.point[0]), int(result.gaze.point[1]))
        for colour, width in ((_BLACK, 4), (_WHITE, 2)):
            cv2.circle(
                picture, centre, round(13 * scale), colour, round(width * scale), cv2.LINE_AA
            )
            cv2.circle(picture, centre, round(width * scale), colour, cv2.FILLED, cv2.LINE_AA)
    return picture


def draw_panel(image: Picture, result: Result) -> Picture:
    """The overlay and the pathways' maps, in two columns, each at the working size."""
    size = result.saliency.shape[::-1]
    tiles: list[Any] = [cv2.resize(draw_overlay(image, result), size, interpolation=cv2.INTER_AREA)]
    for name, pathway in result.maps.items():
        tiles.append(as_bgr(as_grey_levels(pathway)))
        _label(tiles[-1], name, (0, 0), colour_of(name), 1.0)
    pairs = zip_longest(tiles[::2], tiles[1::2], fillvalue=np.zeros_like(tiles[0]))
    return np.vstack([np.hstack(pair) for pair in pairs])


def _outline(picture: Picture, box: Box, colour: tuple[int, ...], scale: float) -> None:
    x, *rest = box
    for left in (x, x - picture.shape[1]):  # The second is the part past a panorama's seam.
        cv2.rectangle(picture, (left, *rest), colour, max(round(scale), 1))


def _sound_waves(picture: Picture, face: Box, scale: float) -> None:
    """Beside the mouth, on the side that has room."""
    x, y, width, height = face
    right = x + width + 16 * scale < picture.shape[1]
    centre, turn = (x + width * right, y + 3 * height // 4), 0 if right else 180
    for colour, thickness in ((_BLACK, 3 * scale), (colour_of("face"), 1.4 * scale)):
        for radius in (round(step * scale) for step in (5, 9, 13)):
            shape = centre, (radius, radius), turn, -40, 40
            cv2.ellipse(picture, *shape, colour, round(thickness), cv2.LINE_AA)


def _label(
    picture: Picture, text: str, corner: tuple[int, int], colour: tuple[int, ...], scale: float
) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.42 * scale
    thickness, margin = round(scale), round(3 * scale)
    (width, height), _ = cv2.getTextSize(text, *font, thickness)
    width, height = width + 2 * margin, height + 2 * margin
    x, y = min(corner[0], picture.shape[1] - width), max(corner[1] - height, 0)
    cv2.rectangle(picture, (x, y, width, height), colour, cv2.FILLED)
    cv2.putText(
        picture, text, (x + margin, y + height - margin), *font, _BLACK, thickness, cv2.LINE_AA
    )
