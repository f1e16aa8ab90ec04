"""What an application tells attention to do: stay on an id, or turn to a stimulus."""

import math
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from saliency_ros.attention import tracks
from saliency_ros.cameras.lens import Points
from saliency_ros.result import Event

_SOURCE_WITHIN = math.radians(25)
"""How well a few microphones place a sound."""

_SECONDS_TO_TURN, _SECONDS_TO_LOOK = 3.0, 1.5
_MOST_REFUSALS = 32


@dataclass
class Orders:
    """What was asked for between two frames. Of each kind of order, the last good one holds."""

    ids: list[int] = field(default_factory=list)
    stimulus: Points | None = None
    refusals: list[Event] = field(default_factory=list)

    def attend(self, number: Any) -> None:
        """None or 0 releases."""
        if number is None or (isinstance(number, Integral) and not isinstance(number, bool)):
            self.ids = [*self.ids[1 - _MOST_REFUSALS :], int(number or 0)]
        else:
            self.refuse(f"attend: {number!r:.40} is not an id")

    def stimulate(self, direction: Any) -> None:
        """Takes a vector of any length."""
        try:
            ray = np.array(direction, float).reshape(3)
        except (TypeError, ValueError):
            ray = np.zeros(3)
        if np.isfinite(ray).all() and ray.any():
            ray /= np.abs(ray).max()
            self.stimulus = ray / np.linalg.norm(ray)
        else:
            self.refuse(f"stimulus: {direction!r:.80} is not a direction")

    def refuse(self, reason: str) -> None:
        """Notes why an order was not taken."""
        if len(self.refusals) < _MOST_REFUSALS:
            self.refusals.append(Event(kind="refused", reason=reason))


@dataclass
class Stimulus:
    """A direction in the current frame, and the id of whoever was found there."""

    id: int
    direction: Points
    seconds: float = _SECONDS_TO_TURN
    source: int = 0


class Steering:
    """The orders in force. `attend` beats a stimulus, and both beat free viewing.

    Attributes:
        stimulus: The one to look towards, unless `row` gives a track.
    """

    def __init__(self, table: tracks.Table, last_id: Any) -> None:
        self._tracks, self._ids, self._last_id = table, table["id"], last_id
        self._attended = 0
        self.stimulus: Stimulus | None = None

    def obey(self, orders: Orders, move: Points, view: Points, interval: float) -> list[Event]:
        """Brings the orders up to this frame, once the tracks are."""
        events = list(orders.refusals)
        for number in orders.ids:
            if number and self._row_of(number) < 0:
                events.append(Event(kind="refused", id=number, reason=f"attend: no id {number}"))
            elif number != self._attended:
                events += self._release("replaced" if number else "asked")
                self._attended = number
        if self._attended and self._row_of(self._attended) < 0:
            events += self._release("lost")
        if self.stimulus:
            self.stimulus.direction = move[:3, :3] @ self.stimulus.direction
            self.stimulus.seconds -= interval
        if orders.stimulus is not None:
            self._hear(orders.stimulus)
        if self.stimulus and not self._seek_source(self.stimulus, view):
            self.stimulus = None
        return events

    @property
    def row(self) -> tuple[int, str]:
        """The track that must be looked at, or -1; and why, if there is an order at all."""
        if self._attended:
            return self._row_of(self._attended), "attend"
        return (self._row_of(self.stimulus.source), "stimulus") if self.stimulus else (-1, "")

    def _release(self, reason: str) -> list[Event]:
        number, self._attended = self._attended, 0
        return [Event(kind="released", id=number, reason=reason)] if number else []

    def _row_of(self, number: int) -> int:
        for row in np.flatnonzero(self._ids == number).tolist() if 0 < number < 2**62 else ():
            track = self._tracks[row]
            if track["missed"] <= tracks.LOST or tracks.is_someone(track):
                return int(row)
        return -1

    def _hear(self, direction: Points) -> None:
        """A sound that goes on is one stimulus."""
        known = self.stimulus
        if known and tracks.apart(known.direction, direction) < _SOURCE_WITHIN:
            self.stimulus = Stimulus(known.id, direction, source=known.source)
        else:
            self._last_id += 1
            self.stimulus = Stimulus(self._last_id.item(), direction)

    def _seek_source(self, stimulus: Stimulus, view: Points) -> bool:
        """Returns whether the stimulus still holds."""
        if not stimulus.source:
            table = self._tracks
            seen = table[(self._ids > 0) & (table["sighting"] >= 0) & (table["weight"] > 0)]
            near = [
                (tracks.apart(track["direction"], stimulus.direction), track["id"].item())
                for track in seen
                if tracks.is_someone(track)
            ]
            if near and min(near)[0] < _SOURCE_WITHIN:
                stimulus.source, stimulus.seconds = min(near)[1], _SECONDS_TO_LOOK
        if stimulus.source or tracks.margin(stimulus.direction, view) > _SOURCE_WITHIN / 3:
            stimulus.seconds = min(stimulus.seconds, _SECONDS_TO_LOOK)
        return stimulus.seconds > 0 and not (stimulus.source and self._row_of(stimulus.source) < 0)
