"""A room furnished from the demo's photographs."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import rotation
from saliency_ros.media.demo_scene import photograph
from saliency_ros.simulation.cards import Card

_PORTRAIT_METRES = 0.62
"""The width of `portrait` at which its face is life-size."""


def towards(yaw: float, pitch: float = 0, metres: float = 1) -> Points:
    """The place so many degrees to the right and up from straight ahead."""
    return metres * rotation(yaw, pitch)[:, 2]


@cache
def walls(half_side: float = 3.0) -> tuple[Card, ...]:
    """Four walls, a floor and a ceiling around the origin: textured, but dull."""
    rng = np.random.default_rng(0)
    side, cards = 2 * half_side, []
    bricks = np.full((1024, 1280), 170, np.uint8)
    for course, top in enumerate(range(0, 1024, 32)):
        for left in range(-40 * (course % 2), 1280, 80):
            bricks[top + 2 : top + 32, max(left + 2, 0) : left + 80] = rng.normal(148, 5)
    grain = np.tile(photograph("gravel")[..., 0], (2, 3))[:, :1280]
    for yaw in (0, 90, 180, 270):
        wall = (np.roll(bricks, 2 * yaw, axis=1) + 0.12 * grain)[..., None] * (0.92, 1.0, 1.08)
        picture = _in_a_frame(wall)
        cards.append(Card(picture, towards(yaw, 0, half_side), side * 1.002, rotation(yaw)))
    gravel = cv2.GaussianBlur(np.tile(photograph("gravel"), (2, 2, 1)), (0, 0), 4)
    for down, brightness in ((0.8 * half_side, 85), (-0.8 * half_side, 190)):
        picture = _in_a_frame(gravel * 0.25 + brightness)
        cards.append(Card(picture, np.array([0, down, 0.0]), side, rotation(0, -90)))
    return tuple(cards)


def _in_a_frame(picture: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Surfaces meet in one colour, since a jagged seam would crawl as the camera turns."""
    framed = np.pad(picture[3:-3, 3:-3], ((3, 3), (3, 3), (0, 0)), constant_values=150)
    return np.asarray(cv2.GaussianBlur(framed, (0, 0), 0.9), np.uint8)


@cache
def portrait(mirrored: bool = False) -> NDArray[np.uint8]:
    """The astronaut's head and shoulders, cut out, with her face at the centre."""
    picture = np.pad(photograph("astronaut")[:400, 45:405], ((160, 0), (0, 0), (0, 0)))
    shape = np.zeros(picture.shape[:2], np.uint8)
    cv2.ellipse(shape, (180, 266), (70, 88), 0, 0, 360, [255], cv2.FILLED)
    cv2.ellipse(shape, (165, 560), (150, 225), 0, 0, 360, [255], cv2.FILLED)
    cut = cv2.GaussianBlur(np.dstack([picture, shape]), (0, 0), 1.0)
    cut = cv2.resize(cut, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(cut[:, ::-1] if mirrored else cut, np.uint8)


def person(place: Points, mirrored: bool = False) -> Card:
    """Someone whose face is at `place`."""
    return Card.facing_origin(portrait(mirrored), place, _PORTRAIT_METRES)


@cache
def _disc() -> NDArray[np.uint8]:
    picture = cv2.resize(
        photograph("chelsea")[20:280, 100:360], (96, 96), None, 0, 0, cv2.INTER_AREA
    )
    opacity = np.clip(47 - np.hypot(*(np.indices((96, 96)) - 47.5)), 0, 1)
    return np.dstack([picture, 255 * opacity]).astype(np.uint8)


def ball(place: Points) -> Card:
    """A ball with a cat on it."""
    return Card.facing_origin(_disc(), place, 0.28)


@cache
def poster(name: str, yaw: float, pitch: float) -> Card:
    """A photograph near the wall."""
    picture = photograph(name)
    size = (160, 160 * picture.shape[0] // picture.shape[1])
    small = cv2.GaussianBlur(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
    return Card(
        np.asarray(cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)),
        towards(yaw, pitch, 2.9),
        0.6,
        rotation(yaw),
    )
