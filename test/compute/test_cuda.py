"""The GPU against the CPU. These need no ROS."""

import numpy as np
import oracle
import pytest
import scenes
from scenes import EVERY_FRAME, FRAME_NS, last_result

from saliency_ros.errors import DeviceError
from saliency_ros.evaluation.stand_in import write_stand_in
from saliency_ros.fusion.rules import TWO_PATH_RULES
from saliency_ros.media.demo_scene import DemoPanorama, DemoScene
from saliency_ros.split.wiring import plan_nodes


def pipeline(**settings):
    """The CPU too runs everything, as a GPU does."""
    return scenes.pipeline(**EVERY_FRAME | settings)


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


def test_the_same_results_at_given_rates(gpu, yunet, frames):
    settings = {"faces__model": yunet, "rates__static": 10, "rates__dynamic": 15, "rates__face": 10}
    assert_same(*(last_result(pipeline(device=name, **settings), frames) for name in (gpu, "cpu")))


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


@pytest.mark.parametrize("gpus", ["0,cpu", "cpu,0,cpu,0", "0,cpu,0,cpu", "1", "0,1", "0,1,2,3"])
@pytest.mark.parametrize("projection", ["pinhole", "equirectangular"])
def test_a_split_in_replay_gives_the_cpus_results(gpu, yunet, frames, gpus, projection):
    try:
        (node,) = plan_nodes(gpus, "process")
    except DeviceError as error:
        pytest.skip(str(error))
    if projection != "pinhole":
        frames = [DemoPanorama().at(index / 10) for index in range(4)]
    settings = {"projection": projection, "faces__model": yunet}
    stream = [(frame, index * FRAME_NS) for index, frame in enumerate(frames)]
    *_, last = pipeline(**node.parameters, **settings).replay(stream)
    assert_same(last, last_result(pipeline(**settings), frames))


def test_replay_on_one_gpu_gives_the_results_of_one_frame_at_a_time(gpu, yunet, frames):
    model = pipeline(device=gpu, faces__model=yunet)
    stream = [(frame, index * FRAME_NS) for index, frame in enumerate(frames)]
    expected = [model.process(*each).saliency for each in stream]
    model.reset()
    assert np.array_equal([result.saliency for result in model.replay(stream)], expected)


def test_salgans_generator_gives_the_cpus_map(gpu, frames, tmp_path):
    write_stand_in(tmp_path / "salgan.npz")
    settings = {"network__weights": tmp_path / "salgan.npz", "pathways": "static"}
    found, expected = (
        pipeline(device=name, **settings).process(frames[0]) for name in (gpu, "cpu")
    )
    assert oracle.correlation(found.saliency, expected.saliency) >= 0.999


def test_auto_takes_the_gpu_and_its_memory_is_flat(gpu, yunet, frames):
    from cupy.cuda.runtime import memGetInfo

    model = pipeline(device="auto", faces__model=yunet)
    assert model.describe()["device"] == gpu
    first = last_result(model, frames)
    free = memGetInfo()[0]
    for index in range(3000):
        model.process(frames[index % len(frames)])
    assert memGetInfo()[0] >= free
    assert np.array_equal(last_result(model, frames).saliency, first.saliency)
