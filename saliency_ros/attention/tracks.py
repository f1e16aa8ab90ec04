"""Follows things from frame to frame, and remembers them when the camera looks away.

Tracks are rows of one table, held in the current optical frame and carried through each move of the
camera. A place is a unit direction and a *nearness*, one over the range. A nearness of 0 makes it a
pure direction, which travel leaves alone. Angles are in radians and times in seconds.
"""

import math
from typing import Any

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled

Table = Any
"""A NumPy record array, or one of its rows."""

THING, PERSON, FIRST_CLASS = range(3)
"""Kinds. Each class of another detector is one, from `FIRST_CLASS` up. No id changes its kind,
except that a mover which has only just come may turn out to be a person."""

SIGHTING = np.dtype(
    [
        ("direction", float, 3),
        ("point", float, 2),
        ("box", float, 4),  # A person's is the face's, or what the face would have.
        ("salience", float),
        ("kind", float),
        ("weight", float),  # On its appeal. At 0 it is never looked at.
        ("faced", float),
        ("doubtful", float),
        ("moving", float),
        ("radius", float),
        ("span", float),  # The box's longer side. A head that turns keeps its height.
        ("nearness", float),
        ("body", float, 3),  # The direction of its box's middle.
        ("extent", float, 2),  # Half of that box's width and height.
        ("facing", float),
        ("speaking", float),
        ("changing", float),
        ("colours", float, 6),
    ]
)
TRACK = np.dtype(
    [
        ("id", int),  # 0 in a free row.
        ("kind", int),
        ("sighting", int),  # This frame's, or -1.
        ("direction", float, 3),
        ("velocity", float, 3),
        ("last", float, 3),  # Where it was last seen.
        ("haunt", float, 3),  # Where it has stayed lately.
        ("nearness", float),
        ("radius", float),
        ("span", float),
        ("salience", float),
        ("weight", float),
        ("in_view", bool),  # Whether it should be seen, if it has not moved.
        ("beyond", bool),  # Whether the place where it was last seen is outside the image.
        ("margin", float),  # How far inside the view it was last seen.
        ("seen", float),  # For how long, in all.
        ("unseen", float),  # Since the last sighting.
        ("missed", float),  # The part of that in which it was in view.
        ("unranged", float),
        ("moving", float),  # For how long, without a break.
        ("moved", bool),
        # A person's.
        ("body", float, 3),
        ("extent", float, 2),
        ("faced", bool),
        ("passing", bool),  # Whether they were walking when last seen.
        ("facing", float),
        ("averted", float),  # Since they last faced the camera.
        ("speaking", float),
        ("colours", float, 6),
        ("life", float),  # How long they may yet keep still without being doubted.
        ("still", float),  # How long they have kept still beyond that.
        ("approach", float),  # How fast they grow, as a share of their size.
        # The rest is the selection's.
        ("inhibition", float),
        ("habituation", float),
        ("restlessness", float),
        ("roaming", float),
        ("alarm", float),
        ("news", int),
        ("greeted", bool),
        ("unstartled", float),  # Since they last turned or came closer.
        ("floor", float),  # For how long they keep it, if they fall silent.
        ("dwell", float),  # Above 0 for the target.
    ]
)
CAPACITY = 256

LOST = 1.0
"""A thing that is missed for this long while in view loses its id."""

PICTURE_AFTER = 1.0
SLACK = math.radians(2)
WALKING = math.radians(8)

_GONE = 1.6
"""A person who is missed for this long while in view has left."""

_MEMORY, _MEMORY_OF_PEOPLE, _MEMORY_OF_PASSERS = 30.0, 120.0, 5.0
_COASTING, _PASSING = 0.8, 0.6
_TOP_SPEED = math.radians(150)
_PERSON_LAG, _REGION_LAG, _SALIENCE_LAG, _SIZE_LAG = 0.05, 0.1, 0.12, 0.25
_FACING_LAG, _COLOUR_LAG, _APPROACH_LAG = 0.15, 0.5, 0.5
_LIFE_FOR_CHANGE, _MOST_LIFE = 20.0, 300.0
_BODY = 3.0


@compiled
def apart(a: Points, b: Points) -> float:
    """The chord between two directions, which for near ones is the angle."""
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@compiled
def length(vector: Points) -> float:
    """A 3-vector's."""
    return math.sqrt(vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2)


@compiled
def share_in(seconds: float, lag: float) -> float:
    """How far an exponential approach gets; all the way if it has no lag."""
    return 1 - math.exp(-seconds / lag) if lag > 0 else 1.0


@compiled
def is_picture(track: Table) -> bool:
    """Whether it looks like a person, but has been seen not to change."""
    return bool(track.still > PICTURE_AFTER)


@compiled
def is_someone(track: Table) -> bool:
    """Whether it is a person, for all that is known."""
    return bool(track.kind == PERSON and not is_picture(track))


@compiled
def overlap(a: Table, b: Table) -> float:
    """From 1 for tracks in one place to 0 for separate things. A head reaches over its body."""
    reach = a.radius + b.radius + SLACK
    head, other = (a, b) if a.kind == PERSON else (b, a)
    below = other.direction[1] > head.direction[1] + head.radius
    if head.kind == PERSON and other.kind != PERSON and below:
        reach += _BODY * head.radius
    return math.exp(-((apart(a.direction, b.direction) / reach) ** 4))


@compiled
def _add(vector: Points, other: Points, factor: float) -> None:
    for axis in range(3):
        vector[axis] += factor * other[axis]


@compiled
def _scale(vector: Points, factor: float) -> None:
    for axis in range(3):
        vector[axis] *= factor


@compiled
def _move(vector: Points, move: Points, nearness: float) -> None:
    x, y, z = vector[0], vector[1], vector[2]
    for axis in range(3):
        row = move[axis]
        vector[axis] = row[0] * x + row[1] * y + row[2] * z + row[3] * nearness


@compiled
def margin(direction: Points, view: Points) -> float:
    """How far a direction lies inside `Camera.bearings`; negative outside."""
    x, y, z = direction[0], direction[1], direction[2]
    across, down = math.atan2(x, z), math.atan2(y, z)
    if view[4]:  # Beyond 90° to one side, the other bearing would be half a turn.
        aside = max(math.hypot(x, y), 1e-9)
        across, down = math.atan2(aside, z) * x / aside, math.atan2(aside, z) * y / aside
    return float(min(across - view[0], view[1] - across, down - view[2], view[3] - down))


@compiled
def carry(tracks: Table, move: Points, view: Points, interval: float) -> None:
    """Brings the tracks up to this frame, and forgets those that are gone.

    `move` is 4×4, from the last frame's coordinates to this one's; `view` is `Camera.bearings`.
    """
    for row in range(len(tracks)):
        track = tracks[row]
        if not track.id:
            continue
        person = track.kind == PERSON
        if track.sighting >= 0:
            track.margin = margin(track.last, view)
        else:  # A peak's velocity is too rough to go far on.
            _scale(track.velocity, 1 - share_in(interval, _COASTING if person else 0.1))
        track.unseen += interval
        _add(track.direction, track.velocity, interval)
        _move(track.velocity, move, 0.0)
        for place in (track.haunt, track.body, track.last, track.direction):
            _move(place, move, track.nearness)
            size = max(length(place), 1e-9)
            _scale(place, 1 / size)
        track.nearness, track.radius = track.nearness / size, track.radius / size
        track.span /= size
        # Someone who walks out was last seen in view. Only the camera's turning hides that place.
        needed = min(track.margin - SLACK, 2 * track.radius if person else 0.0)
        inside = margin(track.last, view)
        track.in_view, track.beyond = inside >= needed, inside < 0
        track.sighting = -1
        if _is_gone(track):
            forget(tracks, row)


@compiled
def _is_gone(track: Table) -> bool:
    if is_someone(track):
        memory = _MEMORY_OF_PASSERS if track.passing else _MEMORY_OF_PEOPLE
        return bool(track.missed > _GONE or track.unseen > memory)
    feelings = max(track.inhibition, track.habituation, track.restlessness)
    worth_remembering = feelings > 0.05 or track.kind == PERSON or track.dwell > 0
    return bool(track.unseen > _MEMORY or (track.missed > LOST and not worth_remembering))


@compiled
def forget(tracks: Table, row: int) -> None:
    """Wipes a row."""
    tracks[row : row + 1].view(np.uint8)[:] = 0


@compiled
def correct(track: Table, sighting: Table, interval: float) -> None:
    """Takes a sighting into an alpha-beta filter, which follows a steady mover without lag."""
    elapsed, person = max(track.unseen, interval), track.kind == PERSON
    alpha = share_in(elapsed, _PERSON_LAG if person else _REGION_LAG)
    beta, settle = alpha * alpha / (2 - alpha), share_in(elapsed, _SIZE_LAG)
    growth = math.log(sighting.span / track.span)
    if track.faced != (sighting.faced > 0):  # The jump between a body and its face is no movement.
        alpha, beta, growth = 1.0 if sighting.faced else alpha, 0.0, 0.0
    if sighting.faced and not track.faced:
        track.radius, track.span = sighting.radius, sighting.span
    for axis in range(3):
        error = sighting.direction[axis] - track.direction[axis]
        track.direction[axis] += alpha * error
        track.velocity[axis] += beta * error / elapsed
        track.last[axis] = sighting.direction[axis]
    _scale(track.direction, 1 / length(track.direction))
    _scale(track.velocity, min(_TOP_SPEED / max(length(track.velocity), 1e-9), 1.0))

    track.radius += settle * (sighting.radius - track.radius)
    track.span += settle * (sighting.span - track.span)
    if sighting.nearness:
        track.nearness += (settle if track.nearness else 1) * (sighting.nearness - track.nearness)
    track.unranged = 0.0 if sighting.nearness else track.unranged + interval
    if track.unranged > LOST:
        track.nearness = 0.0
    track.salience += share_in(elapsed, _SALIENCE_LAG) * (sighting.salience - track.salience)
    if person:
        _note_signs(track, sighting, interval, settle * growth / elapsed)

    moves = sighting.moving > 0
    if person:  # A body's box also wanders over someone who stays as they were.
        moves = length(track.velocity) > WALKING and (sighting.faced > 0 or sighting.changing >= 0)
    track.moving, track.moved = track.moving + interval if moves else 0.0, track.moved or moves
    track.passing = track.moving > _PASSING
    track.seen, track.unseen, track.missed = track.seen + interval, 0.0, 0.0
    track.in_view, track.faced, track.weight = True, sighting.faced > 0, sighting.weight


@compiled
def _note_signs(track: Table, sighting: Table, interval: float, growth: float) -> None:
    def share(lag: float) -> float:
        return share_in(interval, lag if track.seen else 0.0)

    for axis in range(3):
        track.body[axis], track.extent[axis % 2] = sighting.body[axis], sighting.extent[axis % 2]
    track.facing += share(_FACING_LAG) * (sighting.facing - track.facing)
    track.speaking += (1 if sighting.faced else share(0.3)) * (sighting.speaking - track.speaking)
    # A body's box also grows when more of it comes into view.
    track.approach += share(_APPROACH_LAG) * (growth * sighting.faced - track.approach)
    if sighting.colours.any():
        blend = share(_COLOUR_LAG) if track.colours.any() else 1.0
        for part in range(len(track.colours)):
            track.colours[part] += blend * (sighting.colours[part] - track.colours[part])
    if sighting.changing > 0:
        track.life, track.still = min(track.life + _LIFE_FOR_CHANGE * interval, _MOST_LIFE), 0.0
    elif sighting.changing < 0:
        track.life = max(track.life - interval, 0.0)
        track.still += interval * (track.life == 0)


@compiled
def miss(track: Table, interval: float) -> None:
    """Notes that a frame did not show it."""
    track.moving = track.approach = 0.0
    track.missed += interval * track.in_view
    track.speaking *= 1 - share_in(interval, _COASTING)
