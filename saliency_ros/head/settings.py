"""What describes a pan-tilt head."""

from typing import Literal

from pydantic import Field, model_validator

from saliency_ros.settings import Settings, number, option


class JointSettings(Settings):
    """One joint, in its own radians, as in the URDF."""

    joint: str = Field(default="", min_length=1, description="Its name in `joint_states`.")
    sign: int = number(
        1, (-1, 1), "1 if a rising angle pans left or tilts down, as in REP 103; otherwise -1."
    )
    zero: float = number(0.0, (-7, 7), "The angle at which it faces level and ahead.")
    min: float = number(-1.57, (-7, 7), "Its least angle, in radians.")
    max: float = number(1.57, (-7, 7), "Its greatest angle.")
    home: float = number(0.0, (-7, 7), "Its angle at rest.")
    speed: float = number(1.5, (0.01, 50), "Its top radians a second.")
    acceleration: float = number(20.0, (0.1, 1000), "Its top radians a second squared.")

    @model_validator(mode="after")
    def _consistent(self) -> "JointSettings":
        if not self.sign:
            raise ValueError(f"the sign of {self.joint} should be 1 or -1, not 0")
        if self.min > self.max:
            raise ValueError(f"the min of {self.joint} is above its max: {self.min} > {self.max}")
        return self


class CameraMount(Settings):
    """How a camera that gives targets is set on the robot."""

    frame_axes: Literal["optical", "body"] = option(
        "optical", "The axes of its targets, as in its saliency node."
    )
    yaw: float = number(0.0, (-360, 360), "Degrees that it faces right.")
    pitch: float = number(0.0, (-360, 360), "Degrees that it faces up.")
    roll: float = number(0.0, (-360, 360), "Degrees clockwise; 180 is upside down.")
    forward: float = number(0.0, (-10, 10), "Metres before the point where the joints' axes meet.")
    left: float = number(0.0, (-10, 10), "Metres to the left of it.")
    up: float = number(0.0, (-10, 10), "Metres above it.")


class CameraSettings(CameraMount):
    """The head's own camera, on the tilt link."""

    frame: str = option("", "Its frame; if empty, the one that its first target carries.")


class CueSettings(CameraMount):
    """The fixed 360° camera, seen from where the head's two axes meet when they are at zero."""

    beyond: float = number(
        20.0, (1, 180), "Degrees off the head camera's axis from which a cue is out of its sight."
    )
    rest: float = number(2.0, (0, 600), "Seconds that the head's camera has between cues.")


class DriveSettings(Settings):
    """What the head does while the robot drives."""

    speed: float = number(0.08, (0.001, 100), "Metres a second from which the robot is driving.")
    glances: float = number(
        0.25, (0, 1), "The share of the drive that may go to looking at people."
    )


class HeadSettings(Settings):
    """A pan joint that carries a tilt joint that carries the camera."""

    pan: JointSettings = JointSettings(joint="head_pan_joint")
    tilt: JointSettings = JointSettings(joint="head_tilt_joint", min=-0.78, max=0.78)
    neck: float = number(0.0, (-10, 10), "Metres by which the tilt axis lies before the pan axis.")
    output: Literal["trajectory", "trajectory_action", "position", "point_head"] = option(
        "trajectory", "The kind of controller that moves the head."
    )
    goal_only: bool = option(
        False, "Send only each move's end, for a driver that ignores a trajectory's times."
    )
    interval: float = number(0.0, (0, 10), "The least seconds between two moves.")
    slack: float = number(
        0.05, (0.01, 7), "Radians from its command at which a joint counts as held or pushed."
    )
    lag: float = number(0.15, (0.02, 10), "The most seconds by which a free joint trails.")
    idle_time: float = number(
        3.0, (0, 3600), "Seconds without a target before going home; 0 stays."
    )
    look_time: float = number(2.0, (0, 3600), "Seconds that a commanded look lasts after arriving.")
    joint_timeout: float = number(0.3, (0.02, 60), "Seconds after which joint states are stale.")
    joint_units: Literal["radians", "degrees"] = option(
        "radians", "Of `joint_states`. Commands and settings are in radians either way."
    )
    camera: CameraSettings = CameraSettings()
    cue: CueSettings = CueSettings()
    drive: DriveSettings = DriveSettings()

    @model_validator(mode="after")
    def _two_joints(self) -> "HeadSettings":
        if self.pan.joint == self.tilt.joint:
            raise ValueError(f"pan.joint and tilt.joint are both {self.pan.joint}")
        return self

    @property
    def joints(self) -> tuple[JointSettings, JointSettings]:
        """Pan, then tilt."""
        return self.pan, self.tilt
