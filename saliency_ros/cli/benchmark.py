"""`saliency benchmark`."""

import json
import logging
import os
from argparse import Namespace
from itertools import count, islice
from typing import Any

from saliency_ros.cli.options import load_config
from saliency_ros.compute.device import Task
from saliency_ros.errors import InputError, ModelError
from saliency_ros.evaluation.peers import OpenCvStack
from saliency_ros.evaluation.timing import Contender, time_in_turns
from saliency_ros.geometry.resize import resized
from saliency_ros.io.sources import open_source
from saliency_ros.pipeline import Pipeline

_log = logging.getLogger(__name__)
_MAX_BYTES_HELD = 300 << 20
_OURS = "saliency_ros"


def main(arguments: Namespace) -> None:
    """Prints milliseconds a frame, from a frame in host memory to a result there."""
    config, (width, height) = load_config(arguments), arguments.size
    held = min(arguments.frames, max(_MAX_BYTES_HELD // (3 * width * height), 2))
    source = open_source(arguments.input, arguments.fps)
    frames = [resized(frame.image, (height, width)) for frame in islice(source.frames(), held)]
    if not frames:
        raise InputError(f"{arguments.input} has no frames")
    pipeline = Pipeline(config)
    stamps = count(0, round(1e9 / arguments.fps))
    contenders: dict[str, Contender] = {_OURS: lambda frame: pipeline.process(frame, next(stamps))}
    yunet = pipeline.face_model.yunet_file if pipeline.face_model else None
    peer = "OpenCV" if yunet else "OpenCV without faces"
    try:
        contenders[peer] = OpenCvStack(arguments.size, yunet).in_turn
        contenders[f"{peer}, threaded"] = OpenCvStack(arguments.size, yunet).side_by_side
    except ModelError as error:
        _log.warning("%s", error)
    whole = time_in_turns(contenders, frames, arguments.frames)
    tasks = {**pipeline.paths.tasks, "fusion": pipeline.paths.fuse}
    stages = time_in_turns({name: _alone(t) for name, t in tasks.items()}, frames, arguments.frames)

    setting: dict[str, Any] = pipeline.describe() | {
        "size": arguments.size,
        "cores": len(os.sched_getaffinity(0)),
    }
    if arguments.json:
        print(json.dumps({"format_version": 1, **setting, "whole": whole, "stages": stages}))
        return
    print(
        "{size[0]}×{size[1]}, {model}, {face_detector}, {device}, {cores} cores".format(**setting)
    )
    print(f"{'ms a frame':<32}{'mean':>8}{'median':>8}{'p99':>8}")
    for name, times in (whole | {f"{name} alone": t for name, t in stages.items()}).items():
        ratio = times["mean"] / whole[_OURS]["mean"]
        remark = f"   {ratio:.1f}× our time" if name.startswith(peer) else ""
        print(f"{name:<32}" + "".join(f"{value:8.2f}" for value in times.values()) + remark)


def _alone(task: Task) -> Contender:
    return lambda _: task.run()
