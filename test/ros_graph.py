"""Fixtures for tests that run real nodes over real topics."""

import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest

_PATIENCE_SECONDS = 120


class Graph:
    """A real node in a namespace of its own, with real node processes beside it."""

    def __init__(self, rclpy, folder):
        self._rclpy, self._folder, self.processes = rclpy, folder, []
        self.namespace = f"/t{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("probe", namespace=self.namespace)

    def run(self, *words):
        path = self._folder / f"{len(self.processes)}.log"
        with path.open("w") as log:
            process = subprocess.Popen(words, stdout=log, stderr=log, start_new_session=True)
        process.log = path.read_text
        self.processes.append(process)
        return process

    def start(self, name, *parameters):
        flags = [word for each in parameters for word in ("-p", each)]
        ros = ["--ros-args", "-r", f"__ns:={self.namespace}", *flags]
        return self.run(sys.executable, "-m", f"saliency_ros.nodes.{name}", *ros)

    def listen(self, kind, topic):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, 50)
        return heard

    def diagnostics(self, name):
        """A function that gives a node's latest status."""
        from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

        heard, own = self.listen(DiagnosticArray, "/diagnostics"), f"{self.namespace}/{name}"
        return lambda: next(
            (s for each in reversed(heard) for s in each.status if s.name == own),
            DiagnosticStatus(),
        )

    def until(self, done, meanwhile=lambda: None):
        deadline, next_turn = time.monotonic() + _PATIENCE_SECONDS, 0
        while not done():
            now = time.monotonic()
            failed = any(process.poll() for process in self.processes)
            assert now < deadline and not failed, "\n".join(
                process.log() for process in self.processes
            )
            if now > next_turn:
                meanwhile()
                next_turn = now + 0.1
            self._rclpy.spin_once(self.node, timeout_sec=0.02)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        futures = []

        def ask():  # Again if need be: a reply is lost until the server has discovered us.
            if client.service_is_ready() and (
                not futures or time.monotonic() > futures[-1][0] + 20
            ):
                futures.append((time.monotonic(), client.call_async(kind.Request(**fields))))

        self.until(lambda: futures and futures[-1][1].done(), ask)
        return futures[-1][1].result()


@pytest.fixture(scope="session")
def rclpy():
    module = pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")
    module.init(signal_handler_options=module.SignalHandlerOptions.NO)
    yield module
    module.shutdown()


@pytest.fixture(scope="session")
def ros2():
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not (shutil.which("ros2") and any(Path(p, "lib/saliency_ros").is_dir() for p in prefixes)):
        pytest.skip("needs ros2 launch, and this package built by colcon and sourced")


@pytest.fixture
def graph(rclpy, tmp_path):
    graph = Graph(rclpy, tmp_path)
    yield graph
    for process in graph.processes:
        if process.poll() is None:
            os.killpg(process.pid, 2)
    try:
        for process in graph.processes:
            process.wait(60)
    finally:
        for process in graph.processes:
            process.kill()
        graph.node.destroy_node()
