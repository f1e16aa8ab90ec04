"""A camera's topic, worked on by a thread that always takes the newest frame."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from saliency_ros.cameras.reduced import Decoded
from saliency_ros.errors import InputError
from saliency_ros.messages.image_message import (
    TRANSPORTS,
    ImageDecoder,
    as_image_message,
    is_infrared,
)
from saliency_ros.nodes.inputs.silence import IMAGE_TYPES, explain_silence
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.inputs.throughput import Throughput
from saliency_ros.nodes.inputs.worker import NewestWorker
from saliency_ros.nodes.support.ros_types import make, message_class
from saliency_ros.nodes.support.scope import Scope

_QUEUE = 4
"""Enough that frames are dropped here, where they are counted, and not unseen in the middleware."""
_COMPRESSED_QUEUE = 60
"""Video must lose no message, since each picture builds on those before it."""


class Arrival(NamedTuple):
    """A decoded frame, when it came on the monotonic clock, and when it was sent or else 0."""

    header: Any
    frame: Decoded
    arrival_ns: int
    sent_ns: int


class Camera:
    """Calls `work` with frames, and `fail` with whatever decoding or `work` raises."""

    def __init__(
        self,
        scope: Scope,
        transport: str,
        throughput: Throughput,
        work: Callable[[Arrival], None],
        fail: Callable[[Exception], None],
        needed_side: int = 0,
    ) -> None:
        self._node = node = scope.node
        self._throughput, self._work, self._fail = throughput, work, fail
        kind = message_class(TRANSPORTS[transport])
        self._types = sorted(IMAGE_TYPES, key=lambda each: IMAGE_TYPES[each] != transport)
        self._name, queue = "image", _QUEUE
        if transport != "raw":
            self._name, queue = f"{node.resolve_topic_name('image')}/{transport}", _COMPRESSED_QUEUE
        self.topic: str = node.resolve_topic_name(self._name)
        renamed = node.resolve_topic_name("image") != node.resolve_topic_name(
            "image", only_expand=True
        )
        chosen = renamed or is_infrared(self.topic)
        self._decode = ImageDecoder(chosen=chosen, needed_side=needed_side)
        self._worker: NewestWorker[tuple[Any, int, int]] = NewestWorker(self._on_newest)
        scope.callback(self._worker.stop)
        MatchedSubscription(
            scope, kind, self._name, self._on_image, queue, on_lost=throughput.note_lost, timed=True
        )

    def silence(self) -> str:
        """What the graph says about the topic."""
        return explain_silence(self._node, self._name, self._types)

    def _on_image(self, message: Any, sent_ns: int) -> None:
        arrival_ns, dropped = time.monotonic_ns(), False
        try:
            for picture in self._decode.unpack(as_image_message(make, message)):
                dropped |= self._worker.offer((picture, arrival_ns, sent_ns))
        except InputError as error:
            self._fail(error)
        self._throughput.note_arrival(dropped)

    def _on_newest(self, received: tuple[Any, int, int]) -> None:
        (message, arrival_ns, sent_ns), began_ns = received, time.monotonic_ns()
        try:
            frame = self._decode.for_the_model(message)
            self._work(Arrival(message.header, frame, arrival_ns, sent_ns))
        except Exception as error:  # Whatever went wrong, it costs this frame only.
            self._fail(error)
        else:
            self._throughput.note_result(arrival_ns, began_ns)
