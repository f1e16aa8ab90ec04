"""A command to look at a point, from its arrival to its end."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.errors import InputError
from saliency_ros.head.frames import Frames
from saliency_ros.head.joints import JointStates
from saliency_ros.head.kinematics import aim, apart, checked, in_camera, within_limits
from saliency_ros.head.planner import ARRIVED
from saliency_ros.head.pursuit import Aim

_SPARE_SECONDS, _LONGEST_GUESS, _FASTEST = 3.0, 0.3, 6.0

Outcome = Literal["", "arrived", "refused", "cancelled", "pre-empted", "failed"]


@dataclass(eq=False)
class Look:
    """What was asked, in the terms of `PointHead`, and how it went.

    Attributes:
        frame: Empty for the head camera's.
        stamp: For a frame on the head, when the point was there; 0 for now.
        outcome: Empty until it is decided. A look that has arrived is still held for a while.
        reason: Why it was refused or failed.
        error: The radians between the camera's axis and the point.
    """

    point: tuple[float, float, float]
    frame: str = ""
    stamp: float = 0.0
    min_duration: float = 0.0
    max_velocity: float = 0.0
    pointing_frame: str = ""
    pointing_axis: tuple[float, float, float] = (0.0, 0.0, 0.0)
    outcome: Outcome = field(default="", init=False)
    reason: str = field(default="", init=False)
    error: float = field(default=math.nan, init=False)

    def check(self) -> None:
        """Raises `InputError` if no frame could make sense of it."""
        checked(self.point)
        checked(self.pointing_axis)
        for name in ("min_duration", "max_velocity"):
            if not 0 <= getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name):g}")

    def end(self, outcome: Outcome, reason: str = "") -> None:
        """The first outcome stands."""
        if not self.outcome:
            self.outcome, self.reason = outcome, reason


class Looking:
    """Carries out a look.

    Raises:
        InputError: Here and in `aim`, if the point cannot be placed.

    Attributes:
        speed: The most radians a second.
        until: When it is over.
    """

    def __init__(self, look: Look, frames: Frames, joints: JointStates, now: float) -> None:
        self.look, self._frames, self._joints = look, frames, joints
        self._frame, self._point = look.frame.lstrip("/"), np.array(look.point, float)
        head, here = joints.head, joints.measured(now).angles
        pointer = look.pointing_frame.lstrip("/"), np.array(look.pointing_axis, float)
        frames.check_pointer(*pointer, head.camera.frame_axes)
        self._fixed = None
        if frames.rides_on_the_head(self._frame):
            self._fixed = frames.place(joints, self._frame, self._point, look.stamp)
        way = np.abs(within_limits(head, self.aim(here, now).angles) - here)
        self.speed = max(look.max_velocity or math.inf, 1e-3)
        if look.min_duration:
            self.speed = min(self.speed, max(way.max(), ARRIVED) / look.min_duration)
        travel = (way / [min(joint.speed, self.speed) for joint in head.joints]).max()
        self._earliest, self._holding = now + look.min_duration, False
        self.until = now + max(2 * travel, look.min_duration) + _SPARE_SECONDS

    def aim(self, bound_for: Points, now: float) -> Aim:
        """Where the point is now."""
        joints, head = self._joints, self._joints.head
        if self._fixed is None:
            places = self._frames.track(joints, self._frame, self._point)
        else:
            places = [(joints.stamp, self._fixed)]
        (first, earlier), (last, place) = places[0], places[-1]
        x, y, z = in_camera(head, joints.measured(now).angles, place)
        self.look.error = math.atan2(math.hypot(x, y), z)
        angles = aim(head, place, bound_for)
        if len(places) == 1:
            return Aim(angles)
        velocity = (angles - aim(head, earlier, angles)) / (last - first)
        # A correction of the map is a jump, and rounding is no motion.
        velocity *= (np.abs(velocity) < _FASTEST) & (np.abs(velocity) > 0.01)
        ahead = min(joints.clock(now) - last, _LONGEST_GUESS)
        return Aim(angles + velocity * ahead, velocity * (ahead < _LONGEST_GUESS))

    def note(self, wanted: Points, here: Points, at_rest: bool, now: float) -> None:
        """Starts the hold once the head is as near as it will get."""
        head = self._joints.head
        nearest = within_limits(head, wanted)
        near = max(head.slack, ARRIVED) if at_rest else ARRIVED
        if not self._holding and now >= self._earliest and apart(nearest, here) <= near:
            self._holding, self.until = True, now + head.look_time
            if apart(nearest, wanted) > ARRIVED:
                beyond = math.degrees(apart(nearest, wanted))
                self.look.end("failed", f"the point is {beyond:.0f}° beyond the head's limits")
            self.look.end("arrived")
