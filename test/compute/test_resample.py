"""The host's own resampling against OpenCV's."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from saliency_ros.compute.resample import enlarged, move_onto


@pytest.mark.parametrize("seed", range(12))
def test_enlarging_is_opencvs(seed):
    rng = np.random.default_rng(seed)
    values = rng.random(rng.integers(1, 40, 2), np.float32)
    shape = tuple(int(side * rng.uniform(1, 4)) for side in values.shape)
    np.testing.assert_allclose(enlarged(values, shape), cv2.resize(values, shape[::-1]), atol=1e-5)


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_moving_is_opencvs_remap_up_to_and_beyond_the_edges(seed, wraps):
    rng = np.random.default_rng(seed)
    values = rng.random(rng.integers(1, 40, 2), np.float32)
    # OpenCV 4 rounds places to a 32nd of a pixel.
    offsets = (rng.integers(-160, 160, (*values.shape, 2)) / 32).astype(np.float32)
    offsets[rng.random(values.shape) < 0.2] = 0
    y, x = np.indices(values.shape, np.float32) + offsets.transpose(2, 0, 1)[::-1]
    margin = 6 * wraps
    wider = np.pad(values, ((0, 0), (margin, margin)), "wrap")
    expected = cv2.remap(wider, x + margin, y, cv2.INTER_LINEAR, borderValue=7)
    out = np.full_like(values, 7)
    move_onto(out, values, offsets, wraps)
    np.testing.assert_allclose(out, expected, atol=1e-5)


STREAM = """
import os, cv2
from saliency_ros import Config, Pipeline
from saliency_ros.media.demo_scene import DemoScene

def threads():
    return set(os.listdir("/proc/self/task"))

frames = [DemoScene().at(1 + index / 30) for index in range(12)]
pipeline = Pipeline(Config.load(overrides={"device": "cpu", "pathways": ["dynamic"]}))
cv2.setNumThreads(1)  # Ends the pool's threads. They start again with its next job.
cv2.setNumThreads(2)
for frame in frames:
    pipeline.process(frame)
before = threads()
cv2.resize(frames[0], (2000, 2000))
print(len(threads() - before))
"""


def test_the_work_of_every_frame_leaves_opencvs_pool_asleep():
    assert subprocess.check_output([sys.executable, "-c", STREAM], text=True) == "1\n"
