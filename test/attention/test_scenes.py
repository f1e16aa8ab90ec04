"""The whole pipeline on rendered scenes."""

from itertools import groupby

import cv2
import numpy as np
import pytest
from scenes import pipeline, portrait, with_noise
from stage import LENS, degrees_between, drive, play, shot

from saliency_ros import Calibration, SaliencyError
from saliency_ros.simulation.room import ball, person, poster, towards


@pytest.fixture(scope="module")
def model(yunet):
    return pipeline(faces__model=yunet)


@pytest.fixture(autouse=True)
def _afresh(request):
    if "model" in request.fixturenames:
        request.getfixturevalue("model").reset()


def test_four_seated_people_are_visited_in_turn(model):
    yaws, rng = np.array([-21, -7, 7, 21]), np.random.default_rng(0)

    def scene(t):
        sway = 0.4 * np.sin(t * np.array([1.1, 2.3, 1.7, 2.9]))
        seats = zip(yaws + sway, (2.2, 3.0, 2.5, 2.8), strict=True)
        return with_noise(shot([person(towards(yaw, 0, far)) for yaw, far in seats]), 2, rng)

    results = [result for _, result in play(model, scene, 10, rate=10)]
    seats = [np.abs(yaws - np.degrees(np.arcsin(r.gaze.direction[0]))).argmin() for r in results]
    looks = [(seat, len(list(run))) for seat, run in groupby(seats)]
    assert len(set(seats)) == 4 and 3 <= len(looks) - 1 <= 25
    assert min(frames for _, frames in looks[:-1]) >= 5
    assert {face.id for result in results for face in result.faces} == {1, 2, 3, 4}


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize("pathways", ["static,dynamic", "static,dynamic,face"])
def test_someone_who_enters_is_looked_at_within_300_ms(pathways, rate):
    def yaw(t):
        return -37 + 25 * t

    def scene(t):
        return shot([poster("coffee", 12, 6), person(towards(yaw(t), 0, 2))])

    entered = (37 - 30) / 25  # When the middle of the face does.
    for t, result in play(pipeline(pathways=pathways), scene, 0.9, rate):
        if t >= entered + 0.3:
            assert abs(np.degrees(np.arcsin(result.gaze.direction[0])) - yaw(t)) < 7


@pytest.mark.parametrize("kind", ["learned", "thesis"])
@pytest.mark.parametrize("sigma", [0, 3, 25])
def test_a_blank_wall_or_noise_gives_no_target(kind, sigma):
    wall, rng = np.full((480, 640, 3), 120, np.uint8), np.random.default_rng(0)
    results = play(pipeline(model=kind), lambda t: with_noise(wall, sigma, rng), 0.3)
    assert not any(result.gaze for _, result in results)


@pytest.mark.parametrize(("yaw", "turn"), [(-60, 0.7), (-34, 0.6)], ids=["away", "to a shoulder"])
def test_someone_keeps_their_id_while_the_head_turns_from_them_and_back(model, yaw, turn):
    cards = [person(towards(0, -2, 1.6))]

    def scene(t):
        share = np.interp(t, np.cumsum([0.3, turn, 0.9, turn]), [0, 1, 1, 0])
        return shot(cards, share * yaw, share * 10)

    results = [result for _, result in play(model, scene, 1.4 + 2 * turn, rate=15)]
    assert {each.id for result in results for each in result.people} == {1}
    assert results[-1].people


def test_what_was_seen_is_still_inhibited_after_a_turn_of_40_degrees_and_back():
    cards = [poster("coffee", -14, 0), poster("astronaut", 2, 0)]

    def looks(inhibition):
        model = pipeline(pathways="static,dynamic", gaze__inhibition=inhibition)
        turns = [0.4, 0.9, 1.0, 1.5], [0, 40, 40, 0]
        results = play(model, lambda t: shot(cards, np.interp(t, *turns)), 2.3, rate=15)
        return results[0][1], results[-1][1]

    first, last = looks(5)
    assert last.regions[0].id == first.gaze.id
    assert last.gaze.id == first.regions[1].id
    first, last = looks(0)
    assert last.gaze.id == first.gaze.id


@pytest.mark.parametrize("sideways", [False, True])
def test_a_walker_wins_over_near_clutter(model, sideways):
    scene, walker = drive(sideways, pace=-0.6)
    results = play(model, scene, 1.9, rate=15)
    assert all(degrees_between(r.gaze.direction, walker(t)) < 6 for t, r in results[4:])


@pytest.mark.parametrize(
    ("lens", "distortion"),
    [("plumb_bob", (-0.3, 0.1, 0.002, -0.001, 0)), ("equidistant", (0.05, -0.01, 0.002, 0))],
)
@pytest.mark.parametrize("kind", ["learned", "thesis"])
def test_the_direction_of_a_known_point_through_a_distorted_lens(lens, distortion, kind):
    point, k = (
        np.array([[[0.9, -0.55, 1.5]]]),
        np.array([[400, 0, 330], [0, 405, 235], [0, 0, 1.0]]),
    )
    project = cv2.fisheye.projectPoints if lens == "equidistant" else cv2.projectPoints
    x, y = project(point, np.zeros(3), np.zeros(3), k, np.array(distortion, float))[0].ravel()
    frame = np.full((480, 640, 3), 110, np.uint8)
    cv2.circle(frame, (round(16 * x), round(16 * y)), 16 * 7, (0, 0, 255), -1, cv2.LINE_AA, 4)
    model = pipeline(pathways="static", model=kind)
    model.calibration = Calibration(
        width=640,
        height=480,
        fx=400,
        fy=405,
        cx=330,
        cy=235,
        distortion_model=lens,
        distortion=distortion,
    )
    assert degrees_between(model.process(frame).gaze.direction, point.ravel()) < 0.5


@pytest.mark.parametrize(("yaw", "metres"), [(0, 1.0), (-22, 1.6), (10, 3.0)])
def test_a_faces_range_comes_from_its_size(model, yaw, metres):
    result = model.process(shot([person(towards(yaw, 0, metres))]))
    assert result.gaze.distance == result.faces[0].distance == pytest.approx(metres, rel=0.15)


@pytest.mark.parametrize(("kind", "unit"), [(np.float32, 1), (np.uint16, 1000)])
def test_depth_gives_the_range_through_holes_and_where_it_has_any(kind, unit):
    model, place = pipeline(pathways="static"), towards(20, 5, 1.5)
    frame, depth = shot([ball(place)]), np.full((240, 320), place[2] * unit, kind)
    depth[::2, ::3] = 0 if unit > 1 else np.nan
    assert model.process(frame, depth=depth).gaze.distance == pytest.approx(1.5, rel=0.02)
    model.reset()
    assert model.process(frame, depth=depth * 0).gaze.distance is None


def test_a_bias_and_the_weights_steer_a_running_pipeline():
    model = pipeline(pathways="static,dynamic")

    def side(seconds):
        def scene(t):
            return shot([poster("astronaut", -15, 0), ball(towards(15, 10 * t - 5, 2))])

        return np.sign(play(model, scene, seconds, rate=10)[-1][1].gaze.direction[0])

    assert side(0.8) == 1
    model.bias = np.array([[255, 0]], np.uint8)
    assert side(0.8) == -1
    model.bias = None
    model.adjust({"weights.static": 0})
    assert side(0.8) == 1
    model.adjust({"weights": {"dynamic": 0}})
    assert model.process(shot([ball(towards(0, 0, 2))])).saliency.max() == 0
    with pytest.raises(SaliencyError, match="working_size takes a new Pipeline"):
        model.adjust({"working_size": 320})


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_camera_gives_the_upright_result_in_its_own_pixels(degrees):
    upright = pipeline(faces__cascade__interval=1)
    expected, quarters = upright.process(portrait()[0]), degrees // 90
    turned = pipeline(camera__rotation=degrees)
    frame = np.rot90(portrait()[0], quarters).copy()
    turned.calibration = Calibration.from_field_of_view(frame.shape, 60)
    result = turned.process(frame)
    assert result.saliency == pytest.approx(np.rot90(expected.saliency, quarters))
    assert result.maps["face"] == pytest.approx(np.rot90(expected.maps["face"], quarters), abs=1e-5)

    def painted(face, shape):
        return cv2.rectangle(np.zeros(shape[:2], np.uint8), face.box, 1, -1)

    truth = np.rot90(painted(expected.faces[0], (480, 640)), quarters)
    assert (painted(result.faces[0], frame.shape) == truth).all()
    offset = np.subtract(result.gaze.point, np.divide(frame.shape[1::-1], 2))
    ray = np.array(result.gaze.direction)
    assert ray[:2] / ray[2] * turned.calibration.fx == pytest.approx(offset)


@pytest.mark.parametrize(
    "extra",
    [
        {"pose": np.eye(3)},
        {"pose": 2 * np.eye(4)},
        {"depth": np.zeros((4, 4), np.uint8)},
        {"depth": np.zeros((4, 4, 3))},
    ],
)
def test_a_bad_pose_or_depth_is_refused(extra):
    with pytest.raises(SaliencyError, match=next(iter(extra))):
        pipeline(pathways="dynamic", working_size=64).process(
            np.zeros((LENS.height, 9), np.uint8), **extra
        )
