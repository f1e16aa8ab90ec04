"""Chooses which track to look at. docs/gaze.md gives the rules in words."""

import math
from typing import NamedTuple

from saliency_ros.attention.feelings import CONFIRMED, MOVEMENT, NEWCOMER, PURSUED, appeal
from saliency_ros.attention.tracks import (
    PERSON,
    THING,
    Table,
    is_picture,
    is_someone,
    length,
    overlap,
)
from saliency_ros.cameras.lens import Points
from saliency_ros.compute.host import compiled

REASONS = (
    *("salient", "movement", "approaching", "turned", "newcomer"),  # By a track's `news`.
    *("speaker", "listener", "next", "nothing"),
)
_SALIENT, _SPEAKER, _LISTENER, _NEXT, _NOTHING = 0, 5, 6, 7, 8

_NOTICED, _STILL_NOTICED = 0.06, 0.04
"""The appeal that wins the gaze when it is free, and that keeps it."""

_GLANCE, _LOOK = 0.3 - 1e-4, 0.7
_HIDDEN, _PERSON_HIDDEN = 0.6, 1.0
"""For how long the gaze waits for what it cannot see."""

_INHIBITION_DEPTH, _STOPGAP, _GOOD_LOOK = 0.9, 0.75, 0.5
_WORTHY_RIVAL, _PATIENCE = 0.35, 3.0
_REST, _REST_AMONG_PEOPLE = 90.0, 15.0
"""The longest that the gaze stays before it goes to something that it knows well."""

_SPEAKS, _SPEAKS_UP, _PAUSE = 0.4, 0.08, 1.5
_MUCH_FURTHER = 3.0
_AGES = 1e9


class Pace(NamedTuple):
    """The settings `gaze.min_dwell`, `gaze.max_dwell` and `gaze.hysteresis`."""

    least: float
    most: float
    hysteresis: float


class _Scene(NamedTuple):
    """What is around.

    Attributes:
        nearest: The radius of the nearest person who is known to be alive, or 0.
        speaker: The row of whoever has the floor, or -1.
        people: How many are known, in view or not.
        on_someone: Whether the target is a person.
        swinging: Whether the camera turns too fast to look at what it passes.
    """

    nearest: float
    speaker: int
    people: int
    on_someone: bool
    first: bool
    swinging: bool


@compiled
def _survey(tracks: Table, interval: float, first: bool, swinging: bool) -> _Scene:
    """The floor passes to whoever clearly speaks most, and is kept through a pause."""
    nearest, speaker, loudest, known, on_someone = 0.0, -1, 0.0, 0, False
    for row in range(len(tracks)):
        track = tracks[row]
        track.floor = max(track.floor - interval, 0.0)
        on_someone = on_someone or (track.dwell > 0 and is_someone(track))
        known += is_someone(track)
        if not (track.id and track.life and track.weight and _is_at_hand(track)):
            continue
        nearest = max(nearest, track.radius)
        voice = track.speaking + _SPEAKS_UP * (track.floor > 0)
        heard = track.floor > 0 or track.speaking > _SPEAKS
        if heard and voice > loudest and appeal(track) > _NOTICED:
            speaker, loudest = row, voice
    for row in range(len(tracks)):
        if row != speaker:
            tracks[row].floor = 0.0
        elif tracks[row].speaking > _SPEAKS:
            tracks[row].floor = _PAUSE
    return _Scene(nearest, speaker, known, on_someone, first, swinging)


@compiled
def _is_at_hand(track: Table) -> bool:
    return bool(
        track.in_view and track.unseen < (_PERSON_HIDDEN if track.kind == PERSON else _HIDDEN)
    )


@compiled
def _counts(track: Table, scene: _Scene) -> bool:
    """Beside a living person, a picture does not, and someone far behind must show life first."""
    if track.kind != PERSON or track.life or not scene.nearest:
        return True
    return not is_picture(track) and _MUCH_FURTHER * track.radius > scene.nearest


@compiled
def _priority(track: Table) -> float:
    return float(appeal(track) * (1 - _INHIBITION_DEPTH * track.inhibition))


@compiled
def _best(
    tracks: Table, scene: _Scene, least_appeal: float, least_news: float, dwell: float
) -> int:
    """The row of the foremost track in sight that is not the target, or -1.

    The more familiar a track is, the longer the present `dwell` must be, and the longer the track
    must have lasted. While someone speaks, only people count.
    """
    best, highest = -1, 0.0
    for row in range(len(tracks)):
        track = tracks[row]
        if not track.id or track.dwell or track.sighting < 0 or appeal(track) < least_appeal:
            continue
        someone, news = is_someone(track), track.news if track.alarm > 0 else 0
        wait = min(
            _REST * track.habituation**3,
            _REST_AMONG_PEOPLE * scene.on_someone if someone else _REST,
        )
        if scene.speaker >= 0:
            wait = 0.0 if someone or track.weight > 1 else 2 * _AGES
        waited = dwell if dwell == _AGES else min(dwell, track.seen)
        if news < least_news or waited < wait or not _counts(track, scene):
            continue
        rank = track.salience * track.weight if scene.first else 10 * news + _priority(track)
        if rank > highest and (scene.first or track.seen >= CONFIRMED):
            best, highest = row, rank
    return best


@compiled
def _challenger(tracks: Table, current: int, scene: _Scene, pace: Pace) -> tuple[int, int]:
    """The row of the track that should have the gaze, or -1; and why."""
    target = tracks[current]
    dwell, settled = target.dwell, target.dwell >= pace.least
    if dwell < min(_GLANCE, pace.least) and target.weight:
        newcomer = _best(tracks, scene, _NOTICED, float(NEWCOMER), _AGES)
        return current if newcomer < 0 or scene.people > 1 else newcomer, NEWCOMER
    lost = settled and not (target.sighting >= 0 or _is_at_hand(target))
    if lost or not _counts(target, scene) or target.weight * target.salience < _STILL_NOTICED / 4:
        return _fresh_choice(tracks, scene)
    # A fidgeting listener does not interrupt a speaker.
    outranked = max((target.news > 0) * NEWCOMER * (not settled), MOVEMENT * (scene.speaker >= 0))
    urgent = _best(tracks, scene, _NOTICED, outranked + 1.0, _AGES)
    if urgent >= 0:
        return urgent, tracks[urgent].news
    if scene.speaker < 0:
        return _next_in_turn(tracks, current, scene, pace)
    if scene.speaker != current:
        ready = settled and tracks[scene.speaker].sighting >= 0
        return scene.speaker if ready else current, _SPEAKER
    listener = _best(tracks, scene, _NOTICED, 0.0, _AGES)
    due = settled and dwell >= _PATIENCE * pace.most and listener >= 0
    return listener if due else current, _LISTENER


@compiled
def _next_in_turn(tracks: Table, current: int, scene: _Scene, pace: Pace) -> tuple[int, int]:
    target = tracks[current]
    dwell, settled = target.dwell, target.dwell >= pace.least
    # What was taken while inhibited, for want of better, has no claim to its least dwell.
    if not (settled or target.inhibition > _STOPGAP):
        return current, _SALIENT
    if appeal(target) < _STILL_NOTICED and _best(tracks, scene, _NOTICED, 0.0, _AGES) < 0:
        return -1, _NOTHING
    rival = _best(tracks, scene, _NOTICED, 0.0, dwell)
    if rival >= 0 and _priority(tracks[rival]) > (1 + pace.hysteresis) * _priority(target):
        return rival, _SALIENT
    if not settled or dwell < pace.most:
        return current, _SALIENT
    if dwell < _PATIENCE * pace.most or length(target.velocity) > PURSUED:
        worthy = max(_WORTHY_RIVAL * appeal(target), _NOTICED)
        rival = _best(tracks, scene, worthy, 0.0, dwell)
    return current if rival < 0 else rival, _NEXT


@compiled
def _fresh_choice(tracks: Table, scene: _Scene) -> tuple[int, int]:
    best = _best(tracks, scene, _NOTICED, 0.0, _AGES)
    if best >= 0 and tracks[best].alarm > 0:
        return best, tracks[best].news
    if scene.speaker >= 0 and tracks[scene.speaker].sighting >= 0:
        return scene.speaker, _SPEAKER
    if scene.swinging and best >= 0 and tracks[best].kind == THING:
        return -1, _NOTHING
    return best, _SALIENT if best >= 0 else _NOTHING


@compiled
def look_at(tracks: Table, row: int, interval: float) -> None:
    """Keeps or moves the gaze. What it leaves is inhibited, though less after a glimpse."""
    for other in range(len(tracks)):
        left = tracks[other]
        if other == row or not left.dwell:
            continue
        depth = min(max(left.dwell - left.unseen, 0.0) / _GOOD_LOOK, 1.0)
        for track in tracks:
            if track.id and track.kind != PERSON:
                track.inhibition = max(track.inhibition, depth * overlap(left, track))
        left.dwell, left.inhibition = 0.0, max(left.inhibition, depth)
    if row >= 0 and tracks[row].dwell:
        tracks[row].dwell += interval
    elif row >= 0:
        target = tracks[row]
        target.news = target.news if target.alarm > 0 else 0
        target.dwell, target.alarm = 1e-6, 0.0


@compiled
def is_a_swing(move: Points, view: Points, interval: float) -> bool:
    """Whether the middle of the view would be out of it before a look was over.

    The arguments are those of `tracks.carry`.
    """
    turn = math.acos(min(max((move[0, 0] + move[1, 1] + move[2, 2] - 1) / 2, -1.0), 1.0))
    return bool(turn / interval * _LOOK > max(view[1] - view[0], view[3] - view[2]) / 2)


@compiled
def choose(
    tracks: Table, interval: float, pace: Pace, first: bool, swinging: bool
) -> tuple[int, int]:
    """The row that free viewing would look at, or -1; and an index into `REASONS`."""
    scene = _survey(tracks, interval, first, swinging)
    for row in range(len(tracks)):
        if tracks[row].dwell:
            tracks[row].dwell += interval
            choice = _challenger(tracks, row, scene, pace)
            tracks[row].dwell -= interval
            return choice
    return _fresh_choice(tracks, scene)
