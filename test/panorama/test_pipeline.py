import cv2
import numpy as np
import oracle
import pytest
from photographs import photograph
from scenes import last_result, pipeline, with_noise
from sphere import as_fisheyes, axes, degrees_between, direction, pasted, room, seen_by, with_face

from saliency_ros.media.sources import open_source
from saliency_ros.media.writers.overlay import draw_overlay

TENTH = 10**8
GRAVEL = photograph("gravel")[:96, :96]


def sphere(**settings):
    return pipeline(**{"projection": "equirectangular"} | settings)


@pytest.fixture(scope="module")
def whole(yunet):
    return sphere(faces__model=yunet)


@pytest.fixture(scope="module")
def faces(yunet):
    return sphere(faces__model=yunet, pathways="face")


@pytest.fixture(scope="module")
def faceless():
    return sphere(pathways="static,dynamic")


@pytest.mark.parametrize("preset", ["realtime", "quality"])
def test_half_a_turn_rolls_the_map_and_the_seam_does_not_show(preset):
    model, image = sphere(pathways="static", panorama__preset=preset), with_face(room(), 180, 0, 8)
    first, second = (
        last_result(model, [each]).saliency for each in (image, np.roll(image, 960, 1))
    )
    assert oracle.correlation(np.roll(first, 320, 1), second) >= 0.98
    assert np.abs(first[:, 0] - first[:, -1]).max() < 0.06


@pytest.mark.parametrize("settings", [{"panorama__preset": "paper2018"}, {"panorama__step": 60}])
def test_cube_presets_find_a_face_under_either_model(settings):
    model = sphere(model="thesis", pathways="static", **settings)
    gaze = model.process(with_face(room(), -70, 10, 8)).gaze
    assert degrees_between(gaze.direction, direction(-70, 10)) < 5


@pytest.mark.parametrize(
    "place", [(0, 0), (180, 0), (45, 10), (-135, 40), (100, -39), (30, 65), (-160, -75), (10, 88)]
)
def test_a_face_three_metres_away_is_found_within_300_ms(faces, place):
    appeared = with_face(room(), *place)
    (face,) = last_result(faces, [room(), *[appeared] * 3], TENTH).faces
    assert degrees_between(face.direction, direction(*place)) < 1


@pytest.mark.parametrize("degrees", [5, 16])
@pytest.mark.parametrize("yaw", [180, 135])
def test_a_person_across_the_seam_or_two_sectors_is_one_face_and_one_region(whole, yaw, degrees):
    image = with_face(room(), yaw, 5, degrees)
    result = last_result(whole, [image])
    (face,) = result.faces
    assert degrees_between(face.direction, direction(yaw, 5)) < 1.5
    near = [r for r in result.regions if degrees_between(r.direction, face.direction) < 15]
    assert near == [result.gaze]
    assert result.gaze.id == face.id
    x, _, width, _ = face.box
    assert width == pytest.approx(degrees * 1920 / 360, rel=0.25)
    assert (0 <= x < 1920, x + width > 1920) == (True, yaw == 180)
    green = (draw_overlay(image, result) == (90, 235, 90)).all(axis=2)
    assert (green[:, 0].any(), green[:, -1].any()) == (yaw == 180,) * 2


def test_a_person_who_walks_up_behind_a_turning_robot_stays_one_face(whole):
    whole.reset()
    for step in range(7):
        world, robot = with_face(room(), 170 + step, 0, 4 + 0.3 * step), axes(-7 * step, 0)
        result = whole.process(seen_by(world, robot), step * TENTH)
        (face,) = result.faces
        assert degrees_between(robot @ face.direction, direction(170 + step, 0)) < 3
        assert degrees_between(result.gaze.direction, face.direction) < 4


@pytest.mark.parametrize("turn", [(1.3, 0, 0), (12, 0, 0), (3, 1.5, -1)])
def test_the_robots_turning_is_not_motion_but_a_thing_at_the_seam_is(faceless, turn):
    robots = [axes(*np.multiply(turn, step)) for step in range(4)]
    still = last_result(faceless, [seen_by(room(), robot) for robot in robots], TENTH)
    assert still.maps["dynamic"].max() < 0.05
    yaw = 180 + 3 * turn[0]
    worlds = [pasted(room(), GRAVEL, yaw, 2 * step - 6, 14) for step in range(4)]
    gaze = last_result(faceless, list(map(seen_by, worlds, robots)), TENTH).gaze
    assert gaze.cue == "dynamic"
    assert degrees_between(robots[-1] @ gaze.direction, direction(yaw, -1)) < 8


def on_the_floor():
    return [pasted(room(), photograph("chelsea"), 60 + 3 * i, -55, 16) for i in range(4)]


def test_something_moving_on_the_floor_beats_the_equator_prior(faceless):
    gaze = last_result(faceless, on_the_floor(), TENTH).gaze
    assert degrees_between(gaze.direction, direction(67, -55)) < 8


def test_the_equator_prior_can_be_turned_off(faceless):
    plain = sphere(pathways="static", panorama__equator_prior=False).process(room()).maps["static"]
    ratio = last_result(faceless, [room()]).maps["static"] / plain
    assert ratio[-5].mean() < 0.6 * ratio[160].mean()


@pytest.mark.parametrize("how", ["file", "elevation"])
def test_the_robots_body_is_ignored(tmp_path, yunet, how):
    mask = np.full((100, 200), 255, np.uint8)
    mask[68:] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    file, elevation = {"panorama__mask": tmp_path / "mask.png"}, {"panorama__min_elevation": -32}
    model = sphere(faces__model=yunet, **file if how == "file" else elevation)
    result = last_result(model, [with_face(f, -90, -50, 6) for f in on_the_floor()], TENTH)
    assert not result.faces
    assert not result.saliency[222:].any()
    assert result.saliency.max() > 0.5


@pytest.mark.parametrize("mount", [(0, 0, 180), (30, -40, 0)])
def test_a_mounted_camera_gives_level_maps_and_its_own_directions(whole, yunet, mount):
    world = with_face(room(), 60, 10, 6)
    names = ("panorama__mount__yaw", "panorama__mount__pitch", "panorama__mount__roll")
    model = sphere(faces__model=yunet, **dict(zip(names, mount, strict=True)))
    frame = seen_by(world, axes(*mount))
    result = model.process(frame)
    assert oracle.correlation(result.saliency, last_result(whole, [world]).saliency) > 0.98
    assert degrees_between(axes(*mount) @ result.gaze.direction, direction(60, 10)) < 1
    view = result.panorama.view(frame, result.gaze.direction)
    upright = pipeline(pathways="face", faces__model=yunet).process(view).faces[0]
    assert upright.point == pytest.approx((240, 180), abs=6)
    heat = result.panorama.lay_over_input(result.saliency)
    assert heat[tuple(np.int32(np.divide(result.gaze.point, 3))[::-1])] > 0.8


@pytest.mark.parametrize("yaw", [20, 90, 200])
def test_dual_fisheye_gives_what_the_equirectangular_image_gives(whole, yunet, yaw):
    world = with_face(room(), yaw, -10, 6)
    result = sphere(projection="dual_fisheye", faces__model=yunet).process(as_fisheyes(world))
    assert oracle.correlation(result.saliency, last_result(whole, [world]).saliency) > 0.97
    (face,) = result.faces
    assert degrees_between(face.direction, direction(yaw, -10)) < 1
    x, y, width, height = face.box
    assert x <= face.point[0] <= x + width <= x + 80
    assert y <= face.point[1] <= y + height


@pytest.mark.parametrize(
    ("name", "point"),
    [("dual_fisheye.jpg", (2470, 650)), ("gear360_dual_fisheye.mp4", (2450, 1410))],
)
def test_the_defaults_find_the_photographer_in_real_fisheye_images(data, yunet, name, point):
    frame = next(open_source(str(data / "inputs" / name)).frames()).image
    gaze = sphere(projection="dual_fisheye", faces__model=yunet).process(frame).gaze
    assert gaze.cue == "face"
    assert gaze.point == pytest.approx(point, abs=90)


@pytest.mark.parametrize("shape", [(1920, 3840, 3), (301, 599), (1, 1, 3)])
def test_a_dark_noisy_sphere_of_any_size_is_near_zero(faceless, shape):
    rng = np.random.default_rng(0)
    result = last_result(faceless, [with_noise(np.full(shape, 12), 4, rng) for _ in range(2)])
    assert (result.saliency.shape, result.gaze) == ((320, 640), None)
    assert result.saliency.max() < 0.05
