"""The paced pipeline against the truth, and against one that runs everything on every frame."""

import cv2
import numpy as np
import oracle
import pytest
from photographs import photograph
from scenes import EVERY_FRAME, FRAME_NS, pipeline, portrait, scenery, view, with_noise, with_patch
from sphere import degrees_between, direction, pasted, room, with_face

from saliency_ros import Config, SaliencyError
from saliency_ros.compute.cpu import Cpu
from saliency_ros.media.demo_scene import DemoScene
from saliency_ros.media.sources import open_source
from saliency_ros.pacing.coarse_flow import coarse_flow
from saliency_ros.pacing.glance import Glancer
from saliency_ros.schedule.schedule import camera_for

SCENE, (PORTRAIT, FACE) = scenery(size=(1400, 900)), portrait()


def play(model, frames):
    model.reset()
    return [model.process(frame, index * FRAME_NS) for index, frame in enumerate(frames)]


def glance_at(*frames):
    camera = camera_for(Config(), frames[0].shape)
    glancer = Glancer(camera)
    return [glancer(camera, f, 1 / 30 if i else None) for i, f in enumerate(frames)][-1]


def with_visitor(frame, x, y):
    frame = frame.copy()
    frame[y : y + 150, x : x + 150] = cv2.resize(PORTRAIT[:300, 140:440], (150, 150))
    return frame


@pytest.fixture(scope="module")
def paced():
    return pipeline(faces__detector="builtin")


@pytest.mark.parametrize("shift", [(0.6, -0.4), (7, 3), (-30, 12), (110, -40)])
def test_boxes_and_maps_go_with_the_picture_even_in_a_saccade(shift):
    glance = glance_at(view(SCENE, 300, 200), view(SCENE, 300 - shift[0], 200 - shift[1]))
    boxes = np.array([[200.0, 200, 30, 36], [330, 260, 120, 120]])
    assert glance.carry_boxes(boxes, boxes) == pytest.approx(np.add(boxes, [*shift, 0, 0]), abs=0.5)
    before = cv2.GaussianBlur(
        np.pad(np.ones((1, 1), np.float32), ((120, 119), (130, 189))), (0, 0), 6
    )
    peak = np.unravel_index(glance.carry_map(before).argmax(), before.shape)
    assert peak[::-1] == pytest.approx(np.add((130, 120), np.divide(shift, 2)), abs=2)


@pytest.mark.parametrize("seed", range(8))
def test_the_coarse_flow_is_the_true_shift_at_any_size_and_exposure(seed):
    rng = np.random.default_rng(seed)
    size, shift = 2 * rng.integers(8, 50, 2), rng.uniform(-1.5, 1.5, 2)
    now, before = (
        cv2.resize(view(SCENE, *at, 8 * size)[..., 1], size, interpolation=cv2.INTER_AREA)
        for at in ((300, 50) + 8 * shift, (300, 50))
    )
    flow = coarse_flow(now, cv2.add(before, 10), 0j)
    assert flow.shape == (*now.shape, 2)
    assert np.median(np.linalg.norm(flow - shift, axis=2)) < 0.2


def test_a_box_on_something_that_has_gone_is_dropped():
    empty = view(SCENE, 300, 200)
    boxes = np.array([[250.0, 130, 50, 60], [450, 300, 60, 60]])
    kept = glance_at(with_visitor(empty, 200, 100), empty).carry_boxes(boxes, boxes)
    assert kept == pytest.approx(boxes[1:], abs=0.1)


@pytest.mark.parametrize("sigma", [0, 3, 8])
def test_noise_is_no_change_but_a_small_thing_is(sigma):
    rng, empty = np.random.default_rng(sigma), view(SCENE, 300, 200)
    frames = [with_noise(empty, sigma, rng) for _ in range(4)]
    assert glance_at(*frames).is_still
    assert not glance_at(*frames[:3], with_patch(frames[3], 500, 60, side=12)).is_still


def test_a_panning_cameras_results_stay_near_those_of_every_frame(paced):
    frames = [view(PORTRAIT, 40 * np.sin(index / 5), index) for index in range(16)]
    every = pipeline(faces__detector="builtin", **EVERY_FRAME)
    for found, expected in zip(play(paced, frames), play(every, frames), strict=True):
        assert oracle.correlation(found.maps["static"], expected.maps["static"]) > 0.95
        assert found.faces[0].point == pytest.approx(expected.faces[0].point, abs=6)
        assert found.faces[0].id == expected.faces[0].id


@pytest.mark.parametrize("pace", [0, 3])
@pytest.mark.parametrize("arrival", [30, 33, 37])
def test_a_newcomer_has_the_gaze_in_a_fifth_of_a_second(paced, pace, arrival):
    frames = [view(SCENE, 300 + pace * index, 200) for index in range(arrival + 7)]
    frames[arrival:] = [with_visitor(f, 420 - pace * i, 60) for i, f in enumerate(frames[arrival:])]
    last = play(paced, frames)[-1]
    assert [last.gaze.id] == [person.id for person in last.people]


@pytest.mark.parametrize("start", range(4))
def test_a_real_shopper_who_walks_in_is_counted_soon_whatever_the_runs_phase(paced, data, start):
    """With every rate at 0 they count from frame 27, and then they half hide another."""
    frames = list(open_source(str(data / "eval/people/shop.mp4")).frames())[start:]
    paced.reset()
    counts = [len(paced.process(frame.image, frame.stamp_ns).people) for frame in frames]
    assert set(counts[28 - start :]) == {3}


def test_a_small_fast_ball_keeps_its_region():
    """It crosses a picture, against the camera's pan. The truth is the scene's own formula."""
    scene, indices = DemoScene(), np.arange(215, 255)
    results = play(pipeline(pathways="static,dynamic"), [scene.at(each / 30) for each in indices])
    phases = indices * 2 * np.pi / 300
    ball = 320 + 120 * np.cos(phases) + 130 * np.sin(3 * phases), 240 + 150 * np.cos(3 * phases)
    errors = np.hypot(*(np.transpose([result.regions[0].point for result in results]) - ball))
    assert np.percentile(errors[8:], 75) < 20


def test_after_a_cut_the_new_picture_has_its_own_result_at_once(paced):
    alone = play(paced, [PORTRAIT])[0]
    after = play(paced, [view(SCENE, 300 + index, 200) for index in range(3)] + [PORTRAIT])[-1]
    assert np.array_equal(after.maps["static"], alone.maps["static"])
    assert [face.box for face in after.faces] == [face.box for face in alone.faces] != []


def test_nothing_of_a_saccade_outlasts_a_reset(paced):
    frames = [view(SCENE, 300 + 5 * index, 200) for index in range(4)]
    expected = play(pipeline(faces__detector="builtin"), frames)[-1]
    play(paced, [view(SCENE, x, 200) for x in (300, 250, 160)])
    assert np.array_equal(play(paced, frames)[-1].saliency, expected.saliency)


def test_a_still_scene_costs_few_runs_and_a_late_panorama_no_more_than_a_punctual_one(monkeypatch):
    calls, network = [], Cpu.network

    def counted(device, model):
        run = network(device, model)
        return lambda *arrays: (calls.append(1), run(*arrays))

    monkeypatch.setattr(Cpu, "network", counted)
    model = pipeline(faces__detector="builtin")
    calls.clear()
    play(model, [PORTRAIT] * 90)
    assert len(calls) <= 4

    model = pipeline(projection="equirectangular", faces__detector="builtin")
    model.process(room(), 0)
    for index in range(1, 5):
        calls.clear()
        model.process(np.roll(room(), 40 * index, 1), index * 10**9)
        assert len(calls) == 2


def test_on_a_turning_sphere_a_newcomer_has_the_gaze_in_time_and_stays_in_place():
    model = pipeline(projection="equirectangular", faces__detector="builtin")
    worlds = [room()] * 6 + [with_face(room(), 150, 0, 8)] * 24
    results = play(model, [np.roll(world, 8 * i, 1) for i, world in enumerate(worlds)])
    for index, result in enumerate(results[6 + 12 :], 6 + 12):  # It crosses the seam.
        (face,) = result.faces
        assert degrees_between(face.direction, direction(150 + 1.5 * index, 0)) < 1.5
        assert result.gaze.id == face.id


def test_a_preset_that_runs_as_a_whole_keeps_its_people_between_runs():
    settings = {"panorama__step": 90, "rates__static": 5, "pathways": "static"}
    world = pasted(room(), photograph("astronaut"), 100, 0, 50)
    results = play(pipeline(projection="equirectangular", **settings), [world] * 2)
    assert (
        [each.box for each in results[1].people] == [each.box for each in results[0].people] != []
    )


@pytest.mark.parametrize("rate", [-1, "fast", True, float("nan"), 1e9])
def test_a_rate_that_makes_no_sense_is_refused_by_name(rate):
    with pytest.raises(SaliencyError, match=r"rates\.face should be auto, 0, or from"):
        Config.load(overrides={"rates.face": rate})
