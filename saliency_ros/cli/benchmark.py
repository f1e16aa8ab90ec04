"""`saliency benchmark`."""

import json
import logging
import os
import time
from argparse import Namespace
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.resize import resized
from saliency_ros.cli.options import load_config
from saliency_ros.compute.device import Task
from saliency_ros.config import Config
from saliency_ros.errors import ConfigError, InputError, ModelError
from saliency_ros.evaluation.peers import OpenCvStack
from saliency_ros.evaluation.timing import (
    WARM_UP,
    Contender,
    against_the_best,
    intervals,
    time_in_turns,
    to_and_fro,
)
from saliency_ros.media.sources import open_source
from saliency_ros.pathways.faces.pathway import Faces
from saliency_ros.pipeline import Pipeline

Size = tuple[int, int]

_log = logging.getLogger(__name__)
_MAX_BYTES_HELD = 300 << 20
_OURS, _PEER = "saliency_ros", "OpenCV"
_SUITE = {
    ("demo", "pinhole"): [(320, 240), (640, 480), (1920, 1080)],
    ("demo360", "equirectangular"): [(1920, 960), (3840, 1920)],
}


def main(arguments: Namespace) -> None:
    """Prints milliseconds a frame, from a frame in host memory to a result there."""
    config = load_config(arguments)
    if arguments.topics and find_spec("rclpy") is None:
        raise ConfigError("--topics needs ROS 2: source it, or install the 'ros' extra")
    cases = [(arguments.input, config, arguments.size)]
    if arguments.suite:
        cases = [
            (scene, config.model_copy(update={"projection": projection}), size)
            for (scene, projection), sizes in _SUITE.items()
            for size in sizes
        ]
    for source, settings, size in cases:
        report = _measure(arguments, settings, _frames(arguments, source, size), size)
        print(json.dumps(report) if arguments.json else _table(report), flush=True)


def _frames(arguments: Namespace, source: str, size: Size) -> list[NDArray[np.uint8]]:
    held = min(arguments.frames, max(_MAX_BYTES_HELD // (3 * size[0] * size[1]), 2))
    clip = islice(open_source(source, arguments.fps).frames(), held)
    frames = [resized(frame.image, size[::-1]) for frame in clip]
    if not frames:
        raise InputError(f"{source} has no frames")
    return frames


def _measure(
    arguments: Namespace, config: Config, frames: list[NDArray[np.uint8]], size: Size
) -> dict[str, Any]:
    pipeline, stamps = Pipeline(config), count(0, round(1e9 / arguments.fps))
    report = {"format_version": 1, **pipeline.describe(), "size": size}
    report["cores"] = len(os.sched_getaffinity(0))
    contenders: dict[str, Contender] = {_OURS: lambda frame: pipeline.process(frame, next(stamps))}
    with ExitStack() as stack:
        if arguments.topics:
            from saliency_ros.nodes.stopwatch import over_topics

            node = stack.enter_context(over_topics(config, frames, arguments.fps))
            contenders["over topics"] = node
        peers = {} if arguments.no_peers else _peers(pipeline, size)
        report["whole"] = time_in_turns(contenders | peers, frames, arguments.frames)
        if arguments.topics:
            report["node_megabytes"] = node.peak_megabytes()
            del report["whole"]["over topics"]["processor"]  # The sender's, not the node's.
    if peers:
        whole = report["whole"]
        report["comparison"] = against_the_best(whole[_OURS], {name: whole[name] for name in peers})

    clip = to_and_fro(frames, arguments.frames)
    if arguments.replay:
        moments = [time.perf_counter() for _ in pipeline.replay(zip(clip, stamps, strict=False))]
        report["whole"]["in replay"] = intervals(moments[WARM_UP - 1 :])
    if arguments.run:
        from saliency_ros.evaluation.command_timing import time_command  # It needs PyAV.

        report["whole"]["saliency run"] = time_command(config, clip, arguments.fps)
    stages = {name: _alone(task) for name, task in pipeline.schedule.layout.alone().items()}
    return report | {"stages": time_in_turns(stages, frames, arguments.frames)}


def _peers(pipeline: Pipeline, size: Size) -> dict[str, Contender]:
    faces = pipeline.schedule.pathways.get("face")
    yunet = faces.yunet_file if isinstance(faces, Faces) else None
    name = _PEER if yunet else f"{_PEER} without faces"
    try:
        return {
            name: OpenCvStack(size, yunet).in_turn,
            f"{name}, threaded": OpenCvStack(size, yunet).side_by_side,
        }
    except ModelError as error:
        _log.warning("%s", error)
        return {}


def _alone(task: Task) -> Contender:
    return lambda _: task.run()


def _table(report: dict[str, Any]) -> str:
    devices = ", ".join(sorted({report["device"], *report["devices"].values()}))
    title = "{size[0]}×{size[1]}, {model}, {face_detector}, {}, {cores} cores"
    lines = [
        title.format(devices, **report),
        f"{'ms a frame':<32}{'mean':>8}{'median':>8}{'p99':>8}{'processor':>11}",
    ]
    alone = {f"{name} alone": times for name, times in report["stages"].items()}
    for name, times in (report["whole"] | alone).items():
        line = f"{name:<32}" + "".join(f"{times[each]:8.2f}" for each in ("mean", "median", "p99"))
        if "processor" in times:
            line += f"{times['processor']:11.2f}"
        if name == "over topics":
            line += f"   the node held {report['node_megabytes']} MB"
        lines.append(line)
    for measure, best in report.get("comparison", {}).items():
        what = "time" if measure == "mean" else "processor time"
        lines.append(f"At best the peer takes {best['ratio']:.1f}× our {what} ({best['peer']})")
    return "\n".join(lines)
