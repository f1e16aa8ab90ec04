"""Decides where the head goes. Every target is fixed in the base frame before it is followed."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError, SaliencyError
from saliency_ros.head.driving import Driving
from saliency_ros.head.frames import BASE_FRAMES, WORLD_FRAMES, Frames, is_named
from saliency_ros.head.joints import JointStates
from saliency_ros.head.kinematics import aim, apart, checked, mounted, within_limits
from saliency_ros.head.look import Look, Looking, Outcome
from saliency_ros.head.moves import Move
from saliency_ros.head.planner import Planner
from saliency_ros.head.pursuit import Aim, Pursuit
from saliency_ros.head.settings import HeadSettings
from saliency_ros.head.stamp_error import StampError
from saliency_ros.result import Event

if TYPE_CHECKING:
    from saliency_ros.head.description import Description

_STEP_BACK, _LOOKING_FOR_THE_CUE, _STIMULUS_SECONDS, _SAME_REFUSAL = 0.5, 0.7, 3.0, 1.0
_SAME_THING = math.radians(10)
_PEOPLE = "face", "person"
_LONGEST_SWING = 4.0
_A_LOOK = 1.5
"""Seconds to turn to someone and take them in."""


class HeadController:
    """Feed it what arrives and call `step` often. `now` is always the receiver's clock.

    Args:
        given: The settings that beat the URDF; by default, those that differ from their defaults.

    Attributes:
        settings: Those in use, with what the URDF has added.
        state: What it is doing, in words.
        gaze: The event that says what the target is.
        description_fault: Why the URDF is not used, if it is not.
        patience: Seconds for which a look waits for TF and the joints before it is refused.
    """

    def __init__(self, settings: HeadSettings, given: Collection[str] | None = None) -> None:
        if given is None:
            defaults = type(settings)().values()
            given = [name for name, value in settings.values().items() if value != defaults[name]]
        self._own, self._given, self.settings = settings, set(given), settings
        self.enabled, self.state, self.description_fault, self.patience = True, "starting", "", 1.5
        self.frames, self.gaze = Frames(), Event(kind="gaze")
        self.frames.camera = self._targets_frame = settings.camera.frame.lstrip("/")
        self.stamp_error = StampError()
        self._description: Description | None = None
        self._events: list[Event] = []
        self._waiting: tuple[Look, float] | None = None
        self._looking: Looking | None = None
        self._start_afresh(-math.inf)

    def _start_afresh(self, now: float) -> None:
        self._end_look("failed", "the clock went back")
        if self._waiting:
            self._waiting = self._waiting[0], now
        self.joints, self.planner = JointStates(self.settings), Planner(self.settings)
        self._eye, self._cue, self._driving = Pursuit(), Pursuit(), Driving()
        self._gaze_stamp, self._gaze_heard = 0.0, -math.inf
        self._now = self._busy = self._rested = now
        self._refused = "", now
        self._cued_until: float | None = None
        self._cue_waits_since, self._swing_ends = math.inf, now
        self._rest: Points | None = None
        self.frames.tree.rewind(round(max(now, 0) * 1e9))

    def on_description(self, urdf: str) -> None:
        """Takes the robot's URDF."""
        from saliency_ros.head.description import Description  # SciPy is slow to import.

        try:
            self._description = Description(urdf)
        except InputError as error:
            self.description_fault = f"robot_description is not used: {error}"
        else:
            self._describe()

    def on_joints(self, stamp: float, angles: Mapping[str, float], now: float) -> None:
        """Takes any joints' measured angles, by name. A stamp of 0 means now."""
        self._tick(now)
        if self.joints.hear(stamp, angles, now):
            self.planner.forget()
            self._eye, self._rest = Pursuit(), None

    def on_target(self, stamp: float, point: Sequence[float], now: float, frame: str = "") -> None:
        """Takes the gaze target of the head's camera, as that was at `stamp`."""
        self._tick(now)
        frame = frame.lstrip("/")
        if frame and not self._targets_frame and self._may_be_the_camera(frame):
            self.frames.camera = self._targets_frame = frame
            self._describe()
        if not self.has_joints(now) or self.joints.are_in_doubt(now):
            return
        stamp = stamp or self.joints.stamp
        self.joints.check(stamp)
        taken = self.joints.nearest(stamp - self.stamp_error.seconds)
        with self._refusing(now):
            place = self._aim(self.frames.place(self.joints, frame, checked(point), taken), now)
        self.stamp_error.add(stamp, place, self.joints.velocity(taken))
        self._eye.add(taken, place, now)
        if self.gaze.cue in _PEOPLE and stamp >= self._gaze_stamp - 1e-3:
            self._driving.on_person(self.settings, self.gaze.id, taken, place, now)

    def on_cue(self, stamp: float, point: Sequence[float], now: float) -> None:
        """Takes a point in the frame of the fixed camera."""
        self._tick(now)
        if not self.has_joints(now):
            return
        with self._refusing(now):
            place = self._aim(mounted(self.settings.cue, checked(point)), now)
        if self._cued_until is None:
            self._swing_ends = now + _LONGEST_SWING
        elif now < self._swing_ends:  # To turn back half-way would show neither thing.
            bound_for = self._cue.at(self._cue.stamp).angles
            if apart(place, bound_for) > math.radians(self.settings.cue.beyond):
                place = bound_for
        self._cue.add(stamp or self.joints.stamp, place, now)

    def on_event(self, stamp: float, event: Event, now: float) -> None:
        """Takes an event of the head camera's pipeline, which says what its target is and why."""
        self._tick(now)
        if event.kind == "gaze":
            self.gaze, self._gaze_stamp, self._gaze_heard = event, stamp, now
        elif event.kind == "released" and self.gaze.reason == "attend":
            self.gaze = Event(kind="gaze", id=self.gaze.id, cue=self.gaze.cue)

    def on_odometry(self, forward: float, left: float, turn: float, now: float) -> None:
        """Takes the base's velocity in its own frame, in metres and radians a second."""
        self._tick(now)
        self._driving.on_odometry(self.settings, forward, left, turn, now)

    def look_at(self, look: Look, now: float) -> Look:
        """Takes the head for `look`, whose `outcome` says in time how it went."""
        self._tick(now)
        try:
            look.check()
        except InputError as error:
            self._refuse(look, str(error))
        else:
            if self._waiting:
                self._waiting[0].end("pre-empted")
            self._waiting = look, now
            self._begin_look(now)
        return look

    def cancel(self, look: Look) -> None:
        """Ends a look, if it still has the head or waits for it."""
        look.end("cancelled")
        if self._waiting and self._waiting[0] is look:
            self._waiting = None
        if self._looking and self._looking.look is look:
            self._end_look("cancelled")

    @property
    def is_commanded(self) -> bool:
        """Whether a look has the head."""
        return self._looking is not None

    def take_events(self) -> list[Event]:
        """The refusals since the last call."""
        events, self._events = self._events, []
        return events

    def has_joints(self, now: float) -> bool:
        """Whether the joint states are fresh."""
        return not self.joints.missing(now)

    def step(self, now: float) -> Move | None:
        """The move to send, or None if the last one still holds."""
        self._tick(now)
        self._begin_look(now)
        if not (self.enabled and self.has_joints(now)):
            return self._hold_still(now)
        if self.joints.are_in_doubt(now):
            return None
        head, joints = self.settings, self.joints.measured(now)
        if chosen := self._choose(joints.angles, now):
            wanted, self.state = chosen
            self._busy, self._rest = now, wanted.angles
            speed = self._looking.speed if self._looking else math.inf
            return self.planner.steer(wanted, joints, now, speed)
        self.state = "waiting for a target"
        if head.idle_time and now - self._busy >= head.idle_time:
            self.state, self._rest = "at home", np.array([head.pan.home, head.tilt.home])
        if self._rest is None:
            move, self._rest = self.planner.stop(now), self.planner.goal
            return move
        return self.planner.settle(self._rest, joints, now)

    def _choose(self, here: Points, now: float) -> tuple[Aim, str] | None:
        """The order of priority."""
        stamp, reason = self.joints.clock(now), self.gaze.reason
        if commanded := self._follow_look(here, now):
            return commanded, "looking where it was told"
        if self._eye.is_fresh(now):
            if reason == "attend":
                return self._eye.at(stamp), "attending"
            if reason == "stimulus" and now - self._gaze_heard < _STIMULUS_SECONDS:
                return self._eye.at(stamp), "turning to a stimulus"
        if driving := self._driving.aim(self.settings, here, stamp, now):
            return driving
        if self._follows_cue(here, stamp, now):
            return self._cue.at(stamp), "following a cue"
        return (self._eye.at(stamp), "following a target") if self._eye.is_fresh(now) else None

    def _follows_cue(self, here: Points, stamp: float, now: float) -> bool:
        """The cue leads to what the head's camera cannot see, until that camera has it."""
        if not self._cue.is_fresh(now):
            self._cued_until, self._cue_waits_since = None, math.inf
            return False
        head, there, sees = self.settings, self._cue.at(stamp).angles, self._eye.is_fresh(now)
        reachable, sight = within_limits(head, there), math.radians(head.cue.beyond)
        look = min(_A_LOOK, head.cue.rest)
        meeting = sees and self.gaze.cue in _PEOPLE and now - self._gaze_heard < look
        if not meeting:
            self._cue_waits_since = math.inf
        if self._cued_until is None:
            unseen = apart(there, here) > sight > apart(there, reachable)
            if not unseen or (sees and now < self._rested):
                return not sees
            self._cue_waits_since = min(self._cue_waits_since, now)
            # Lively company must not keep the head for ever, so later looks do not count.
            if meeting and self._gaze_heard < self._cue_waits_since + look:
                return False
        self._cue_waits_since = math.inf
        if self._cued_until is None or apart(reachable, here) > _SAME_THING:
            self._cued_until = now + _LOOKING_FOR_THE_CUE
        near = max(sight * meeting, _SAME_THING)
        found = sees and apart(self._eye.at(stamp).angles, there) < near
        if now < self._cued_until and not found:
            return True
        self._cued_until, self._rested = None, now + head.cue.rest
        return not sees

    def _begin_look(self, now: float) -> None:
        """Until a new look can be placed, the one before it goes on."""
        if self._waiting is None:
            return
        look, asked = self._waiting
        try:
            if not self.enabled:
                raise InputError("the head is disabled")
            if not self.has_joints(now):
                raise InputError("there are no joint states")
            looking = Looking(look, self.frames, self.joints, now)
        except InputError as error:
            if not self.enabled or now - asked >= self.patience:
                self._waiting = None
                self._refuse(look, str(error))
        else:
            self._end_look("pre-empted")
            self._waiting, self._looking = None, looking

    def _follow_look(self, here: Points, now: float) -> Aim | None:
        looking, planner = self._looking, self.planner
        if looking is None:
            return None
        if now > looking.until:
            self._end_look("failed", "the head did not get there in time")
            return None
        try:
            wanted = looking.aim(self._bound_for(now), now)
        except InputError as error:
            self._end_look("failed", str(error))
            return None
        at_rest = planner.goal is not None and not planner.is_moving(now)
        at_rest = at_rest and apart(self._bound_for(now), wanted.angles) < _SAME_THING / 10
        looking.note(wanted.angles, here, at_rest, now)
        return wanted

    def _end_look(self, outcome: Outcome, reason: str = "") -> None:
        if self._looking:
            self._looking.look.end(outcome, reason)
            self._looking = self._rest = None

    def _hold_still(self, now: float) -> Move | None:
        self.state = "holding still: no joint states" if self.enabled else "disabled"
        self._end_look("failed", f"the head is {self.state}")
        self._busy, self._rest = now, None
        move = self.planner.stop(now, self.joints.converted())
        if not self.planner.is_moving(now - self.settings.lag):
            self.planner.forget()  # Something else may move the head meanwhile.
        return move

    def _refuse(self, look: Look, reason: str) -> None:
        look.end("refused", reason)
        self._events.append(Event(kind="refused", reason=f"look_at: {reason:.300}"))

    @contextmanager
    def _refusing(self, now: float) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            gist = "".join(filter(str.isalpha, str(error)))  # Targets come with every frame.
            if gist != self._refused[0] or now - self._refused[1] >= _SAME_REFUSAL:
                self._refused = gist, now
                self._events.append(Event(kind="refused", reason=f"target: {error!s:.300}"))
            raise

    def _aim(self, place: Points, now: float) -> Points:
        return aim(self.settings, place, self._bound_for(now))

    def _bound_for(self, now: float) -> Points:
        goal = self.planner.goal
        return self.joints.measured(now).angles if goal is None else goal

    def _may_be_the_camera(self, frame: str) -> bool:
        known = self._description
        rides = (
            known.rides_on(frame, self._own.tilt.joint)
            if known and not self.description_fault
            else None
        )
        return not is_named(frame, WORLD_FRAMES + BASE_FRAMES) if rides is None else rides

    def _describe(self) -> None:
        """Lays the settings that were given over those in the URDF."""
        own = self._own
        if self._description is None:
            return
        try:
            camera = self._targets_frame or self._description.likely_camera(own)
            found: dict[str, Any] = self._description.settings(own, camera)
            found = {name: value for name, value in found.items() if name not in self._given}
            settings = own.from_sources(None, found, own.values())
        except SaliencyError as error:
            self.description_fault = f"robot_description is not used: {error}"
            return
        self.description_fault, self.frames.camera = "", camera
        if settings != self.settings:
            self.settings = self.joints.head = self.planner.head = settings
            self._eye, self._cue, self._rest = Pursuit(), Pursuit(), None
            self._cued_until = None

    def _tick(self, now: float) -> None:
        if now < self._now - _STEP_BACK or self._now == -math.inf:  # As when a simulation restarts.
            self._start_afresh(now)
        self._now = now
