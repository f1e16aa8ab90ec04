"""Decides which sighting is which track."""

import math
from typing import Any

import numpy as np

from saliency_ros.attention.tracks import (
    LOST,
    PERSON,
    SLACK,
    THING,
    Table,
    apart,
    correct,
    forget,
    is_picture,
    miss,
    overlap,
)
from saliency_ros.compute.host import compiled

_PACE, _COASTING = math.radians(30), 0.4
"""How fast a peak may go unforeseen, and for how long."""

_STRIDE = 11.0
"""A walking pace of a metre a second, in the radii of a face."""

_JUST_SEEN, _DRIFT = 0.25, math.radians(4)
_UNLIKE, _OTHER_SIZE = 0.45, math.log(2.8)
_UNLIKE_IN_THEIR_PLACE = 1.5
"""Times `_UNLIKE`. Someone whom the camera turned from was last seen, and is first seen again, at
the image's edge, where colours are measured badly."""

_AMONG = math.radians(20)
_NEWLY_COME, _PART = 1.5, 0.6


@compiled
def _unlikeness(track: Table, sighting: Table) -> float:
    """Of the mean colours, as a share of their brightness. A head's change as it turns."""
    if not (track.colours.any() and sighting.colours.any()):
        return 0.0
    total = 0.0
    for start, weight in ((0, 0.25), (3, 0.75)):
        difference, brightness = 0.0, 120.0
        for part in range(start, start + 3):
            difference += abs(track.colours[part] - sighting.colours[part])
            brightness += (track.colours[part] + sighting.colours[part]) / 2
        total += weight * difference / brightness
    return total


@compiled
def _shared(a: Table, b: Table) -> tuple[float, float]:
    """What two bodies' boxes have in common, as a share of each."""
    across = math.hypot(a.body[0] - b.body[0], a.body[2] - b.body[2])
    common = 1.0
    for axis, distance in enumerate((across, abs(a.body[1] - b.body[1]))):
        first, second = a.extent[axis], b.extent[axis]
        common *= min(max((first + second - distance) / 2, 0.0), min(first, second))
    areas = a.extent[0] * a.extent[1], b.extent[0] * b.extent[1]
    return common / areas[0], common / areas[1]


@compiled
def _was_out_of_view(track: Table, interval: float) -> bool:
    """Whether the camera has looked away since it was last seen."""
    return bool(track.unseen > track.missed + 2 * interval)


@compiled
def _is_where_they_were_left(track: Table, sighting: Table, interval: float) -> bool:
    """Whether the camera turned from someone who stood there."""
    looked_away = not track.in_view or _was_out_of_view(track, interval)
    near = 2 * max(track.radius, sighting.radius) + _DRIFT
    return bool(looked_away and not track.passing and apart(track.last, sighting.direction) < near)


@compiled
def _is_their_shoulder(track: Table, sighting: Table) -> bool:
    """Whether a body is the rest of someone whose head the camera has turned just too far to see.

    The head that is guessed for it has the wrong place, size and colours.
    """
    hidden = track.id and track.kind == PERSON and track.beyond and not sighting.faced
    return bool(hidden and apart(track.last, sighting.direction) < SLACK + 3.5 * track.radius)


@compiled
def _cost_of_person(track: Table, sighting: Table, interval: float) -> float:
    """Someone who was just seen is known by head or by body. The rest must look alike too."""
    if _is_their_shoulder(track, sighting):
        return math.inf
    size, unlike = max(track.radius, sighting.radius), _unlikeness(track, sighting) / _UNLIKE
    reach = SLACK + size * (1.5 if track.faced and sighting.faced else 3.5)
    if not is_picture(track):
        reach += _STRIDE * size * min(track.unseen, max(LOST, interval))
    if _was_out_of_view(track, interval):
        reach += _DRIFT
    foreseen, last = (
        apart(track.direction, sighting.direction),
        apart(track.last, sighting.direction),
    )
    distance = min(foreseen, last + size) / reach
    resized = abs(math.log(sighting.radius / track.radius)) / _OTHER_SIZE
    shares = _shared(track, sighting)
    of_smaller, of_larger = max(shares), min(shares)
    just_seen = track.unseen <= _JUST_SEEN + interval
    in_place = _is_where_they_were_left(track, sighting, interval)
    alike = unlike < (_UNLIKE_IN_THEIR_PLACE if in_place else 1.0)
    by_head = distance < 1 and resized < 1 and (alike or (just_seen and foreseen < 2 * size))
    by_body = just_seen and of_smaller > 0.3 and of_larger > 0.1 and not is_picture(track)
    if not (by_head or by_body):
        return math.inf
    misfit = min(distance, 1.0) + (min(unlike, 2.0) + min(resized, 1.0) + (1 - of_larger) / 2) / 2
    return float(misfit + 0.3 * (track.missed > 0))


@compiled
def _is_a_part(tracks: Table, sightings: Table, rows: Any, index: int) -> bool:
    """Whether a body is too doubtful to be someone new, or lies on someone known like an arm."""
    part = sightings[index]
    if part.kind != PERSON or part.faced:
        return False
    if part.doubtful:
        return True
    for track in tracks:
        if _is_their_shoulder(track, part):
            return True
    for other in range(len(sightings)):
        known = other != index and rows[other] >= 0 and sightings[other].kind == PERSON
        if known and _shared(part, sightings[other])[0] > _PART:
            return True
    return False


@compiled
def _cost(track: Table, sighting: Table, interval: float) -> float:
    """Of taking the sighting for the track; infinite if it cannot be."""
    if track.kind == PERSON == sighting.kind:
        return _cost_of_person(track, sighting, interval)
    distance, size = apart(track.direction, sighting.direction), max(track.radius, sighting.radius)
    if track.kind == THING and sighting.kind == PERSON:
        arriving = track.moved and track.seen < _NEWLY_COME and track.missed < _COASTING
        reach = SLACK + track.radius + 8 * sighting.radius
        return (
            3 + distance / reach - (track.dwell > 0) / 2
            if arriving and distance < reach
            else math.inf
        )
    lost = track.missed > LOST
    # What has never moved is not what now passes by.
    stays = lost or (track.kind == THING and not track.moved and track.seen > _NEWLY_COME)
    reach = SLACK + 0.9 * size + (0.0 if stays else _PACE * min(track.unseen, _COASTING + interval))
    if track.kind != sighting.kind or distance > reach:
        return math.inf
    cost = 4 + distance / reach + lost + 0.3 * (track.missed > 0) - 0.2 * (track.dwell > 0)
    return float(cost + 0.3 * ((track.moving > 0) != (sighting.moving > 0)))


@compiled
def associate(tracks: Table, sightings: Table, interval: float, ids: Any) -> Any:
    """Gives each sighting a track, the cheapest pairs first, and returns their rows or −1.

    `ids` holds one number, the last id that was given out.
    """
    live = np.empty(len(tracks), np.int64)
    count = 0
    for row in range(len(tracks)):
        if tracks[row].id:
            live[count], count = row, count + 1
    costs = np.empty(count * len(sightings))
    pairs = np.empty((len(costs), 2), np.int64)
    found = 0
    for row in live[:count]:
        for index in range(len(sightings)):
            costs[found] = _cost(tracks[row], sightings[index], interval)
            pairs[found, 0], pairs[found, 1] = row, index
            found += costs[found] < math.inf
    rows = np.full(len(sightings), -1)
    for pair in np.argsort(costs[:found]):
        row, index = pairs[pair, 0], pairs[pair, 1]
        if rows[index] < 0 and tracks[row].sighting < 0:
            rows[index], tracks[row].sighting = row, index
    parts = [_is_a_part(tracks, sightings, rows, index) for index in range(len(sightings))]
    for index in range(len(sightings)):
        sighting = sightings[index]
        if parts[index] and (rows[index] < 0 or tracks[rows[index]].kind != PERSON):
            if rows[index] >= 0:
                tracks[rows[index]].sighting = -1
            rows[index] = -1
            continue
        if rows[index] < 0:
            rows[index] = _begin(tracks, sighting)
        track = tracks[rows[index]]
        track.sighting = index
        if not track.id or (track.kind != PERSON and track.missed > LOST and not track.dwell):
            ids[0] += 1
            _renew(track, sighting, ids[0])
        elif track.kind != sighting.kind:
            _renew(track, sighting, track.id)
        correct(track, sighting, interval)
    for row in live[:count]:
        if tracks[row].sighting < 0:
            miss(tracks[row], interval)
    return rows


@compiled
def _begin(tracks: Table, sighting: Table) -> int:
    """A free row, or else the stalest. A part of something known shares what is felt about it."""
    row, stalest = 0, -1.0
    for other in range(len(tracks)):
        staleness = tracks[other].unseen if tracks[other].id else math.inf
        if staleness > stalest and not (tracks[other].id and tracks[other].sighting >= 0):
            row, stalest = other, staleness
    forget(tracks, row)
    track = tracks[row]
    track.radius = sighting.radius
    for axis in range(3):
        track.direction[axis] = track.haunt[axis] = sighting.direction[axis]
    for other in tracks:
        if other.id and sighting.kind == THING:
            near = overlap(track, other)
            track.inhibition = max(track.inhibition, near * other.inhibition)
            track.habituation = max(track.habituation, near * other.habituation)
            # With no motion, a new peak among known things has been there all along.
            among = apart(track.direction, other.direction) < _AMONG and other.kind == THING
            if among and not (sighting.moving or other.moved) and other.in_view:
                track.habituation = max(track.habituation, other.habituation)
    return row


@compiled
def _renew(track: Table, sighting: Table, number: int) -> None:
    track.id, track.kind, track.moved = number, sighting.kind, False
    track.salience, track.radius, track.span = sighting.salience, sighting.radius, sighting.span
    track.seen = track.moving = track.nearness = 0.0
    for axis in range(3):
        track.direction[axis], track.velocity[axis] = sighting.direction[axis], 0.0
