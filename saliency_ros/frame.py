"""A picture with its stamp, and everything as it was when it came."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.config import Config
from saliency_ros.pacing.glance import Glance
from saliency_ros.pacing.timetable import EVERYTHING, Duty


class Frame(NamedTuple):
    """What the pipeline knows of one frame before the pathways run.

    Attributes:
        image: As it was given. A large JPEG's is smaller than the camera's `shape`.
        interval: Seconds since the last frame; None if the stream starts here.
        pose: 4×4, from the optical frame to a fixed one.
        depth: In metres, aligned with the image.
        bias: A weight for each place, laid out like a result's maps.
        glance: What has happened since the last frame; None if no pathway is paced.
        duties: Of the pathways that are paced, by name.
    """

    image: NDArray[np.uint8]
    stamp_ns: int
    interval: float | None
    camera: Camera
    config: Config
    pose: Points | None = None
    depth: NDArray[np.float32] | None = None
    bias: NDArray[np.float32] | None = None
    glance: Glance | None = None
    duties: Mapping[str, Duty] = {}

    def duty(self, pathway: str) -> Duty:
        """What a pathway has to do for this frame."""
        return self.duties.get(pathway, EVERYTHING)
