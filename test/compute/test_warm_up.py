"""With a cold cache, a kernel that the warm-up missed would stop a live stream for seconds."""

import subprocess
import sys

import pytest

STREAM = """
import sys
from saliency_ros import Config, Pipeline
from saliency_ros.compute.kernel_cache import _Cache
from saliency_ros.media.demo_scene import DemoPanorama, DemoScene

settings = dict(each.split("=") for each in ("device=cpu", *sys.argv[1:]))
pipeline, load = Pipeline(Config.load(overrides=settings)), _Cache.load_overload
_Cache.load_overload = lambda self, *more: print(self._dispatcher) or load(self, *more)
scene = DemoPanorama() if "projection" in settings else DemoScene()
for index in range(12):
    pipeline.process(scene.at(1 + index / 30))
"""


@pytest.mark.parametrize("setting", ["model=learned", "model=thesis", "projection=equirectangular"])
def test_nothing_is_left_to_compile_once_a_pipeline_is_made(setting):
    assert subprocess.check_output([sys.executable, "-c", STREAM, setting], text=True) == ""
