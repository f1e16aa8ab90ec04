"""The parameters that nodes have beyond the pipeline's."""

from importlib.util import find_spec
from typing import Literal

from pydantic import Field, field_validator, model_validator

from saliency_ros.config import Config, PathwayName
from saliency_ros.head.settings import HeadSettings
from saliency_ros.settings import Settings, number, option


class NodeSettings(Settings):
    """Every node's."""

    autostart: bool = option(
        True, "Configure and activate at once; false waits for a lifecycle manager."
    )


class SaliencySettings(Config, NodeSettings):
    """`saliency_node`'s."""

    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove"] = option(
        "raw",
        "Listen to `image`, or to `image/compressed` and so on. `ffmpeg` needs the ROS "
        "package `ffmpeg_image_transport_msgs`, and `foxglove` needs `foxglove_msgs`.",
    )

    @field_validator("image_transport")
    @classmethod
    def _installed(cls, transport: str) -> str:
        package = {"ffmpeg": "ffmpeg_image_transport_msgs", "foxglove": "foxglove_msgs"}
        if transport in package and not find_spec(package[transport]):
            raise ValueError(f"needs the ROS package {package[transport]}; install it, or use raw")
        return transport


class Saliency360Settings(SaliencySettings):
    """`saliency360_node`'s."""

    projection: Literal["pinhole", "equirectangular", "dual_fisheye"] = option(
        "equirectangular", "The kind of camera."
    )


class PathwaySettings(SaliencySettings):
    """`pathway_node`'s."""

    pathway: PathwayName = option("static", "The one pathway that this node runs.")


class FusionSettings(SaliencySettings):
    """`fusion_node`'s."""

    patience: float = number(
        0.3,
        (0.01, 600),
        "Seconds for which a pathway may hold up the others before it is left out.",
    )


class HeadNodeSettings(HeadSettings, NodeSettings):
    """`head_node`'s."""

    position_joints: tuple[str, ...] = option(
        (), "A position controller's joints, in its order; if empty, the pan and then the tilt."
    )

    @model_validator(mode="after")
    def _can_be_sent(self) -> "HeadNodeSettings":
        if self.output in ("trajectory_action", "point_head") and not find_spec("control_msgs"):
            raise ValueError(f"output {self.output} needs the ROS package control_msgs")
        left_out = [each.joint for each in self.joints if each.joint not in self.position_joints]
        if self.position_joints and left_out:
            raise ValueError(f"position_joints lacks {' and '.join(left_out)}")
        return self


class SourceSettings(NodeSettings):
    """`source_node`'s."""

    source: str = Field(
        default="demo",
        coerce_numbers_to_str=True,
        description="A video, an image, a folder, a webcam's index, `demo` or `demo360`.",
    )
    rate: float = number(0.0, (0, 1000), "Frames a second; 0 for the source's own.")
    loop: bool = option(True, "Start again at the end; false exits there.")
    frame_id: str = option("camera_optical_frame", "The images' frame.")
    parent_frame: str = option("", "If set, TF is told that the camera looks along this frame's x.")
