"""`fusion_node`: the findings of `pathway_node`s in; the outputs of `saliency_node` out."""

import sys
import time
from functools import partial
from typing import Any

from std_msgs.msg import Empty

from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.inputs.backdrop import Backdrop
from saliency_ros.nodes.inputs.camera import Arrival
from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.inputs.worker import NewestWorker
from saliency_ros.nodes.saliency import SaliencyNode
from saliency_ros.nodes.support.lifecycle import run_node
from saliency_ros.nodes.support.outputs import create_publisher
from saliency_ros.nodes.support.ros_types import message_class
from saliency_ros.nodes.support.settings import FusionSettings
from saliency_ros.pipeline import Pipeline
from saliency_ros.split.inbox import Inbox
from saliency_ros.split.messages import RESET_TOPIC, parts_of, topic
from saliency_ros.split.pathway import RemotePathways

_QUEUE = 16
_SECONDS_BETWEEN_LOOKS = 0.025
"""How soon the end of the patience with a pathway is noticed."""


class FusionNode(SaliencyNode[FusionSettings]):
    """The executor fills an inbox; a worker fuses and publishes the newest match."""

    def __init__(self, **options: Any) -> None:
        super().__init__("saliency", FusionSettings, **options)
        self._resets = create_publisher(self, Empty, RESET_TOPIC)

    def reset(self) -> None:
        """See `StreamNode`. The motion history is in the pathways' nodes."""
        super().reset()
        self._resets.publish(Empty())

    def make_model(self, settings: FusionSettings) -> Pipeline:
        """See `StreamNode`."""
        return Pipeline(settings, elsewhere=lambda: self._remote())

    def listen(self) -> None:
        """See `StreamNode`."""
        settings, scope = self.settings, self.listening
        self._remote, self._heard_ns = RemotePathways(settings), 0
        self._inbox = Inbox(settings.pathways, round(settings.patience * 1e9), self._remote.check)
        self._backdrop = Backdrop(scope, settings.image_transport, self.shows_pictures)
        self._worker: NewestWorker[int] = NewestWorker(self._fuse)
        scope.callback(self._worker.stop)
        for pathway in settings.pathways:
            for part, kind in parts_of(pathway).items():
                name, take = topic(pathway, part), partial(self._on_part, pathway, part)
                MatchedSubscription(scope, message_class(kind), name, take, _QUEUE, timed=True)
        self._timer = scope.every(_SECONDS_BETWEEN_LOOKS, self._look)
        device = self.loaded.describe()["device"]
        self.get_logger().info(f"Fusing {', '.join(settings.pathways)}, on {device}")

    def silence(self) -> str:
        """See `StreamNode`."""
        reasons = self._inbox.left_out(time.monotonic_ns())
        for name in self.settings.pathways:
            resolved = self.resolve_topic_name(topic(name, "input"))
            if not self.count_publishers(resolved):
                reasons[name] = f"no pathway_node publishes {resolved}"
            reasons.setdefault(name, "its node sends nothing; see that node's diagnostics")
        return "; ".join(f"{name}: {reason}" for name, reason in reasons.items())

    def faults(self) -> dict[str, str]:
        """See `StreamNode`."""
        left_out = self._inbox.left_out(time.monotonic_ns())
        return {f"the {name} pathway": why for name, why in left_out.items()} | super().faults()

    def _on_part(self, pathway: str, part: str, message: Any, sent_ns: int) -> None:
        self._heard_ns = time.monotonic_ns()
        if self._timer.is_canceled():
            self._timer.reset()
        if self._inbox.add(pathway, part, message, self._heard_ns, sent_ns):
            self._look()

    def _look(self) -> None:
        now_ns = time.monotonic_ns()
        self._worker.offer(now_ns)
        if now_ns - self._heard_ns > 1e9 * (self.settings.patience + 1):
            self._timer.cancel()  # Nothing can be waiting any more.

    def _fuse(self, woken_ns: int) -> None:
        began_ns = time.monotonic_ns()
        if (match := self._inbox.take(began_ns)) is None:
            return
        self.throughput.note_arrival(overtook=False)
        try:
            header, shape, _, sent_ns = self._remote.expect(match)
            picture = self._backdrop.picture(nanoseconds(header.stamp), shape)
            self.on_frame(Arrival(header, picture, woken_ns, sent_ns))
        except Exception as error:  # Whatever went wrong, it costs this frame only.
            self.skip_frame(error)
        else:
            self.throughput.note_result(woken_ns, began_ns)


main = partial(run_node, FusionNode)

if __name__ == "__main__":
    sys.exit(main())
