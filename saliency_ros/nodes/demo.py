"""`make demo`: real nodes steer a simulated head, in its own room or in your footage."""

import argparse
import math
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor

from saliency_ros.bags.names import files_of
from saliency_ros.config import Config
from saliency_ros.errors import ConfigError, OutputError, SaliencyError
from saliency_ros.files import named_files, protect_inputs
from saliency_ros.nodes.demo_viewer import Viewer
from saliency_ros.nodes.simulator_settings import SimulatorSettings
from saliency_ros.nodes.support.ros_start import start_node, start_ros
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.web.settings import PORT
from saliency_ros.settings import parse_assignment
from saliency_ros.simulation.footage import Footage
from saliency_ros.simulation.play import Play
from saliency_ros.simulation.settings import LAYOUT

_SECONDS_TO_START = 300.0
_CUE = "head/cue:=panorama/saliency/gaze_target"


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--source", default="", help="a video, a panorama, a bag or a webcam's index to look into")
    add("--topic", default="", help="the camera's topic, in a bag that has several")
    add("--no-head", action="store_true", help="a fixed camera that sees the whole source")
    add("--panorama", action="store_true", help="a fixed 360° camera, in place of the head")
    add("--rate", type=float, default=0.0, help="the camera's frames a second")
    add("--seconds", type=float, default=12.0, help="how long to record (default: 12)")
    add("--stay", action="store_true", help="then go on until Ctrl-C, for the live page")
    add("--port", type=int, help=f"the live page's (default: {PORT}, or any if that is taken)")
    add("--output", type=Path, default=Path("out/demo.mp4"), help="default: out/demo.mp4")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a pipeline's setting")
    return parser.parse_args()


def _parameters(values: dict[str, Any]) -> list[str]:
    """As ROS arguments. Text is quoted, since ROS would read `0` or `a: b` as YAML."""
    texts = {
        name: yaml.safe_dump(value, default_style="'", default_flow_style=True, width=sys.maxsize)
        if isinstance(value, str | list)
        else value
        for name, value in values.items()
    }
    return [word for name, text in texts.items() for word in ("-p", f"{name}:={text}".strip())]


class _Plan(NamedTuple):
    """Each node's ROS arguments, and the camera's rate if that is known."""

    nodes: dict[str, list[str]]
    rate: float = 0.0


def _fixed_camera(arguments: argparse.Namespace, settings: dict[str, Any]) -> _Plan:
    if arguments.topic:
        raise ConfigError("--topic needs the head; leave out --panorama and --no-head")
    name = arguments.source or ("demo360" if arguments.panorama else "demo")
    rate = arguments.rate or (10.0 if name == "demo360" else 0.0)
    source = {"source": name, "rate": rate, "parent_frame": "room"}
    saliency = "saliency360" if arguments.panorama else "saliency"
    return _Plan({"source": _parameters(source), saliency: _parameters(settings)}, rate)


def _head(arguments: argparse.Namespace, settings: dict[str, Any]) -> _Plan:
    # These describe the footage. The head's own camera is always an upright pinhole.
    layout = {name: settings.pop(name) for name in list(settings) if name.startswith(LAYOUT)}
    if layout and not arguments.source:
        raise ConfigError(f"{min(layout)} describes footage; name some with --source")
    given = {name: getattr(arguments, name) for name in ("source", "topic", "rate")} | layout
    scene = SimulatorSettings.from_sources(None, given)
    staged = given | {"command": True, "await_viewer": True}
    nodes = {"simulator": _parameters(staged), "head": ["-r", _CUE]}
    with closing(Footage(scene, "--topic ") if scene.source else Play()) as world:
        if world.spherical:  # It looks for people alone, since its frames are far apart.
            all_round = settings | {"pathways": ["static", "face"], "weights.static": 0.0}
            all_round["threads"] = 1
            nodes["saliency360"] = ["-r", "__ns:=/panorama", *_parameters(all_round)]
        return _Plan(nodes | {"saliency": _parameters(settings)}, scene.rate or world.rate)


def _free_port() -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", PORT)):
        return PORT
    return 0


def _run(arguments: argparse.Namespace, plan: _Plan, viewer: Viewer, stack: ExitStack) -> None:
    port = _free_port() if arguments.port is None else arguments.port
    nodes = {"web": start_node(stack, "web", *_parameters({"port": port}))}
    start_ros([])
    stack.callback(rclpy.shutdown)
    node, executor = rclpy.create_node("demo_viewer"), SingleThreadedExecutor()
    executor.add_node(node)

    def spin_until(done: Callable[[], object], seconds: float = math.inf) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            for name, process in nodes.items():
                if status := process.poll():
                    how = f"on {signal.strsignal(-status)}" if status < 0 else "as it says above"
                    raise SaliencyError(f"The demo stopped, because {name}_node ended {how}")
            if time.monotonic() > deadline:
                raise SaliencyError("The demo got no pictures; the nodes' messages say why")
            executor.spin_once(timeout_sec=0.2)

    with Scope(node) as recording:
        viewer.listen(recording, with_head="head" in plan.nodes)
        for name, words in plan.nodes.items():
            nodes[name] = start_node(stack, name, *words)
            if name == "saliency360" and "head" in plan.nodes:
                # It must be ready before the footage starts.
                spin_until(lambda: node.count_subscribers("panorama/image"), _SECONDS_TO_START)
        spin_until(lambda: viewer.frames > 1, _SECONDS_TO_START)
        spin_until(lambda: viewer.seconds >= arguments.seconds)
    if arguments.stay:
        viewer.close()
        print("The nodes and the live page go on until Ctrl-C.", flush=True)
        spin_until(lambda: False)


def main() -> int:
    """Prints what happens and the rate, and leaves a video."""
    arguments = _arguments()
    reads = named_files({each: each.partition("=")[2] for each in arguments.set})
    reads += files_of(Path(arguments.source).expanduser()) if arguments.source else []
    # Neither a robot on the network nor one on this machine should hear the demo.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(215 + os.getpid() % 17)
    os.environ.pop("ROS_STATIC_PEERS", None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        protect_inputs([arguments.output], reads)
        settings = dict(map(parse_assignment, arguments.set))
        Config.from_sources(None, settings)
        plan = (_fixed_camera if arguments.panorama or arguments.no_head else _head)(
            arguments, settings
        )
        viewer = Viewer(arguments.output, plan.rate)
        with closing(viewer), ExitStack() as stack, suppress(KeyboardInterrupt):
            _run(arguments, plan, viewer, stack)
    except SaliencyError as error:
        remedy = "; name another --output" if isinstance(error, OutputError) else ""
        print(f"{error}{remedy}", file=sys.stderr)
        return 1
    return int(viewer.frames < 2)


if __name__ == "__main__":
    sys.exit(main())
