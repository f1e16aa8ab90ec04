"""What describes the footage that a simulated head looks into."""

from typing import Literal

from pydantic import Field

from saliency_ros.config import CameraSettings, FisheyeSettings, PanoramaSettings
from saliency_ros.settings import Settings, option


class FootageSettings(Settings):
    """The groups are the pipeline's own, and here describe the camera that took the footage."""

    source: str = Field(
        default="",
        coerce_numbers_to_str=True,
        description="A video, an image, a folder, a bag, a webcam's index, `demo` or `demo360` "
        "for the head to look into; empty for the simulator's own room.",
    )
    topic: str = option("", "The camera's topic, in a bag that has several.")
    projection: Literal["auto", "pinhole", "equirectangular", "dual_fisheye"] = option(
        "auto", "The source's kind of camera; `auto` goes by its tags, and else by its look."
    )
    camera: CameraSettings = CameraSettings()
    panorama: PanoramaSettings = PanoramaSettings()
    fisheye: FisheyeSettings = FisheyeSettings()


LAYOUT = (
    *("projection", "camera.field_of_view", "camera.rotation", "camera.rectified"),
    *("panorama.coverage.", "panorama.stereo", "panorama.mount.", "fisheye."),
)
"""How the names of those settings begin that say which ray a pixel shows."""
