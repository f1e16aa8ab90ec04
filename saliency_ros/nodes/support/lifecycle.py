"""What all nodes share: a lifecycle that starts itself, and a clean exit."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Generic, TypeVar

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from saliency_ros import interrupts
from saliency_ros.compute.memory import release_memory, reuse_freed_memory, use_one_heap
from saliency_ros.errors import ConfigError, SaliencyError
from saliency_ros.nodes.support.parameters import changed, declare_parameters
from saliency_ros.nodes.support.ros_start import start_ros
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.support.settings import NodeSettings
from saliency_ros.pathways.faces.download import background_download

_Settings = TypeVar("_Settings", bound=NodeSettings)


class ManagedNode(LifecycleNode, Generic[_Settings]):  # type: ignore[misc]
    """A lifecycle node. Subclasses fill in `load` and `start`, and raise to fail either.

    Attributes:
        settings: The parameters as they are now.
        loaded: What `load` gave for them, while the node is configured.
        active: Ends what `start` began.
        exit_status: Set to end the process.
        running: Whether it is active.
        enabled: What its `enable` service was last told, if it has one.
    """

    def __init__(self, name: str, settings: type[_Settings], **options: Any) -> None:
        super().__init__(name, **options)
        self.settings, self.active = declare_parameters(self, settings), Scope(self)
        self.loaded: Any = None
        self.exit_status: int | None = None
        self._configured = self.running = False
        self.enabled = True
        service = self._service_change_state
        service.callback = partial(self._on_change_state, service.callback)

    def load(self, settings: _Settings) -> Any:
        """What the node would need for `settings`. They may yet be refused, so it keeps nothing."""

    def use(self, loaded: Any) -> None:
        """Takes what `load` gave, or None, in place of what it had."""
        self.loaded = loaded

    def needs_a_reload(self, settings: _Settings) -> bool:
        """Whether it must stop, load and start again to follow new settings."""
        return True

    def start(self) -> None:
        """Begins to work, until `active` is closed."""

    def follow_enabled(self) -> None:
        """Called when `enabled` changes while the node is active."""

    def make_executor(self) -> Any:
        """What spins it when it has a process to itself."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        return executor

    def offer_enable(self, name: str) -> None:
        """Makes the service that sets `enabled`."""
        self.create_service(SetBool, name, self._on_enable)

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        """Validates, tries to load, lets ROS and its callbacks decide, and only then applies.

        The parameter services call this. Humble has no callback for after a parameter is set, and
        the one for before cannot know whether another will refuse.
        """
        try:
            settings = changed(self.settings, {each.name: each.value for each in parameter_list})
            reloads = settings != self.settings and self.needs_a_reload(settings)
            with self._reloading(settings) if reloads else nullcontext(self.loaded) as loaded:
                result = super().set_parameters_atomically(parameter_list)
                if result.successful:
                    self.settings = settings
                    if loaded is not self.loaded:
                        self.use(loaded)
        except SaliencyError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return result

    def set_parameters(self, parameter_list: list[Parameter]) -> list[SetParametersResult]:
        """One by one."""
        return [self.set_parameters_atomically([each]) for each in parameter_list]

    def start_itself(self) -> bool:
        """Configures and activates the node; says whether both succeeded."""
        success = TransitionCallbackReturn.SUCCESS
        return bool(self.trigger_configure() == success and self.trigger_activate() == success)

    def wind_down(self) -> None:
        """Stops and unloads, from any state."""
        self._stop()
        self._configured = False
        self.use(None)
        release_memory()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        """See `LifecycleNode`."""
        return self._attempt(self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        """See `LifecycleNode`."""
        return self._attempt(self._start)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        """See `LifecycleNode`."""
        return self._attempt(self._stop)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        """See `LifecycleNode`."""
        return self._attempt(self.wind_down)

    on_shutdown = on_cleanup

    def _on_change_state(self, change: Callable[..., Any], request: Any, response: Any) -> Any:
        """Before Kilted, rclpy raises out of the executor if the transition is not open."""
        wanted, machine = request.transition, self._state_machine
        opened = {number: label for number, label, *_ in machine.available_transitions}
        if wanted.label in opened.values() if wanted.label else wanted.id in opened:
            return change(request, response)
        self.get_logger().warning(
            f"Refused transition {wanted.label or wanted.id!r:.40}: the node is "
            f"{machine.current_state[1]}, and can {' or '.join(opened.values()) or 'do no more'}"
        )
        response.success = False
        return response

    def _on_enable(self, request: Any, response: Any) -> Any:
        before, self.enabled = self.enabled, request.data
        if self.running and self.enabled != before:
            self.follow_enabled()
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response

    def load_again(self) -> None:
        """Takes up a model that has arrived since the last load."""

        def reload() -> None:
            with self._reloading(self.settings) as loaded:
                self.use(loaded)

        self._attempt(reload)

    def _configure(self) -> None:
        self.use(self.load(self.settings))
        self._configured = True

    def _start(self) -> None:
        self.start()
        self.running = True

    def _stop(self) -> None:
        self.running = False
        self.active.close()

    @contextmanager
    def _reloading(self, settings: _Settings) -> Iterator[Any]:
        """Pauses the node and gives what `settings` load, then goes on with whatever is in use."""
        running = self.running
        self._stop()
        try:
            try:
                loaded = self.load(settings) if self._configured else None
            except Exception as error:  # A setting that does not work must not end the node.
                raise ConfigError(describe(error)) from error
            yield loaded
        finally:
            release_memory()
            if running:
                self._start()

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(describe(error))
            if not self.running:  # It may have got halfway.
                self.active.close()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS


def describe(error: Exception) -> str:
    """An error for the log: ours as they are, any other with its type."""
    return str(error) if isinstance(error, SaliencyError) else f"{type(error).__name__}: {error}"


class _ToRosLog(logging.Handler):
    def __init__(self, node: LifecycleNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties each call site to one severity.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run_node(make_node: Callable[[], ManagedNode[Any]]) -> int:
    """Runs a node until it ends, or Ctrl-C or SIGTERM; returns the exit status."""
    use_one_heap()
    reuse_freed_memory()
    background_download.allowed = True
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: interrupts.received.append(received))
    start_ros(sys.argv)
    try:
        node = make_node()
    except SaliencyError as error:
        print(error, file=sys.stderr)
        rclpy.shutdown()
        return 1
    log = logging.getLogger("saliency_ros")
    log.setLevel(logging.INFO)
    log.addHandler(_ToRosLog(node))
    executor = node.make_executor()
    try:
        if node.settings.autostart and not node.start_itself():
            return 1
        while not interrupts.received and node.exit_status is None:
            if background_download.has_just_arrived():
                node.load_again()
            executor.spin_once(timeout_sec=0.5)
        return node.exit_status or 0
    finally:
        node.wind_down()
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()
