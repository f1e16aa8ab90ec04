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
_NEWLY_COME = 1.5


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
def _cost_of_person(track: Table, sighting: Table, interval: float) -> float:
    """Those who were just seen choose first, by place. The rest must look alike too."""
    size, unlike = max(track.radius, sighting.radius), _unlikeness(track, sighting)
    reach = SLACK + size * (1.5 if track.faced and sighting.faced else 3.5)
    if not is_picture(track):
        reach += _STRIDE * size * min(track.unseen, max(LOST, interval))
    if track.unseen > track.missed + 2 * interval:  # The camera has looked away.
        reach += _DRIFT
    distance = min(
        apart(track.direction, sighting.direction), apart(track.last, sighting.direction) + size
    )
    resized = abs(math.log(sighting.radius / track.radius)) / _OTHER_SIZE
    recent = track.unseen <= _JUST_SEEN + interval
    if (
        distance > reach
        or resized > 1
        or (unlike > _UNLIKE and (not recent or distance > 2 * size))
    ):
        return math.inf
    return float(distance / reach + (unlike / _UNLIKE + resized) / 2 + 0.3 * (track.missed > 0))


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
    """Gives each sighting a track, the cheapest pairs first, and returns their rows.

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
    for index in range(len(sightings)):
        sighting = sightings[index]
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
    return row


@compiled
def _renew(track: Table, sighting: Table, number: int) -> None:
    track.id, track.kind, track.moved = number, sighting.kind, False
    track.salience, track.radius = sighting.salience, sighting.radius
    track.seen = track.moving = track.nearness = 0.0
    for axis in range(3):
        track.direction[axis], track.velocity[axis] = sighting.direction[axis], 0.0
