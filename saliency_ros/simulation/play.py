"""The demo's own scene: someone arrives, and throws a ball to someone who was out of view."""

import math

import cv2
import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.pinhole import Calibration, Pinhole
from saliency_ros.media.writers.overlay import Picture
from saliency_ros.simulation.cards import Card, render
from saliency_ros.simulation.room import ball, person, poster, towards, walls
from saliency_ros.simulation.world import World, outline, with_windows

COMMAND_AT, COMMANDED = 9.3, towards(49, 8, 2.9)
"""The second at which the head may be told to look at the picture of a cup, and where that is."""

_PERIOD, _FLIGHT = 20.0, 3.2
_DOOR, _VISITOR, _HOST = 66.0, 24.0, -38.0
_WALK = (0.0, 2.6, 17.0, 19.6), (_DOOR, _VISITOR, _VISITOR, _DOOR)
_THROWS = 3.0, 13.0
"""The first comes within the gaze's first look at the visitor, before the head turns elsewhere."""
_WIDE = Calibration.from_field_of_view((416, 1280), 125)
"""Twice the size at which it is shown, against aliasing."""


def cards_at(seconds: float) -> list[Card]:
    """Who and what is in the room."""
    seconds %= _PERIOD
    cards = []
    for thrown in _THROWS:
        if 0 < (share := (seconds - thrown) / _FLIGHT) < 1:
            pitch = -13 + 20 * math.sin(math.pi * share)
            cards.append(ball(towards(_VISITOR + share * (_HOST - _VISITOR), pitch, 2)))
    cards.append(person(towards(_HOST, -2, 1.7)))
    if (yaw := float(np.interp(seconds, *_WALK))) < _DOOR:
        step = 0.7 * abs(math.sin(math.pi * (yaw - _VISITOR) / 9))
        cards.append(person(towards(yaw, step - 2, 1.6), mirrored=True))
    return cards


class Play(World):
    """A `World` that needs no file."""

    lens = Calibration.from_field_of_view((480, 640), 60)

    def __init__(self) -> None:
        self.seconds, self._cards = 0.0, cards_at(0)
        self._room = *walls(), poster("rocket", 4, 14), poster("coffee", 49, 8)
        self._wide_room = render(self._room, _WIDE, np.eye(3))

    def advance(self, seconds: float) -> None:
        """See `World`."""
        self.seconds += seconds
        self._cards = cards_at(self.seconds)

    def head_view(self, axes: Points) -> Picture:
        """See `World`."""
        return render([*self._room, *self._cards], self.lens, axes)

    def wide_view(self, axes: Points) -> Picture:
        """See `World`."""
        large = render(self._cards, _WIDE, np.eye(3), behind=self._wide_room)
        room = np.asarray(cv2.pyrDown(large), np.uint8)
        rays = outline(self.lens) @ axes.T
        rays[:, 2] = rays[:, 2].clip(0.05)
        return with_windows(room, [Pinhole(room.shape, _WIDE).pixels(rays)])
