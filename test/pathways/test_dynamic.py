import cv2
import numpy as np
import oracle
import pytest
from scenes import last_result, measured_flow, peak, pipeline, scenery, view, with_noise, with_patch

SCENE = scenery()


@pytest.fixture(scope="module")
def model():
    return pipeline(model="thesis", pathways="dynamic")


@pytest.mark.parametrize("name", ["astronaut", "gravel"])
@pytest.mark.parametrize("shift", [(0.5, 0.25), (1.75, -1.0), (-6.5, 4.0)])
def test_flow_of_a_translating_photograph(name, shift):
    scene = scenery(name)
    flow = measured_flow(view(scene, 100, 100), view(scene, 100 - shift[0], 100 - shift[1]))
    textured = cv2.blur(view(scene, 100, 100).max(axis=2), (15, 15)) > 8  # Black shows no motion.
    assert oracle.angular_error(flow, np.array(shift))[textured].mean() <= 1.1


def test_flow_of_a_diverging_photograph():
    flow = measured_flow(view(SCENE, 100, 100), view(SCENE, 100, 100, zoom=1 / 1.01))
    y, x = np.mgrid[:480, :640]
    assert oracle.angular_error(flow, 0.01 * np.dstack([x - 320, y - 240])).mean() <= 2


def test_flow_on_middlebury(data):
    errors = []
    for pair in (data / "eval/flow").iterdir():
        truth = cv2.readOpticalFlow(str(pair / "flow10.flo"))
        known = (np.abs(truth) < 1e9).all(axis=2)
        flow = measured_flow(*(cv2.imread(str(pair / f"frame1{i}.png")) for i in (0, 1)))
        errors.append(oracle.angular_error(flow[known], truth[known]).mean())
    assert len(errors) == 4
    assert np.mean(errors) <= 7.5


@pytest.mark.parametrize(
    ("speed", "roll", "zoom", "noise"),
    [(2.5, 0, 1, 0), (9, 0.4, 1, 2), (4, 0, 1.01, 2), (35, 0, 1, 3)],
)
def test_a_moving_camera_sees_only_what_moves(model, speed, roll, zoom, noise):
    rng = np.random.default_rng(0)
    views = [view(SCENE, 20 + speed * i, 90 + i, degrees=roll * i, zoom=zoom**i) for i in range(6)]
    still = last_result(model, [with_noise(frame, noise, rng) for frame in views])
    assert still.maps["dynamic"].max() < 0.05
    assert still.gaze is None

    frames = [with_patch(frame, 450, 150 + 5 * i) for i, frame in enumerate(views)]
    result = last_result(model, [with_noise(frame, noise, rng) for frame in frames])
    assert np.abs(np.subtract(result.regions[0].point, (450, 165))).max() < 45
    assert np.abs(peak(result.maps["dynamic"]) - (450, 165)).max() < 55


def test_fixed_camera_leaves_a_pan_in():
    model = pipeline(model="thesis", pathways="dynamic", motion__fixed_camera=True)
    result = last_result(model, [view(SCENE, 20 + 3 * i, 90) for i in range(4)])
    assert np.median(result.maps["dynamic"]) > 0.5


def test_a_thing_before_a_bare_wall_is_not_taken_for_the_background(model):
    wall = np.full((480, 640, 3), 180, np.uint8)
    result = last_result(model, [with_patch(wall, 200 + 4 * i, 300) for i in range(6)])
    assert np.abs(np.subtract(result.regions[0].point, (212, 300))).max() < 30


def test_the_median_forgets_a_single_jolt(model):
    frames = [with_patch(SCENE[:480, :640], 300 + 4 * (i >= 4), 200) for i in range(5)]
    assert last_result(model, frames).maps["dynamic"].max() < 0.05
    assert last_result(model, frames[-2:]).maps["dynamic"].max() > 0.9


def test_a_change_of_exposure_or_of_scene_is_not_motion(model):
    frame = view(SCENE, 50, 50)
    brightening = [cv2.convertScaleAbs(frame, alpha=0.7 + 0.03 * index) for index in range(6)]
    assert last_result(model, brightening).gaze is None
    assert last_result(model, [frame, scenery("coffee", (640, 480))]).gaze is None


@pytest.mark.parametrize("stage", ["retina__compression", "retina__magnocellular"])
def test_the_optional_retina_stages_keep_the_flow_right(stage):
    frames = view(SCENE, 100, 100), view(SCENE, 98, 101)
    flow = measured_flow(*frames, **{stage: True})
    assert oracle.angular_error(flow, np.array([2, -1])).mean() <= 1.1
    assert not np.array_equal(flow, measured_flow(*frames))
