"""What an application tells attention, kept until the next frame and then put in its terms."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from saliency_ros.attention.detections import Detection
from saliency_ros.cameras.axes import OPTICAL_TO_BODY
from saliency_ros.cameras.lens import Points
from saliency_ros.clock import Moment
from saliency_ros.config import Config
from saliency_ros.errors import InputError, SaliencyError
from saliency_ros.messages.detections import read_detections
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.messages.stream.patience import Patience
from saliency_ros.messages.stream.transforms import TransformTree

if TYPE_CHECKING:
    from saliency_ros.pipeline import Pipeline

_MOST_WAITING = 256
_LATEST_NS = 2 * 10**9
"""How far detections may be from the frame, on either side."""
_DISCOVERY_SECONDS = 2.0

_Heard = tuple[str, Any]


class View(NamedTuple):
    """The frame that is about to be processed.

    Attributes:
        frame: The camera's TF frame.
        given: The image's own header.
        pose: From the optical frame to `fixed_frame`, if that is known.
    """

    frame: str
    given: Any
    shape: tuple[int, ...]
    moment: Moment
    pose: Points | None
    config: Config


class Steering:
    """One thread may `hear` while another steers.

    Attributes:
        faults: Why `detections` and `ignore` cannot be used; empty while they can.
    """

    def __init__(self, transforms: TransformTree, patience: Patience) -> None:
        self._transforms, self._patience = transforms, patience
        # Apart, so that a detector cannot crowd out a command while the camera is silent.
        self._commands: deque[_Heard] = deque(maxlen=_MOST_WAITING)
        self._detections: deque[_Heard] = deque(maxlen=_MOST_WAITING)
        self._postponed: deque[_Heard] = deque(maxlen=_MOST_WAITING)
        self._discovered_at = 0.0
        self.faults = {"detections": "", "ignore": ""}

    def hear(self, role: str, message: Any) -> None:
        """Takes a message of `STEERING`, or None for one that could not be read."""
        (self._detections if role == "detections" else self._commands).append((role, message))

    def expect_transforms(self) -> None:
        """Says that TF has only now been subscribed to, so that a frame may yet become known."""
        self._discovered_at = time.monotonic() + _DISCOVERY_SECONDS

    def take(self) -> list[_Heard]:
        """What has come so far. Whatever comes while the frame waits for TF is for the next."""
        queues = self._postponed, self._commands, self._detections
        return [queue.popleft() for queue in queues for _ in range(len(queue))]

    def steer(
        self, pipeline: "Pipeline", heard: list[_Heard], view: View
    ) -> tuple[list[Detection] | None, dict[str, Points]]:
        """Gives the pipeline its commands, and returns the frame's `detections` and `frames`."""
        detections, last_fault = None, ""
        for role, message in heard:
            try:
                if message is None:
                    raise InputError("a message cannot be read")
                if role == "attend":
                    pipeline.attend(int(message.data) or None)
                elif role == "stimulus":
                    self._stimulate(pipeline, message, view)
                elif (found := self._place(message, view)) is not None:
                    detections, self.faults[role] = [*(detections or ()), *found], ""
            except SaliencyError as error:
                if role == "detections":
                    self.faults[role] = last_fault = str(error)
                else:
                    pipeline.refuse(f"{role}: {error}")
        if last_fault:  # Once a frame, since many go stale while a camera stalls.
            pipeline.refuse(f"detections: {last_fault}")
        return detections, dict(self._ignored_frames(pipeline, view))

    def _stimulate(self, pipeline: "Pipeline", message: Any, view: View) -> None:
        frame, point = message.header.frame_id, message.point
        try:
            to_camera = self._as_it_was(frame, nanoseconds(message.header.stamp), view)
        except InputError:
            if time.monotonic() > self._discovered_at:
                raise
            self._postponed.append(("stimulus", message))
        else:
            with np.errstate(all="ignore"):
                x, y, z, _ = (to_camera @ (point.x, point.y, point.z, 1)).tolist()
            pipeline.stimulate((x, y, z))

    def _as_it_was(self, frame: str, stamp_ns: int, view: View) -> Points:
        """From a frame at `stamp_ns` to the camera now. Both may have moved in between."""
        now = np.asarray(np.linalg.inv(self._camera_in(frame, view)), float)
        if stamp_ns:
            with suppress(InputError):  # A stamp that TF does not cover counts as now.
                pose = self._transforms.pose
                world = view.config.fixed_frame or self._transforms.root(frame)
                moved = np.linalg.solve(
                    pose(frame, world, view.moment.camera_ns), pose(frame, world, stamp_ns)
                )
                return np.asarray(now @ moved)
        return now

    def _camera_in(self, frame: str, view: View) -> Points:
        """From the optical frame to another, when the image was taken."""
        pose = self._transforms.pose
        axes = OPTICAL_TO_BODY if view.config.frame_axes == "body" else np.eye(4)
        at_the_image = partial(pose, view.frame, frame, view.moment.camera_ns)
        with suppress(InputError):
            return at_the_image() @ axes
        if view.pose is not None:  # A map is corrected seldom and late, and hardly moves.
            with suppress(InputError):
                return pose(view.config.fixed_frame, frame, 0) @ view.pose
        pose(view.frame, frame, 0)  # A frame that TF does not know is not waited for.
        return self._patience(f"TF to {frame}", at_the_image) @ axes

    def _place(self, message: Any, view: View) -> list[Detection] | None:
        """On the pipeline's clock. None if their image is yet to come."""
        frame, stamp_ns = message.header.frame_id.lstrip("/"), nanoseconds(message.header.stamp)
        own = {each.lstrip("/") for each in (view.frame, view.given.frame_id)} - {""}
        if frame and own and frame not in own:
            raise InputError(
                f"they are in the frame {frame!r:.60}, and the images in {view.frame!r:.60}; run "
                "the detector on this camera's images"
            )
        current = stamp_ns in (0, nanoseconds(view.given.stamp))
        late_ns = 0 if current else view.moment.camera_ns - stamp_ns
        if abs(late_ns) > _LATEST_NS:
            raise InputError(
                f"they are stamped {abs(late_ns) / 1e9:.1f} s from the image; give them their own "
                f"image's stamp, and send them within {_LATEST_NS / 1e9:g} s"
            )
        if late_ns < 0:
            self._postponed.append(("detections", message))
            return None
        return read_detections(message, view.shape, view.moment.steady_ns - late_ns)

    def _ignored_frames(self, pipeline: "Pipeline", view: View) -> Iterator[tuple[str, Points]]:
        fault = ""
        for frame in dict.fromkeys(ball.frame for ball in view.config.balls):
            try:
                yield frame, self._camera_in(frame, view)
            except InputError as error:
                fault = str(error) if time.monotonic() > self._discovered_at else ""
        if fault and not self.faults["ignore"]:
            pipeline.refuse(f"ignore: {fault}")
        self.faults["ignore"] = fault
