"""Builds the output messages, through whichever factory makes the message objects."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from saliency_ros.cameras.axes import in_axes
from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.flat import FlatCamera
from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.reduced import Decoded, pixels_of, whole
from saliency_ros.config import PATHWAYS, Config
from saliency_ros.media.writers.cutouts import cut_out
from saliency_ros.media.writers.overlay import Picture, as_grey_levels, draw_overlay
from saliency_ros.messages.camera_info import scaled_camera_info
from saliency_ros.messages.image_message import image_message
from saliency_ros.messages.markers import cue_of, marker_array
from saliency_ros.result import Result, Thing

Make = Callable[..., Any]
"""`make("std_msgs/Header", frame_id=...)` gives a message; fields left out take their defaults."""

Topics = dict[str, tuple[str, Callable[["Outputs"], Any]]]
"""Each topic's type, and what builds its message for a frame: one, a list or None."""

EVENTS_TOPIC = "saliency/events"
_VIEW_ZOOM_OUT, _LEAST_VIEW = 1.5, 96
_IMAGE, _POSES = "sensor_msgs/Image", "geometry_msgs/PoseArray"
_DETECTIONS = "vision_msgs/Detection2DArray"


@dataclass(frozen=True)
class Outputs:
    """One frame's messages, each built only when asked for.

    Attributes:
        calibration: The one that gave the rays, or None.
        info: The camera's message, if its R and P can rectify the frame.
        since_ns: The stamp of the frame at which ids last started from 1.
    """

    make: Make
    header: Any
    decoded: Decoded
    result: Result
    config: Config
    calibration: Calibration | None = None
    info: Any = None
    since_ns: int = 0

    @property
    def picture(self) -> Picture:
        """The frame at its own size."""
        return whole(self.decoded)

    @cached_property
    def camera(self) -> Camera:
        """The one that gave the rays."""
        return self.result.panorama or FlatCamera(self.config, self.decoded.shape, self.calibration)

    @property
    def has_picture(self) -> bool:
        """False for the black stand-in of a fusion that has not heard the camera."""
        return any(pixels_of(self.decoded).strides)

    def messages(self, build: Callable[["Outputs"], Any]) -> list[Any]:
        """What one of `Topics` has for this frame."""
        built = build(self)
        return built if isinstance(built, list) else [] if built is None else [built]

    def events(self) -> list[dict[str, Any]]:
        """Each event as a JSON object."""
        return [{"stamp_ns": self.result.stamp_ns} | vars(each) for each in self.result.events]

    def image(self, picture: Picture) -> Any:
        """An `Image`."""
        return image_message(self.make, self.header, picture)

    def gaze_target(self) -> Any:
        """A `PointStamped`, or None when there is nothing to look at."""
        if self.result.gaze is None:
            return None
        point = self.point(self.result.gaze)
        return self.make("geometry_msgs/PointStamped", header=self.header, point=point)

    def sees_the_target(self) -> bool:
        """Whether there is one in view. The point of one that is not lies on the image's edge."""
        if (gaze := self.result.gaze) is None:
            return False
        ray = self.camera.lens.rays(np.clip([gaze.point], 0, self.decoded.shape[1::-1]))[0]
        return bool(ray @ gaze.direction > math.cos(math.radians(3)))

    def gaze_view(self) -> Any:
        """An upright `Image` of the gaze target, or None if that is not in view."""
        panorama, gaze = self.result.panorama, self.result.gaze
        if not (gaze and self.has_picture and self.sees_the_target()):
            return None
        if panorama:
            return self.image(panorama.view(self.picture, gaze.direction))
        return self.image(cut_out(self.picture, self.camera, gaze.box, _VIEW_ZOOM_OUT, _LEAST_VIEW))

    def poses(self, things: Sequence[Thing]) -> Any:
        """A `PoseArray`."""
        return self.make(_POSES, header=self.header, poses=[self._pose(each) for each in things])

    def detections(self, things: Sequence[Thing]) -> Any:
        """A `Detection2DArray`."""
        detections = [self._detection(each) for each in things]
        return self.make(_DETECTIONS, header=self.header, detections=detections)

    def camera_info(self) -> Any:
        """The maps' `CameraInfo`, or None on a panorama, which that message cannot describe."""
        if self.result.panorama:
            return None
        degrees, shape = self.config.camera.field_of_view, self.result.saliency.shape
        lens = self.calibration or Calibration.from_field_of_view(self.decoded.shape, degrees)
        return scaled_camera_info(self.make, self.header, self.info, lens, shape)

    def markers(self) -> Any:
        """A `MarkerArray`."""
        return marker_array(self.make, self.header, self.result, self.point)

    def point(self, thing: Thing) -> Any:
        """A `Point`: where a thing is, in metres in the header's frame."""
        metres = thing.distance or self.config.gaze.distance
        x, y, z = (metres * each for each in in_axes(thing.direction, self.config.frame_axes))
        return self.make("geometry_msgs/Point", x=x, y=y, z=z)

    def _pose(self, thing: Thing) -> Any:
        # The shortest turn from the x axis to the ray, so that RViz's arrows point along it.
        x, y, z = in_axes(thing.direction, self.config.frame_axes)
        norm = math.sqrt(2 + 2 * x)
        turn = (
            {"w": norm / 2, "y": -z / norm, "z": y / norm} if norm > 1e-6 else {"w": 0.0, "z": 1.0}
        )
        orientation = self.make("geometry_msgs/Quaternion", **turn)
        return self.make("geometry_msgs/Pose", position=self.point(thing), orientation=orientation)

    def _detection(self, thing: Thing) -> Any:
        make = self.make
        left, top, width, height = map(float, thing.box)
        centre = make("vision_msgs/Point2D", x=left + width / 2, y=top + height / 2)
        cue = cue_of(thing)
        hypothesis = make(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=make("vision_msgs/ObjectHypothesis", class_id=cue, score=thing.score),
            pose=make("geometry_msgs/PoseWithCovariance", pose=self._pose(thing)),
        )
        box = make(
            "vision_msgs/BoundingBox2D",
            center=make("vision_msgs/Pose2D", position=centre),
            size_x=width,
            size_y=height,
        )
        return make(
            "vision_msgs/Detection2D",
            header=self.header,
            id=str(thing.id),
            results=[hypothesis],
            bbox=box,
        )


def _pathway(name: str) -> Callable[[Outputs], Any]:
    return lambda out: out.image(as_grey_levels(out.result.maps[name]))


TOPICS: Topics = {
    # In the order of publishing: what steers a robot goes before what is slow to draw.
    "saliency/gaze_target": ("geometry_msgs/PointStamped", Outputs.gaze_target),
    EVENTS_TOPIC: (
        "std_msgs/String",
        lambda out: [out.make("std_msgs/String", data=json.dumps(each)) for each in out.events()],
    ),
    "saliency/gaze": (
        _DETECTIONS,
        lambda out: out.detections([out.result.gaze] if out.result.gaze else []),
    ),
    "saliency/regions": (_DETECTIONS, lambda out: out.detections(out.result.regions)),
    "saliency/faces": (_DETECTIONS, lambda out: out.detections(out.result.faces)),
    "saliency/people": (_DETECTIONS, lambda out: out.detections(out.result.people)),
    "saliency/region_poses": (_POSES, lambda out: out.poses(out.result.regions)),
    "saliency/face_poses": (_POSES, lambda out: out.poses(out.result.faces)),
    "saliency/person_poses": (_POSES, lambda out: out.poses(out.result.people)),
    "saliency/markers": ("visualization_msgs/MarkerArray", Outputs.markers),
    "saliency/camera_info": ("sensor_msgs/CameraInfo", Outputs.camera_info),
    "saliency/map": (_IMAGE, lambda out: out.image(as_grey_levels(out.result.saliency))),
    **{f"saliency/{name}": (_IMAGE, _pathway(name)) for name in PATHWAYS},
    "saliency/gaze_view": (_IMAGE, Outputs.gaze_view),
    "saliency/overlay": (_IMAGE, lambda out: out.image(draw_overlay(out.picture, out.result))),
}
