"""Without a GPU: every kernel compiles for one, and the GPU's own primitives match the CPU's."""

import importlib
import pkgutil
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import pipeline, portrait

import saliency_ros
from saliency_ros.compute import sampling
from saliency_ros.compute.cpu import Cpu
from saliency_ros.compute.device import gaussian_taps
from saliency_ros.compute.kernel import Kernel
from saliency_ros.fusion.rules import TWO_PATH_RULES

PLANES = np.random.default_rng(0).random((2, 23, 31), np.float32)


def all_kernels():
    found = set()
    for package in ("compute", "pathways", "fusion", "geometry"):
        path = [f"{saliency_ros.__path__[0]}/{package}"]
        for module in pkgutil.walk_packages(path, f"saliency_ros.{package}."):
            if module.name != "saliency_ros.compute.cuda":
                values = vars(importlib.import_module(module.name)).values()
                found |= {value for value in values if isinstance(value, Kernel)}
    return found


def test_every_kernel_compiles_for_a_gpu(monkeypatch):
    pytest.importorskip("numba_cuda", reason="needs numba-cuda")
    from saliency_ros.compute.cuda_compiler import cuda, for_cuda

    calls = {sampling.resize: (PLANES, PLANES, True), sampling.blur: (PLANES, PLANES, PLANES[0, 0])}
    run = Cpu.run
    monkeypatch.setattr(Cpu, "run", lambda cpu, k, *a: (calls.update({k: a}), run(cpu, k, *a)))
    for rule in ("max_skewness", *TWO_PATH_RULES):
        pipeline(model="thesis", fusion=rule, working_size=64)
    pipeline(model="thesis", fusion="information", pathways="static", center_bias=True)
    pipeline(model="learned", retina__compression=True).process(portrait()[0])
    assert set(calls) == all_kernels()

    # A call to a device function asks the driver which GPU to compile for.
    hopper = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(cuda.dispatcher, "get_current_device", lambda: hopper)
    for kernel, arguments in calls.items():
        types = tuple(map(cuda.typeof, arguments))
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
    ours, theirs = np.zeros((2, *PLANES.shape), np.float32)
    Cpu().run(sampling.blur, ours, PLANES, gaussian_taps(1.3))
    Cpu().blur(theirs, PLANES, 1.3)
    assert ours == pytest.approx(theirs, abs=1e-5)
