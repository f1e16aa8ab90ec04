"""The node: it listens while the page has a viewer, and publishes the page's commands."""

from functools import partial
from typing import Annotated, Any, Literal

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from std_msgs.msg import Header, Int32

from saliency_ros.errors import InputError
from saliency_ros.messages.commands import STEERING
from saliency_ros.nodes.support.diagnostics import Diagnostics, Status
from saliency_ros.nodes.support.lifecycle import ManagedNode, run_node
from saliency_ros.nodes.support.outputs import create_publisher
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.web.board import Board
from saliency_ros.nodes.web.server import Server
from saliency_ros.nodes.web.settings import WebSettings
from saliency_ros.nodes.web.watch import LOOK_AT, Watch, tell

_Share = Annotated[float, Field(ge=0, le=1)]


class _Look(BaseModel):
    """At a place in the picture that had this stamp."""

    do: Literal["look"]
    x: _Share
    y: _Share
    stamp_ns: int = Field(ge=0, lt=2**31 * 10**9)


class _Attend(BaseModel):
    """An id of 0 releases."""

    do: Literal["attend"]
    id: int = Field(ge=0, lt=2**31)


_COMMAND: TypeAdapter[_Look | _Attend] = TypeAdapter(_Look | _Attend)


class WebNode(ManagedNode[WebSettings]):
    """With no viewer it has no subscription, so the pipeline draws nothing for it."""

    def __init__(self, **options: Any) -> None:
        super().__init__("web", WebSettings, **options)
        self._looks = create_publisher(self, PointStamped, LOOK_AT)
        self._attends = create_publisher(self, Int32, STEERING["attend"][0])
        self._board, self._watching = Board(), Scope(self)
        self._watch: Watch | None = None
        self._server: Server | None = None
        self._viewers_changed = self.create_guard_condition(self._follow_viewers)
        Diagnostics(self, self._status)

    def needs_a_reload(self, settings: WebSettings) -> bool:
        """See `ManagedNode`."""
        return settings.model_copy(update={"commands": self.settings.commands}) != self.settings

    def load(self, settings: WebSettings) -> None:
        """Tries the port, so that one which is taken is refused and the old one stays."""
        Server(settings, Board(), lambda _: None, lambda: None).close()

    def start(self) -> None:
        """See `ManagedNode`."""
        server = Server(self.settings, self._board, self._obey, self._viewers_changed.trigger)
        self._server = server
        self.active.callback(self._follow_viewers)
        self.active.callback(server.viewers.clear)
        self.active.callback(server.close)
        self.get_logger().info(f"Watch it live at {server.url}")
        if not server.is_local:
            can = "watch and steer" if self.settings.commands else "watch"
            self.get_logger().warning(f"Anyone who can reach this machine can {can} the robot")

    def _follow_viewers(self) -> None:
        if not (self._server and self._server.viewers):
            self._watch = None
            self._watching.close()
        elif self._watch is None:
            self._watch = Watch(self._watching, self._board)

    def _obey(self, text: str) -> None:
        """On the server's thread."""
        try:
            if not self.settings.commands:
                raise InputError("this page only shows, since the node's `commands` is false")
            command = _COMMAND.validate_json(text)
            if isinstance(command, _Look):
                self._send(self._looks, self._point(command))
                tell(self._board, kind="asked", reason="look")
            else:
                self._send(self._attends, Int32(data=command.id))
                tell(self._board, kind="asked", reason="attend", id=str(command.id or ""))
        except ValidationError:
            tell(self._board, kind="refused", reason="that is not a command")
        except InputError as error:
            tell(self._board, kind="refused", reason=str(error))

    def _point(self, look: _Look) -> PointStamped:
        """It has the stamp of the picture that was clicked, since the head may have turned."""
        if (watch := self._watch) is None:
            raise InputError("the picture is not live")
        x, y, z = watch.sight().point(look.x, look.y)
        seconds, nanoseconds = divmod(look.stamp_ns, 10**9)
        header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=watch.frame)
        return PointStamped(header=header, point=Point(x=x, y=y, z=z))

    def _send(self, publisher: Any, message: Any) -> None:
        if not publisher.get_subscription_count():
            raise InputError(f"no node listens to {publisher.topic_name}")
        publisher.publish(message)

    def _status(self) -> Status:
        assert self._server is not None
        return Status(
            "serving", values={"url": self._server.url, "viewers": len(self._server.viewers)}
        )


main = partial(run_node, WebNode)
