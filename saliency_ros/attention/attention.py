"""From each frame's people, faces and peaks to tracks, events and a gaze target."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.attention import feelings, interest, matching, ranging, selection, tracks
from saliency_ros.attention.detections import Detection, Detections
from saliency_ros.attention.odometry import Odometry
from saliency_ros.attention.sightings import Observation, people_in, tabulate, things_in
from saliency_ros.attention.steering import Orders, Steering
from saliency_ros.attention.target import aimed
from saliency_ros.cameras.lens import Points
from saliency_ros.clock import NOMINAL_INTERVAL
from saliency_ros.config import Config
from saliency_ros.result import Event, Face, Person, Region


class Told(NamedTuple):
    """What the application adds to a frame, as `Pipeline.process` describes it."""

    stamp_ns: int
    orders: Orders
    detections: Sequence[Detection] = ()
    frames: Mapping[str, Points] | None = None


class Attended(NamedTuple):
    """The fields of a `Result` that have lasting ids."""

    faces: tuple[Face, ...]
    regions: tuple[Region, ...]
    gaze: Region | None
    people: tuple[Person, ...]
    events: tuple[Event, ...]


class Attention:
    """The memory of one stream. It never gives an id twice, even when the stream starts afresh."""

    def __init__(self) -> None:
        self._tracks, self._last_id = np.zeros(tracks.CAPACITY, tracks.TRACK), np.zeros(1, int)
        self._ids, self._in_view = self._tracks["id"], self._tracks["in_view"]
        self._reported = self._tracks[["id", "nearness", "weight", "facing", "speaking", "still"]]
        self._steering = Steering(self._tracks, self._last_id)
        self._odometry, self._detections = Odometry(), Detections()
        self._last_seen: dict[int, Region] = {}
        self._present: dict[int, int] = {}
        """The row of each person who has appeared and not left."""
        self._looking = 0, ""

    def __call__(
        self, seen: Observation, interval: float | None, config: Config, told: Told
    ) -> Attended:
        """Takes the stream's next frame. No `interval` starts afresh."""
        first, table, gaze = interval is None, self._tracks, config.gaze
        if first:
            table[:], self._steering.stimulus = 0, None
            self._odometry, self._detections = Odometry(), Detections()
        seconds, view = interval or NOMINAL_INTERVAL, seen.camera.bearings
        move = self._odometry.advance(seen.turn, seen.pose)
        self._detections.advance(told.stamp_ns, move)
        refusals = self._detections.take(told.detections, seen.camera, config.interests)
        people = people_in(seen)
        things, sightings = self._sightings(seen, people, config, told)

        in_view = self._in_view.copy()
        tracks.carry(table, move, view, seconds)
        rows = matching.associate(table, sightings, seconds, self._last_id)
        if (rows < 0).any():
            things, people = [*compress(things, rows >= 0)], [*compress(people, rows >= 0)]
            rows = rows[rows >= 0]
        self._drop_a_target_on_the_lens(seen, seconds)
        feelings.adapt(table, seconds, gaze.inhibition, gaze.habituation, first)
        people, regions = self._identified(things, people, rows, seen)
        events = self._comings_and_goings(people, rows, in_view, first)
        events += refusals + self._steering.obey(told.orders, move, view, seconds)

        pace = selection.Pace(gaze.min_dwell, gaze.max_dwell, gaze.hysteresis)
        swinging = selection.is_a_swing(move, view, seconds) and not first
        free, why = selection.choose(table, seconds, pace, first, swinging)
        row, order = self._steering.row
        row = row if order else free
        selection.look_at(table, row, seconds)
        target = self._target(row, seen)
        events += self._shift(target, order, selection.REASONS[why])
        return Attended(
            faces=tuple(person.face for person in people if person.face),
            regions=tuple(regions[: config.regions.max_count]),
            gaze=target,
            people=tuple(sorted(people, key=lambda person: person.distance or math.inf)),
            events=tuple(events),
        )

    def _sightings(
        self, seen: Observation, people: list[Person], config: Config, told: Told
    ) -> tuple[list[Region], tracks.Table]:
        camera, depth, things = seen.camera, seen.depth, things_in(seen, people, config)
        if marks := self._detections.marks(camera, config.interests):
            things, weights, kinds = interest.with_marks(things, people, marks, camera)
        sightings = tabulate(things, people, seen, config)
        if marks:
            sightings["weight"] *= weights
            sightings["kind"] = kinds
        ranges = np.full(len(things), np.inf)
        if depth is not None:
            scales = depth.shape[1] / camera.shape[1], depth.shape[0] / camera.shape[0]
            ranging.sound(sightings, ranges, depth, *scales, not camera.spherical)
        if things and config.balls and told.frames:
            inside = interest.ignored(things, people, ranges, config.balls, told.frames, camera)
            sightings["weight"] *= ~inside
        return things, sightings

    def _drop_a_target_on_the_lens(self, seen: Observation, seconds: float) -> None:
        """A head that went on to where a caption seemed to be going would turn without end."""
        if not self._looking[0] or not len(seen.ignored):
            return
        for row in np.flatnonzero(self._ids == self._looking[0]).tolist():
            track = self._tracks[row]
            just_lost = track["kind"] == tracks.THING and 0 < track["unseen"] < 1.5 * seconds
            if just_lost and seen.ignores(self._last_seen[self._looking[0]]):
                tracks.forget(self._tracks, row)

    def _identified(
        self, things: list[Region], people: list[Person], rows: NDArray[np.int64], seen: Observation
    ) -> tuple[list[Person], list[Region]]:
        """The people, and the things that are regions, with their tracks' ids."""
        peaks = {region.id: region.score for region in seen.regions}
        found = self._reported[rows].tolist()
        marks = [
            {"id": number, "distance": 1 / nearness if nearness else None}
            for number, nearness, *_ in found
        ]
        known = [Region(**vars(thing) | mark) for thing, mark in zip(things, marks, strict=True)]
        self._last_seen.update((thing.id, thing) for thing in known)
        wanted = [each[2] for each in found]
        regions = [
            replace(after, score=peaks[before.id]) if index < len(people) else after
            for index, (before, after) in enumerate(zip(things, known, strict=True))
            if (before.id in peaks if index < len(people) else wanted[index])
        ]
        regions.sort(key=lambda region: -region.score)
        everyone = []
        signs = [each[3:] for each in found]
        for person, mark, (facing, speaking, still) in zip(people, marks, signs, strict=False):
            fields = vars(person) | mark | {"picture": still > tracks.PICTURE_AFTER}
            fields |= {"facing": facing > 0.5, "speaking": speaking * (not fields["picture"])}
            fields["face"] = person.face and Face(**vars(person.face) | mark)
            everyone.append(Person(**fields))
        return everyone, regions

    def _comings_and_goings(
        self, people: list[Person], rows: NDArray[np.int64], in_view: NDArray[np.bool_], first: bool
    ) -> list[Event]:
        alive, events = set(self._ids.tolist()), []
        for number in [number for number in self._present if number not in alive]:
            reason = (
                "restart" if first else "gone" if in_view[self._present[number]] else "forgotten"
            )
            events.append(Event(kind="left", id=number, cue="person", reason=reason))
            del self._present[number]
        for number in self._last_seen.keys() - alive:
            del self._last_seen[number]
        for person, row in zip(people, rows.tolist(), strict=False):
            if person.id not in self._present:
                self._present[person.id], cue = row, "face" if person.face else "person"
                events.append(Event(kind="appeared", id=person.id, cue=cue, reason="seen"))
        return events

    def _target(self, row: int, seen: Observation) -> Region | None:
        if row >= 0:
            track = self._tracks[row]
            like, nearness = self._last_seen[track["id"].item()], track["nearness"].item()
            distance = 1 / nearness if nearness else None
            return aimed(like, track["direction"], distance, seen.camera, track["sighting"] < 0)
        if not (stimulus := self._steering.stimulus):
            return None
        side = max(min(seen.camera.shape) // 8, 1)
        like = Region(
            id=stimulus.id,
            box=(0, 0, side, side),
            point=(side / 2, side / 2),
            score=1.0,
            direction=(0.0, 0.0, 0.0),
            cue="stimulus",
        )
        return aimed(like, stimulus.direction, None, seen.camera, shifts=True)

    def _shift(self, target: Region | None, order: str, reason: str) -> list[Event]:
        """An event if the target has changed, or an order now holds it."""
        number, cue = (target.id, target.cue) if target else (0, "")
        before, self._looking = self._looking, (number, order)
        if number == before[0] and order in (before[1], ""):
            return []
        return [Event(kind="gaze", id=number, cue=cue, reason=order or reason)]
