"""The GPU against the CPU. These need no ROS."""

import numpy as np
import oracle
import pytest
from scenes import last_result, pipeline

from saliency_ros.fusion.rules import TWO_PATH_RULES
from saliency_ros.io.demo_scene import DemoPanorama, DemoScene


@pytest.fixture(scope="module")
def frames():
    scene = DemoScene()
    return [scene.at(1 + index / 30) for index in range(8)]


def assert_same(gpu, cpu):
    for name, expected in {"saliency": cpu.saliency, **cpu.maps}.items():
        found = gpu.maps.get(name, gpu.saliency)
        assert oracle.correlation(found, expected) >= 0.999 if expected.any() else not found.any()
    for found, expected in zip(gpu.faces, cpu.faces, strict=True):
        assert found.box == pytest.approx(expected.box, abs=1)
    assert gpu.gaze.point == pytest.approx(cpu.gaze.point, abs=2)


@pytest.mark.parametrize("model", ["thesis", "learned"])
def test_the_same_results_through_changes_of_size(gpu, yunet, frames, model):
    pair = [pipeline(device=name, model=model, faces__model=yunet) for name in (gpu, "cpu")]
    for crop in (np.s_[:], np.s_[:427], np.s_[:, :333], np.s_[:]):
        results = [last_result(each, [frame[crop] for frame in frames]) for each in pair]
        assert results[0].faces
        assert_same(*results)


@pytest.mark.parametrize("rule", TWO_PATH_RULES)
def test_the_same_results_by_every_rule(gpu, yunet, frames, rule):
    settings = {"model": "thesis", "fusion": rule, "center_bias": True, "retina__compression": True}
    settings["faces__model"] = yunet
    assert_same(*(last_result(pipeline(device=name, **settings), frames) for name in (gpu, "cpu")))


@pytest.mark.parametrize("preset", ["realtime", "paper2018"])
def test_the_same_results_on_the_sphere(gpu, yunet, preset):
    scene = DemoPanorama()
    frames = [scene.at(index / 10) for index in range(5)]
    settings = {"projection": "equirectangular", "panorama__preset": preset, "faces__model": yunet}
    assert_same(*(last_result(pipeline(device=name, **settings), frames) for name in (gpu, "cpu")))


def test_auto_takes_the_gpu_and_its_memory_is_flat(gpu, yunet, frames):
    import torch

    model = pipeline(device="auto", faces__model=yunet)
    assert model.describe()["device"] == gpu
    first = last_result(model, frames)
    free = torch.cuda.mem_get_info()[0]
    for index in range(10_000):
        model.process(frames[index % len(frames)])
    assert torch.cuda.mem_get_info()[0] >= free
    assert np.array_equal(last_result(model, frames).saliency, first.saliency)
