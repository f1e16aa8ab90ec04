"""Times `saliency run`, from outside."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from saliency_ros.config import Config
from saliency_ros.errors import SaliencyError
from saliency_ros.evaluation.timing import WARM_UP, Times, intervals
from saliency_ros.io.video_writer import VideoWriter


def time_command(config: Config, frames: Sequence[NDArray[np.uint8]], rate: float) -> Times:
    """The time from line to line as the command turns an H.264 video of `frames` into `.jsonl`."""
    with TemporaryDirectory() as folder:
        video, settings, lines = (Path(folder, name) for name in ("in.mp4", "in.yaml", "out.jsonl"))
        with closing(VideoWriter(video, rate)) as writer:
            for index, frame in enumerate(frames):
                writer.write(frame, round(index * 1e9 / rate))
        settings.write_text(json.dumps(config.values()))
        # The output is this end's pipe, so each line is seen as soon as it is written.
        lines.symlink_to("/dev/stdout")
        command = [sys.executable, "-m", "saliency_ros.cli", "run", video, "--config", settings]
        words = [*map(str, command), "--force", "-o", str(lines)]
        with Path(folder, "log").open("w+") as log:
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log) as run:
                moments = [time.perf_counter() for _ in run.stdout or ()]
            if run.returncode:
                log.seek(0)
                raise SaliencyError(f"saliency run failed: {log.read().strip()[-200:]}")
    return intervals(moments[WARM_UP - 1 :])
