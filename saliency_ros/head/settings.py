"""What describes a pan-tilt head."""

from typing import Literal

from pydantic import Field, model_validator

from saliency_ros.settings import Settings


class JointSettings(Settings):
    """One joint, in its own radians, as in the URDF."""

    joint: str = Field(default="", min_length=1, description="Its name in `joint_states`.")
    sign: int = Field(
        default=1,
        ge=-1,
        le=1,
        description="1 if a rising angle pans left or tilts down, as in REP 103; otherwise -1.",
    )
    zero: float = Field(
        default=0.0, ge=-7, le=7, description="The angle at which it faces level and ahead."
    )
    min: float = Field(default=-1.57, ge=-7, le=7, description="Its least angle, in radians.")
    max: float = Field(default=1.57, ge=-7, le=7, description="Its greatest angle.")
    home: float = Field(default=0.0, ge=-7, le=7, description="Its angle at rest.")
    speed: float = Field(default=1.5, ge=0.01, le=50, description="Its top radians a second.")
    acceleration: float = Field(
        default=20.0, ge=0.1, le=1000, description="Its top radians a second squared, from rest."
    )

    @model_validator(mode="after")
    def _consistent(self) -> "JointSettings":
        if not self.sign:
            raise ValueError(f"the sign of {self.joint} should be 1 or -1, not 0")
        if self.min > self.max:
            raise ValueError(f"the min of {self.joint} is above its max: {self.min} > {self.max}")
        return self


class CameraMount(Settings):
    """How a camera that gives targets is set on the robot."""

    frame_axes: Literal["optical", "body"] = Field(
        default="optical", description="The axes of its targets, as in its saliency node."
    )
    yaw: float = Field(default=0.0, ge=-360, le=360, description="Degrees that it faces right.")
    pitch: float = Field(default=0.0, ge=-360, le=360, description="Degrees that it faces up.")
    roll: float = Field(
        default=0.0, ge=-360, le=360, description="Degrees clockwise; 180 is upside down."
    )


class CueSettings(CameraMount):
    """The fixed 360° camera, seen from where the head's two axes meet when they are at zero."""

    forward: float = Field(default=0.0, ge=-10, le=10, description="Metres before the head.")
    left: float = Field(default=0.0, ge=-10, le=10, description="Metres to its left.")
    up: float = Field(default=0.0, ge=-10, le=10, description="Metres above it.")
    beyond: float = Field(
        default=20.0,
        ge=1,
        le=180,
        description="Degrees off the head camera's axis from which a cue is out of its sight.",
    )
    rest: float = Field(
        default=2.0, ge=0, le=600, description="Seconds that the head's camera has between cues."
    )


class HeadSettings(Settings):
    """A pan joint that carries a tilt joint that carries the camera."""

    pan: JointSettings = JointSettings(joint="head_pan_joint")
    tilt: JointSettings = JointSettings(joint="head_tilt_joint", min=-0.78, max=0.78)
    idle_time: float = Field(
        default=3.0,
        ge=0,
        le=3600,
        description="Seconds without a target before going home; 0 stays.",
    )
    joint_timeout: float = Field(
        default=0.3, ge=0.02, le=60, description="Seconds after which joint states are stale."
    )
    camera: CameraMount = CameraMount()
    cue: CueSettings = CueSettings()
