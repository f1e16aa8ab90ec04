"""What is felt about each track: how familiar it is, and whether it is news."""

import math

from saliency_ros.attention.tracks import (
    LOST,
    PERSON,
    THING,
    Table,
    apart,
    is_picture,
    is_someone,
    length,
    overlap,
    share_in,
)
from saliency_ros.compute.host import compiled

NOTHING, MOVEMENT, APPROACHING, TURNED, NEWCOMER = range(5)
"""A track's `news`, the least urgent first."""

CONFIRMED = 0.05
"""Seconds for which a thing, a person or a movement must have been seen to count."""

PURSUED = math.radians(5)

_FADES_BY, _ALIVE_FADES_BY = 0.93, 0.5
"""The most that habituation takes from a still thing, and from a person or what has lately
travelled. From a flicker it takes everything."""

_UNWATCHED_RATE, _FLICKER_RATE, _RECOVERY_RATE, _SETTLING_RATE = 0.33, 4.0, 0.33, 0.2
_PICTURE_RATE, _PICTURE_APPEAL, _FACING_GAIN = 2.0, 0.5, 0.25
_ROAMING = math.radians(3)
_STARTLING, _CALM, _CALMING_SECONDS, _ALARM_SECONDS = 0.4, 0.15, 2.0, 0.6
_OUTSHONE = 0.7
_LOOKED_AWAY, _SECONDS_BETWEEN_STARTLES = 1.0, 8.0
_COMING = 0.15
"""The growth of a face that comes at 0.3 m a second from 2 m."""


@compiled
def appeal(track: Table) -> float:
    """Salience less habituation. The root keeps one lively person from eclipsing the others."""
    someone, salience = is_someone(track), track.salience
    if someone:
        salience = math.sqrt(salience) * (1 - _FACING_GAIN * (1 - track.facing))
    elif is_picture(track):
        salience *= _PICTURE_APPEAL
    fades_by = _FADES_BY + track.restlessness * (1 - _FADES_BY)
    fades_by += (1.0 if someone else track.roaming) * (_ALIVE_FADES_BY - fades_by)
    return float(track.weight * salience * (1 - track.habituation * fades_by))


@compiled
def adapt(
    tracks: Table, interval: float, inhibition: float, habituation: float, first: bool
) -> None:
    """Lets feelings about each track grow and fade. Nothing in a `first` frame is news."""
    relief, calming = share_in(interval, inhibition), share_in(interval, _CALMING_SECONDS)
    for track in tracks:
        if not track.id:
            continue
        track.inhibition -= relief * track.inhibition
        track.restlessness -= calming * track.restlessness
        track.alarm -= interval
        _habituate(track, interval / habituation if habituation else 0.0)
        if track.kind == PERSON and track.sighting >= 0:
            _notice_person(track, interval, first)
    for track in tracks:
        if track.id and track.moving >= CONFIRMED and track.salience >= _STARTLING:
            _notice_movement(tracks, track)


@compiled
def _travels(track: Table) -> bool:
    """With no motion, a peak that is somewhere else has only slid along a ridge of the map."""
    elsewhere = apart(track.direction, track.haunt) > track.radius + _ROAMING
    return bool(elsewhere and (track.kind != THING or track.moving or track.restlessness > _CALM))


@compiled
def _habituate(track: Table, step: float) -> None:
    track.roaming *= math.exp(-_SETTLING_RATE * step)
    if not track.in_view or track.missed > LOST:
        track.habituation *= math.exp(-_RECOVERY_RATE * step)
    elif track.sighting >= 0 and _travels(track):
        track.habituation *= 0.3
        track.roaming += 0.6 * (1 - track.roaming)
        for axis in range(3):
            track.haunt[axis] = track.direction[axis]
    elif track.floor > 0:
        track.habituation *= math.exp(-step)
    else:
        rate = (1.0 if track.dwell else _UNWATCHED_RATE) + _PICTURE_RATE * is_picture(track)
        if track.kind != PERSON:
            rate += _FLICKER_RATE * track.restlessness
        track.habituation = 1 - (1 - track.habituation) * math.exp(-rate * step)


@compiled
def _notice_person(track: Table, interval: float, first: bool) -> None:
    turned = track.facing > 0.6 and track.averted > _LOOKED_AWAY
    if track.facing > 0.6:
        track.averted = 0.0
    elif track.facing < 0.4:
        track.averted += interval
    track.unstartled += interval
    # Without poses everyone seems to come while the robot drives, so those just seen must wait.
    coming = track.approach > _COMING and track.inhibition < 0.5
    if not track.greeted and (first or track.seen >= CONFIRMED):
        track.greeted, track.unstartled = True, math.inf
        if not first:
            _startle(track, NEWCOMER)
    elif (turned or coming) and track.unstartled > _SECONDS_BETWEEN_STARTLES:
        track.unstartled = 0.0
        _startle(track, TURNED if turned else APPROACHING)


@compiled
def _notice_movement(tracks: Table, track: Table) -> None:
    """Movement startles where there has been none, unless it is just part of the target."""
    calm = True
    for other in tracks:
        near = overlap(track, other) if other.id else 0.0
        calm = calm and other.restlessness * near <= _CALM
        if near > _CALM and other.dwell and is_someone(other) and track.kind != PERSON:
            walks = length(other.velocity) > PURSUED
            if walks or other.salience > _OUTSHONE * track.salience:
                return
    if calm:
        _startle(track, MOVEMENT)
    track.restlessness = 1.0


@compiled
def _startle(track: Table, news: int) -> None:
    if not is_picture(track):
        track.inhibition = track.habituation = 0.0
        track.news = max(news, track.news if track.alarm > 0 or track.dwell else NOTHING)
        track.alarm = 0.0 if track.dwell else _ALARM_SECONDS
