"""Any placement against one CPU, on devices that are as strict as GPUs."""

from types import SimpleNamespace

import numpy as np
import pytest
import strict_device
from scenes import EVERY_FRAME, FRAME_NS, pipeline, portrait, view, with_patch
from strict_device import StrictDevice

from saliency_ros.errors import DeviceError, InputError
from saliency_ros.media.demo_scene import DemoPanorama
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.split.wiring import plan_nodes

FRAMES = [with_patch(view(portrait()[0], 3 * i, 0), 500, 300 + 6 * i) for i in range(4)]
FRAMES += [frame[:400] for frame in FRAMES[:2]]


@pytest.fixture(autouse=True)
def _gpus(monkeypatch):
    strict_device.install(monkeypatch)


def placed(gpus, **settings):
    (node,) = plan_nodes(gpus, "process")
    return pipeline(**node.parameters, **settings)


def play(model, frames):
    return [model.process(frame, index * FRAME_NS) for index, frame in enumerate(frames)]


def assert_same(found, expected, silent=()):
    for ours, theirs in zip(found, expected, strict=True):
        assert np.array_equal(ours.saliency, theirs.saliency)
        assert all(np.array_equal(ours.maps[name], theirs.maps[name]) for name in theirs.maps)
        assert (ours.faces, ours.regions, ours.gaze) == (theirs.faces, theirs.regions, theirs.gaze)
        assert ours.people == theirs.people
    for name in expected[0].maps.keys() - silent:
        assert any(result.maps[name].any() for result in expected)


@pytest.mark.parametrize("gpus", ["0", "0,1", "0,1,2,3", "cpu,2,cpu,2"])
def test_every_split_gives_one_devices_result(yunet, gpus):
    settings = {"faces__model": yunet, "working_size": 320, "model": "thesis"}
    assert_same(play(placed(gpus, **settings), FRAMES), play(pipeline(**settings), FRAMES))


@pytest.mark.parametrize("stage", ["static", "motion_filters", "motion_estimator", "face"])
def test_each_stage_apart_from_the_rest(stage):
    settings = {"faces__detector": "builtin", "working_size": 192}
    settings["model"] = "thesis" if stage.startswith("motion") else "learned"
    split = pipeline(device="cuda:1", **{f"devices__{stage}": "cuda:0"}, **settings)
    assert_same(play(split, FRAMES), play(pipeline(**settings, **EVERY_FRAME), FRAMES))


@pytest.mark.parametrize(
    ("gpus", "model", "projection"),
    [
        ("0", "learned", "pinhole"),
        ("0,1,2", "learned", "pinhole"),
        ("0,1,2,3", "thesis", "pinhole"),
        ("0,1", "learned", "equirectangular"),
    ],
)
def test_rates_that_are_given_hold_on_any_devices(gpus, model, projection):
    settings = {"rates__static": 15, "rates__dynamic": 12, "model": model, "working_size": 192}
    settings |= {"faces__detector": "builtin", "projection": projection}
    frames = [with_patch(view(portrait()[0], 3 * i, 0), 500, 300 + 6 * i) for i in range(9)]
    settings |= {"rates__face": 15} if projection == "pinhole" else {"pathways": "static,dynamic"}
    found, expected = play(placed(gpus, **settings), frames), play(pipeline(**settings), frames)
    assert_same(found, expected, silent=("face",) * (projection != "pinhole"))


def test_the_sphere_over_four_devices(yunet):
    scene = DemoPanorama()
    frames = [scene.at(index / 10) for index in range(3)]
    settings = {"faces__model": yunet, "projection": "equirectangular", "working_size": 320}
    expected = play(pipeline(**settings, **EVERY_FRAME), frames)
    assert_same(play(placed("3,0,1,2", **settings), frames), expected)


def test_on_one_device_a_frame_is_one_task(yunet):
    model = placed("0", faces__model=yunet, working_size=128)
    model.process(FRAMES[0])  # A first frame is searched twice, for small faces.
    StrictDevice.starts.clear()
    for frame in FRAMES[1:4]:
        model.process(frame)
    assert StrictDevice.starts == [["cuda:0"]] * 3


def test_the_stages_run_side_by_side(yunet):
    model = placed("0,1,2,3", faces__model=yunet, working_size=128, model="thesis")
    StrictDevice.starts.clear()
    model.process(FRAMES[0])
    assert ["cuda:1", "cuda:0", "cuda:3"] in StrictDevice.starts
    assert ["cuda:0", "cuda:3", "cuda:2"] in StrictDevice.starts


def stamped(frames):
    return [(frame, index * FRAME_NS) for index, frame in enumerate(frames)]


@pytest.mark.parametrize("gpus", ["cpu", "0", "0,1,2,3"])
def test_replay_gives_the_same_results_in_order(gpus):
    settings = {"faces__detector": "viola_jones", "working_size": 192, "model": "thesis"}
    found = list(placed(gpus, **settings).replay(stamped(FRAMES)))
    assert_same(found, play(pipeline(**settings), FRAMES))
    assert not StrictDevice.running


def test_in_replay_the_filters_run_a_frame_ahead_and_no_gpu_waits_for_the_host():
    model = placed("0,1,2,3", pathways="dynamic", working_size=128, model="thesis")
    StrictDevice.starts.clear()
    for _ in zip(range(3), model.replay(stamped(FRAMES[:4])), strict=False):
        assert len(StrictDevice.running) == 1
    assert StrictDevice.starts.count(["cuda:2", "cuda:1"]) == 3
    assert not StrictDevice.running


def test_replay_gives_every_good_frame_before_it_fails():
    model = pipeline(pathways="dynamic", working_size=128)
    results = model.replay(stamped([*FRAMES[:2], None, FRAMES[2]]))
    assert [next(results).stamp_ns for _ in range(2)] == [0, FRAME_NS]
    with pytest.raises(InputError, match="an image is"):
        next(results)


def test_what_the_source_changes_in_replay_applies_from_its_next_frame():
    model = placed("0", pathways="static,dynamic", working_size=256)

    def source():
        yield from stamped(FRAMES[:2])
        model.reset()
        model.bias = np.zeros((2, 2), np.float32)
        yield FRAMES[2], 2 * FRAME_NS

    _, before, after = model.replay(source())
    assert before.gaze and before.maps["dynamic"].any()
    assert not (after.saliency.any() or after.maps["dynamic"].any())


def test_a_camera_streams_replay_keeps_each_header_with_its_frame():
    stream = CameraStream(placed("0", pathways="dynamic", working_size=128), make=None)
    stamps = [SimpleNamespace(sec=7, nanosec=index * FRAME_NS) for index in range(4)]
    headers = [SimpleNamespace(stamp=stamp, frame_id="eye") for stamp in stamps]
    found = list(stream.replay(zip(headers, FRAMES, [0] * 4, strict=False)))
    for outputs, header, frame in zip(found, headers, FRAMES[:4], strict=True):
        assert outputs.header is header and outputs.picture is frame
        assert outputs.result.stamp_ns == 7 * 10**9 + header.stamp.nanosec


def test_a_stage_on_a_gpu_that_does_not_exist_is_an_error_even_under_auto():
    with pytest.raises(DeviceError, match="device cuda:4: this machine has 4"):
        pipeline(device="auto", devices__static="cuda:4", pathways="static")
