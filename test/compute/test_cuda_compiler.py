"""Without a GPU: every kernel compiles for one, and the GPU's own primitives match the CPU's."""

import copy
import importlib
import os
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from scenes import EVERY_FRAME, last_result, pipeline, portrait, with_patch

import saliency_ros
from saliency_ros import Config
from saliency_ros.compute import sampling
from saliency_ros.compute.cpu import Cpu
from saliency_ros.compute.device import gaussian_taps
from saliency_ros.compute.kernel import Kernel
from saliency_ros.fusion.face_map import FaceMap
from saliency_ros.fusion.fusion import Fusion
from saliency_ros.fusion.rules import TWO_PATH_RULES
from saliency_ros.pathways.faces.yunet import YuNet
from saliency_ros.pathways.static.presets import PRESETS, Preset
from saliency_ros.pathways.static.views import ViewSet

PLANES = np.random.default_rng(0).random((2, 23, 31), np.float32)


def random_anchors(out, _):
    out[...] = np.random.default_rng(0).random(out.shape)


def all_kernels():
    found = set()
    for package in ("compute", "pathways", "fusion", "cameras"):
        path = [f"{saliency_ros.__path__[0]}/{package}"]
        for module in pkgutil.walk_packages(path, f"saliency_ros.{package}."):
            if ".gpu." not in module.name:
                values = vars(importlib.import_module(module.name)).values()
                found |= {value for value in values if isinstance(value, Kernel)}
    return found


@pytest.fixture(scope="module")
def calls():
    """Each kernel's arguments before and after its last run on small, moving frames."""
    pytest.importorskip("numba_cuda", reason="needs numba-cuda")
    recorded, run = {}, Cpu.run

    def record(cpu, kernel, *arguments):
        if kernel.function.__code__.co_varnames[0] in ("plane", "flat"):  # It only gives a shape.
            arguments = np.zeros_like(arguments[0]), *arguments[1:]
        before = copy.deepcopy(arguments)
        run(cpu, kernel, *arguments)
        recorded[kernel] = before, copy.deepcopy(arguments)

    frames = [with_patch(portrait()[0], 400 + 14 * i, 300, side=160) for i in range(3)]
    variants = [{"model": "learned", "retina__compression": True, "center_bias": True}]
    variants += [{"model": "thesis", "fusion": "information", "pathways": "static"}]
    variants += [{"model": "thesis", "fusion": rule} for rule in ("max_skewness", *TWO_PATH_RULES)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cpu, "run", record)
        for settings in variants:
            model = pipeline(working_size=64, faces__detector="viola_jones", **settings)
            last_result(model, frames)
        last_result(pipeline(working_size=64, pathways="face", faces__detector="builtin"), frames)
        small = Preset(ViewSet.of_rings([(0, 2)], 110), 32, 32, global_turns=2, power=0.8)
        patch.setitem(PRESETS, "realtime", small)
        model = pipeline(
            projection="equirectangular", working_size=64, pathways="static,dynamic", **EVERY_FRAME
        )
        last_result(model, [np.roll(frame[::8, ::8], 2 * i, 1) for i, frame in enumerate(frames)])
        face_map = FaceMap(Cpu(), Config(model="thesis"), np.zeros((24, 32), np.float32), (48, 64))
        face_map.set_faces(np.array([[10.0, 8, 20, 24, 9, 0], [22, 15, 12, 14, 7, 0]]))
        face_map()
        YuNet(Cpu(), random_anchors, np.zeros((32, 64, 3), np.uint8), 0.5).on_device()
        Fusion(Cpu(), Config(), np.tile(PLANES, (2, 1, 1)), np.ones(1, np.float32))()
        Cpu().run(sampling.resize, np.zeros((2, 9, 40), np.float32), PLANES, True)
        Cpu().run(sampling.blur_along, np.zeros_like(PLANES), PLANES, gaussian_taps(0.6), 1)
    assert set(recorded) == all_kernels()
    return recorded


def test_every_kernel_gives_the_cpus_result_on_simulated_gpu_threads(calls):
    named = [(k.function.__module__, k.function.__name__, *both) for k, both in calls.items()]
    output = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("simulate.py")],
        input=pickle.dumps(named),
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        timeout=120,
    )
    assert len(output.splitlines()) == len(calls)


def test_every_kernel_compiles_for_a_gpu(calls, monkeypatch):
    from saliency_ros.compute.gpu.compiler import cuda, for_cuda

    # A call to a device function asks the driver which GPU to compile for.
    hopper = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: hopper)
    for kernel, (arguments, _) in calls.items():
        types = tuple(map(numba.typeof, arguments))
        ptx, _ = cuda.compile_ptx(for_cuda(kernel), types, cc=(9, 0), fastmath=True)
        assert ".entry" in ptx


@pytest.mark.parametrize("cubic", [False, True])
@pytest.mark.parametrize("shape", [(2, 46, 62), (2, 12, 16), (2, 100, 37)])
def test_the_resize_kernel_matches_opencv(shape, cubic):
    ours, theirs = np.zeros((2, *shape), np.float32)
    Cpu().run(sampling.resize, ours, PLANES, cubic)
    Cpu().resize(theirs, PLANES, cubic)
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_the_blur_kernel_matches_opencv():
    across, ours, theirs = np.zeros((3, *PLANES.shape), np.float32)
    Cpu().run(sampling.blur_along, across, PLANES, gaussian_taps(1.3), 0)
    Cpu().run(sampling.blur_along, ours, across, gaussian_taps(1.3), 1)
    Cpu().blur(theirs, PLANES, 1.3)
    assert ours == pytest.approx(theirs, abs=1e-5)
