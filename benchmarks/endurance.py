"""Measures a real saliency_node: a long run, overload, idling, its own cost, starts and cycles."""

import argparse
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped, PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from saliency_ros import Calibration, Config, Pipeline
from saliency_ros.cameras.resize import resized
from saliency_ros.compute.memory import reuse_freed_memory
from saliency_ros.media.demo_scene import DemoScene
from saliency_ros.messages.camera_info import scaled_camera_info
from saliency_ros.messages.image_message import image_message
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.settings import parse_assignment


class Bench:
    """A node of our own, beside the processes that it starts."""

    def __init__(self, stack: ExitStack, arguments: argparse.Namespace) -> None:
        self._stack, self.arguments = stack, arguments
        self.node = rclpy.create_node("endurance")
        self.camera = self.node.create_publisher(Image, "image", 4)
        self.latencies: list[float] = []
        self.status: dict[str, str] = {}
        self.node.create_subscription(PoseArray, "saliency/region_poses", self._on_result, 10)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, 10)
        scene = DemoScene()
        self.frames = [scene.at(index / 30) for index in range(30)]
        self._messages = cycle([image_message(make, Header(), each) for each in self.frames])

    def start(self, name: str, *parameters: str) -> "subprocess.Popen[bytes]":
        """Runs one of the package's nodes."""
        settings = [
            each.replace("=", ":=", 1) for each in self.arguments.set * (name == "saliency")
        ]
        flags = [word for each in (*settings, *parameters) for word in ("-p", each)]
        command = [sys.executable, "-m", f"saliency_ros.nodes.{name}", "--ros-args", *flags]
        process = self._stack.enter_context(subprocess.Popen([*command, "--log-level", "error"]))
        self._stack.callback(process.terminate)
        return process

    def publish(self) -> None:
        """Sends the next demo frame, stamped now."""
        message = next(self._messages)
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.camera.publish(message)

    def spin(self, seconds: float, rate: float = 0, done: Callable[[], Any] = bool) -> None:
        """Listens for a while or until `done`, as a camera of `rate` if that is given."""
        due = time.monotonic()
        end = due + seconds
        while (now := time.monotonic()) < end and not done():
            if rate and now >= due:
                self.publish()
                due = max(due + 1 / rate, now)
            rclpy.spin_once(self.node, timeout_sec=max(min(due if rate else end, end) - now, 0))

    def call(self, client: Any, **fields: Any) -> None:
        """Calls a service, which must succeed."""
        client.wait_for_service()
        future = client.call_async(client.srv_type.Request(**fields))
        rclpy.spin_until_future_complete(self.node, future, timeout_sec=300)
        assert future.result().success

    def _on_result(self, message: Any) -> None:
        age = self.node.get_clock().now().nanoseconds - nanoseconds(message.header.stamp)
        self.latencies.append(age / 1e6)

    def _on_status(self, message: Any) -> None:
        self.status = {each.key: each.value for each in message.status[0].values}


def usage(process: "subprocess.Popen[bytes]") -> tuple[float, int, float]:
    """Resident megabytes, threads, and CPU seconds so far."""
    assert process.poll() is None, "the node has ended"
    status = dict(re.findall(r"(\w+):\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()))
    seconds = time.clock_gettime(~process.pid << 3 | 2)  # Linux's clock of its processor time.
    return int(status["VmRSS"]) / 1024, int(status["Threads"]), seconds


def soak(bench: Bench) -> None:
    """A looping bag whose player is killed every 40 s; other sizes and bad frames in between."""
    node, began, memory = bench.start("saliency"), time.monotonic(), []
    for kind, topic in ((Image, "overlay"), (Image, "map"), (MarkerArray, "markers")):
        bench.node.create_subscription(kind, f"saliency/{topic}", lambda _: None, 1)
    shapes = [(1080, 1920), (640, 360), (241, 333), (720, 1280)]
    odd = [image_message(make, Header(), resized(bench.frames[0], shape)) for shape in shapes]
    odd += [Image(), Image(height=480, width=640, step=1920, encoding="bgr8", data=b"short")]
    while (minutes := (time.monotonic() - began) / 60) < bench.arguments.minutes:
        player = bench.start("player", f"bag:={bench.arguments.bag}", "loop:=true")
        before = len(bench.latencies)
        for message in odd * 2:
            bench.spin(3)
            memory += [usage(node)[0]] * (minutes >= 1.3)
            bench.camera.publish(message)
        player.kill()
        bench.spin(4)
        assert len(bench.latencies) > before + 2 * len(odd), "the camera was not picked up again"
    first, last = np.median(memory[:12]), np.median(memory[-12:])
    print(f"{first:.0f} MB at two minutes, {last:.0f} at the end, {max(memory):.0f} at most")
    print({key: value for key, value in bench.status.items() if key.startswith("frames")})


def overload(bench: Bench) -> None:
    """A camera at four times the rate that the node can follow."""
    bench.start("saliency")
    bench.spin(300, 10, lambda: len(bench.latencies) > 40)
    alone = float(bench.status["processing_ms"])
    bench.latencies.clear()
    bench.spin(15, 4000 / alone)
    work, (median, worst) = bench.status["processing_ms"], np.percentile(bench.latencies, [50, 99])
    bench.spin(2.5)
    print(
        f"{4000 / alone:.0f} frames a second; a frame's work is {alone} ms, and {work} under load"
    )
    print(f"Stamp to result: {median:.1f} ms, {worst:.1f} at the 99th percentile")
    print({key: value for key, value in bench.status.items() if key.startswith("frames")})


def idle(bench: Bench) -> None:
    """With no camera, and disabled under one."""
    node = bench.start("saliency")
    bench.spin(300, 10, lambda: bench.latencies)
    enable = bench.node.create_client(SetBool, "saliency/enable")
    for name, rate in (("No images", 0), ("Disabled", 30)):
        bench.call(enable, data=not rate)
        bench.spin(2, rate)
        before = usage(node)[2]
        bench.spin(15, rate)
        print(f"{name}: {100 * (usage(node)[2] - before) / 15:.1f}% of a core")


def overhead(bench: Bench) -> None:
    """The node's processor time for a frame, less a bare pipeline's, at 30 frames a second.

    The two take turns on the same frames and stamps, so that the machine's moods reach both.
    """
    node, frames = bench.start("saliency"), bench.frames + bench.frames[::-1]
    reuse_freed_memory()  # As the node does.
    pipeline = Pipeline(Config.from_sources(None, dict(map(parse_assignment, bench.arguments.set))))
    bench.spin(60, 10, lambda: bench.latencies)
    infos = bench.node.create_publisher(CameraInfo, "camera_info", 4)
    pipeline.calibration = lens = Calibration.from_field_of_view((480, 640), 60)
    info = scaled_camera_info(make, Header(), None, lens, (480, 640))
    stamps = count(time.time_ns(), 10**9 // 30)

    def in_node(frame: Any, stamp_ns: int) -> None:
        info.header.stamp = Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
        bench.camera.publish(image_message(make, info.header, frame))
        infos.publish(info)

    def turn(work: Callable[..., Any], wait: Callable[[float], None], times: list[int]) -> None:
        began = time.monotonic()
        for frame, stamp_ns in zip(frames, times, strict=True):
            work(frame, stamp_ns)
            wait(max(began + (stamp_ns - times[0]) / 1e9 + 1 / 30 - time.monotonic(), 0))

    for kind, topic in ((PointStamped, "gaze_target"), (Image, "map")):
        bench.node.create_subscription(kind, f"saliency/{topic}", lambda _: None, 10)
        rounds = []
        for _ in range(1 + bench.arguments.rounds):
            times, answered = [next(stamps) for _ in frames], len(bench.latencies)
            node_began = usage(node)[2]
            turn(in_node, bench.spin, times)
            bench.spin(0.03)
            whole = (usage(node)[2] - node_began) / (len(bench.latencies) - answered)
            began = time.process_time()
            turn(pipeline.process, time.sleep, times)
            own = (time.process_time() - began) / len(frames)
            rounds.append([1e3 * whole, 1e3 * own, 1e3 * (whole - own)])
        low, (whole, own, over), high = np.percentile(rounds[1:], [25, 50, 75], axis=0)
        print(
            f"With saliency/{topic} too: the node {whole:.2f} ms a frame, the pipeline {own:.2f}; "
            f"{over:.2f} over it (quartiles {low[2]:.2f} and {high[2]:.2f})"
        )


def start(bench: Bench) -> None:
    """From starting the process to its first result.

    Confined to the local host, Fast DDS often misses the answer to a new process's greeting, and
    then waits up to 3 s for the next announcement. The processor time leaves that out.
    """
    seconds, worked = [], []
    for _ in range(bench.arguments.rounds):
        began, node = time.monotonic(), bench.start("saliency")
        bench.spin(300, 30, lambda: bench.latencies)
        seconds.append(round(time.monotonic() - began, 2))
        worked.append(round(usage(node)[2], 2))
        node.terminate()
        node.wait()
        bench.spin(0.5)
        bench.latencies.clear()
    print(f"Seconds to the first result: {sorted(seconds)}\nOf processor time: {sorted(worked)}")


def cycles(bench: Bench) -> None:
    """Configure, activate, a frame, deactivate, clean up."""
    node = bench.start("saliency", "autostart:=false")
    client = bench.node.create_client(ChangeState, "saliency/change_state")
    for done in range(1, bench.arguments.cycles + 1):
        for name in ("CONFIGURE", "ACTIVATE", "DEACTIVATE", "CLEANUP"):
            bench.call(client, transition=Transition(id=getattr(Transition, f"TRANSITION_{name}")))
            if name == "ACTIVATE":
                bench.latencies.clear()
                bench.spin(60, 30, lambda: bench.latencies)
        if done in (1, 5, 10) or done % 25 == 0:
            print("After {}: {:.1f} MB, {} threads".format(done, *usage(node)), flush=True)


def main() -> None:
    """Runs one measurement, on this machine alone."""
    jobs = {job.__name__: job for job in (soak, overload, idle, overhead, start, cycles)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--bag", help="for soak")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--cycles", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=9, help="for overhead and start")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if arguments.job == "soak" and not (arguments.bag and arguments.minutes >= 3):
        parser.error("soak takes a --bag, and at least 3 minutes")
    # With no network, as under `unshare -n`, ROS's default range keeps to this machine too.
    offline = [name for _, name in socket.if_nameindex()] == ["lo"]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET" if offline else "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(80 + os.getpid() % 20)
    rclpy.init(args=[])
    with ExitStack() as stack:
        jobs[arguments.job](Bench(stack, arguments))


if __name__ == "__main__":
    main()
