"""The schedule on a real clip: how soon a newcomer has the gaze, and what stillness and load do.

The newcomer is a photograph that is pasted into the clip, at each of ten successive frames.
"""

import argparse
import math
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from saliency_ros import Config, Pipeline  # isort: skip

import numpy as np
from people import frames_of

from saliency_ros.cameras.resize import resized
from saliency_ros.evaluation.timing import to_and_fro
from saliency_ros.media.image_file import read_image
from saliency_ros.settings import parse_assignment

RATE, FIRST_ARRIVAL, LONGEST_WAIT = 30, 45, 30
PORTRAIT = Path(__file__).parents[1] / "saliency_ros/photographs/astronaut.jpg"


def cost(pipeline: Pipeline, frames: list[np.ndarray]) -> tuple[float, float]:
    """The mean time and processor time of 240 frames, in milliseconds."""
    order = to_and_fro(frames, 270)
    pipeline.reset()
    for frame in order[:-240]:
        pipeline.process(frame)
    began = np.array([time.perf_counter(), time.process_time()])
    for frame in order[-240:]:
        pipeline.process(frame)
    return tuple(([time.perf_counter(), time.process_time()] - began) * 1e3 / 240)


def rate_when_dropping(pipeline: Pipeline, frames: list[np.ndarray], rivals: int) -> float:
    """Results a second from a camera whose newest frame is always taken, beside busy processes."""
    order, count = to_and_fro(frames, 12 * RATE), 0
    with ExitStack() as stack:
        for _ in range(rivals):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        pipeline.reset()
        pipeline.process(order[0], 0)
        began, index = time.perf_counter(), 0
        while (now := time.perf_counter() - began) < 10:
            index, count = max(index + 1, int(now * RATE)), count + 1
            time.sleep(max(index / RATE - now, 0))
            pipeline.process(order[index], index * 10**9 // RATE)
    return count / 10


def wait_of_a_newcomer(pipeline: Pipeline, frames: list[np.ndarray], arrival: int) -> float:
    """Seconds until they are a person and have the gaze."""
    height, width = frames[0].shape[:2]
    side = width // (4 if pipeline.config.projection == "pinhole" else 14)
    portrait = resized(read_image(PORTRAIT)[:300, 75:375], (side, side))
    left, top = width * (arrival % 3 + 1) // 5, (height - side) // 2
    pipeline.reset()
    for index, frame in enumerate(to_and_fro(frames, arrival + LONGEST_WAIT)):
        if index >= arrival:
            frame = frame.copy()
            frame[top : top + side, left : left + side] = portrait
        result = pipeline.process(frame)
        middle = left + side / 2, top + side / 2
        there = [each.id for each in result.people if math.dist(each.point, middle) < side / 3]
        if index >= arrival and result.gaze and result.gaze.id in there:
            return (index - arrival) / RATE
    return math.inf


def main() -> None:
    """Prints each figure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="taken to have 30 frames a second")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480), metavar=("W", "H"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    pipeline = Pipeline(Config.load(overrides=dict(map(parse_assignment, arguments.set))))
    clip = [resized(f, arguments.size[::-1]) for f, _ in islice(frames_of(arguments.clip), 90)]
    noises = np.random.default_rng(0).normal(0, 3, (8, *clip[0].shape))
    still = list((clip[0] + noises).clip(0, 255).astype(np.uint8))
    for name, frames in {"the clip": clip, "its first picture, with noise": still}.items():
        print("{}: {:.1f} ms a frame, {:.1f} of processor".format(name, *cost(pipeline, frames)))
        waits = [wait_of_a_newcomer(pipeline, frames, FIRST_ARRIVAL + each) for each in range(10)]
        print(f"  a newcomer waits {np.median(waits):.2f} s, and at most {max(waits):.2f}")
    for rivals in (0, 2):
        rate = rate_when_dropping(pipeline, clip, rivals)
        print(f"beside {rivals} busy processes: {rate:.1f} results a second")


if __name__ == "__main__":
    main()
