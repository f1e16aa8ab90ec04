"""The subscriptions that fill the board. They last only while the page has a viewer."""

import base64
import json
import math
import time
from functools import partial
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from saliency_ros.cameras.resize import fit_long_side
from saliency_ros.config import PATHWAYS
from saliency_ros.errors import InputError
from saliency_ros.messages.image_message import ImageDecoder
from saliency_ros.messages.outputs import EVENTS_TOPIC
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.inputs.silence import explain_silence
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.web.board import Board
from saliency_ros.nodes.web.inquiry import Inquiry
from saliency_ros.nodes.web.sight import Sight

LOOK_AT, _OVERLAY = "head/look_at", "saliency/overlay"
_PICTURES = {
    "overlay": (_OVERLAY, 1280),
    "room": ("simulator/room", 640),
    **{name: (f"saliency/{name}", 320) for name in PATHWAYS},
}
"""Each one's topic, and the longest side at which it is sent."""
_QUEUE, _LONGEST_TEXT = 200, 400
_SECONDS_OF_SILENCE = 2.5


class Watch:
    """Listens until `scope` is closed.

    Attributes:
        frame: That of the last overlay.
    """

    def __init__(self, scope: Scope, board: Board) -> None:
        self._node, self._board, self.frame = scope.node, board, ""
        self._inquiry = Inquiry(scope)
        self._shape: tuple[int, int] | None = None
        self._info: Any = None
        self._heard = time.monotonic()
        self._statuses: dict[str, tuple[float, Any]] = {}
        scope.callback(board.clear)
        listen = partial(MatchedSubscription, scope)
        for name, (topic, _) in _PICTURES.items():
            listen(Image, topic, partial(self._on_picture, name))
        listen(String, EVENTS_TOPIC, self._on_event, _QUEUE)
        listen(CameraInfo, "saliency/camera_info", partial(setattr, self, "_info"))
        listen(MarkerArray, "saliency/markers", self._on_markers)
        listen(DiagnosticArray, "/diagnostics", self._on_diagnostics, _QUEUE)
        scope.every(0.5, self._check)
        self._check()

    def sight(self) -> Sight:
        """Raises `InputError` until the camera is known."""
        config, shape = self._inquiry.config, self._shape
        if shape is None or time.monotonic() - self._heard > _SECONDS_OF_SILENCE:
            raise InputError("the picture is not live")
        if config is None:
            raise InputError("the saliency node has not told its parameters, which give the lens")
        return Sight(config, shape, self._info)

    def _on_picture(self, name: str, message: Any) -> None:
        if name == "overlay":
            if time.monotonic() - self._heard > _SECONDS_OF_SILENCE:
                self._inquiry.forget()  # This may be another node.
            self._heard, self._shape = time.monotonic(), (message.height, message.width)
            self.frame = message.header.frame_id
        self._board.post(name, partial(self._picture, name, message))

    def _picture(self, name: str, message: Any) -> dict[str, str] | None:
        topic, side = _PICTURES[name]
        try:
            picture: Any = ImageDecoder()(message)
        except InputError as error:
            self._node.get_logger().warning(f"On {topic}, {error}", throttle_duration_sec=5.0)
            return None
        picture = fit_long_side(picture, side) if max(picture.shape) > side else picture
        if name in PATHWAYS:
            picture = cv2.applyColorMap(picture, cv2.COLORMAP_INFERNO)
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
        # As text, since JavaScript's numbers cannot hold a stamp's nanoseconds.
        stamp = str(nanoseconds(message.header.stamp))
        return {"jpeg": base64.b64encode(jpeg.data).decode(), "stamp_ns": stamp}

    def _on_event(self, message: Any) -> None:
        try:
            fields = json.loads(message.data)
            event = {key: str(fields.get(key) or "") for key in ("kind", "id", "cue", "reason")}
        except (ValueError, AttributeError, RecursionError):
            event = {"kind": "unreadable", "id": "", "cue": "", "reason": message.data}
        tell(self._board, **event)

    def _on_markers(self, markers: Any) -> None:
        def things() -> list[dict[str, Any]]:
            try:
                return self.sight().things(markers)
            except InputError:
                return []

        self._board.post("things", things)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            if status.name in self._statuses:
                self._statuses[status.name] = time.monotonic(), status

    def _check(self) -> None:
        node, now = self._node, time.monotonic()
        found = {
            "saliency": node.get_publishers_info_by_topic(node.resolve_topic_name(_OVERLAY)),
            "head": node.get_subscriptions_info_by_topic(node.resolve_topic_name(LOOK_AT)),
        }
        names = {
            role: [
                f"{each.node_namespace.rstrip('/')}/{each.node_name}"
                for each in ends
                if each.node_namespace.startswith("/")  # Discovery may not have its name yet.
            ]
            for role, ends in found.items()
        }
        self._statuses = {
            name: self._statuses.get(name, (-math.inf, None))
            for name in names["saliency"] + names["head"]
        }
        state: dict[str, Any] = {role: self._status(each, now) for role, each in names.items()}
        if now - self._heard > _SECONDS_OF_SILENCE:
            state["silence"] = explain_silence(node, _OVERLAY, ["sensor_msgs/msg/Image"])
        state |= {"namespace": node.get_namespace(), "commands": node.settings.commands}
        self._board.post("state", lambda: state)
        self._inquiry.ask(names["saliency"])

    def _status(self, names: list[str], now: float) -> dict[str, Any] | None:
        for heard, status in map(self._statuses.__getitem__, names):
            if now - heard < _SECONDS_OF_SILENCE:
                values = {each.key: each.value for each in status.values}
                well = status.level == DiagnosticStatus.OK
                return {"name": status.name, "message": status.message, "well": well, **values}
        return None


def tell(board: Board, **fields: str) -> None:
    """Adds an event to the page's log, with the time of day."""
    board.tell({key: each[:_LONGEST_TEXT] for key, each in fields.items()} | {"time": time.time()})
