"""What moves in the world, and what only seems to."""

import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
from photographs import photograph
from scenes import last_result, pipeline, portrait, speed_of
from stage import LENS, clutter, degrees_between, panorama, play, shot

from saliency_ros import Calibration
from saliency_ros.cameras.sphere import rotation
from saliency_ros.pathways.motion.filters import CELL
from saliency_ros.simulation.room import person, poster

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import walks


@pytest.fixture(scope="module")
def model():
    return pipeline(pathways="dynamic")


@pytest.fixture(scope="module")
def view():
    return walks.panning(photograph("chelsea"), seconds=2.2)


def false_and_found(model, shots, fault=iter):
    trial = walks.trial(lambda each: walks.ours(model, each), shots, [5], fault)
    return walks.shares([trial], 0.5)[0]


@pytest.mark.parametrize("name", ["office", "campus"])
def test_a_real_walk(model, data, name):
    false, found = false_and_found(model, walks.read(data / f"eval/walks/{name}.mp4"))
    assert false <= 5 and found >= 75


def test_a_real_walk_with_its_poses_and_depth(data):
    model, clip = pipeline(pathways="dynamic"), data / "eval/walks/kitchen.mp4"
    model.calibration = Calibration(width=640, height=480, fx=525, fy=525, cx=319.5, cy=239.5)
    shots = walks.with_senses(walks.read(clip), clip.with_suffix(".npz"))
    false, found = false_and_found(model, shots)
    assert false <= 2 and found >= 90


@pytest.mark.parametrize("name", sorted(walks.FAULTS.keys() - {"projector dots"}))
def test_a_panning_view_with_a_fault(model, view, name):
    false, found = false_and_found(model, view, walks.FAULTS[name])
    assert false <= 5 and found >= 85


@pytest.mark.parametrize("name", ["coffee", "astronaut"])
def test_bands_of_mains_lighting_do_not_bend_the_cameras_motion(model, name):
    shots = walks.panning(photograph(name), seconds=1)
    fields = []
    for each in (shots, walks.with_bands(shots, hertz=100)):
        model.reset()
        runs = (model.process(shot.image) for shot in each)
        fields.append([speed_of(model).camera.field.copy() for _ in runs])
    assert CELL * np.median(np.abs(np.subtract(*fields)).max(axis=(1, 2, 3))) < 1


def test_a_thin_slanted_highlight_does_not_crawl_as_the_view_slides(model):
    slow = walks.panning(photograph("coffee"), seconds=3)[30:]
    assert not np.any(walks.ours(model, slow))


def test_projector_dots_are_no_motion(model, view):
    assert false_and_found(model, view, walks.with_dots)[0] <= 5


def test_a_caption_draws_no_gaze_once_the_camera_has_moved(view):
    model, on_it = pipeline(pathways="static,dynamic"), []
    for each in islice(walks.with_caption(view), 30):
        regions = model.process(each.image, round(each.seconds * 1e9)).regions
        on_it.append(any(x < 330 and y < 60 for x, y in (region.point for region in regions)))
    assert on_it[0] and not any(on_it[15:])


@pytest.mark.parametrize("since", [0.0, 0.5])
def test_a_pursued_target_is_not_taken_for_a_caption(model, view, since):
    """It is held in the centre from the start, or comes to stay put off the centre."""
    model.reset()
    for each in view[:50]:
        x, image = round(320 + 300 * min(each.seconds, since)), each.image.copy()
        image[190:290, x - 36 : x + 36] = photograph("astronaut")[60:160, 190:262]
        regions = model.process(image, round(each.seconds * 1e9)).regions
    assert regions[0].point == pytest.approx((x, 240), abs=50)


def test_with_depth_someone_who_walks_beside_the_robot_is_found():
    """By sight they could be a still thing further off."""
    model = pipeline(pathways="dynamic")
    model.calibration = LENS
    for t in np.arange(18) / 30:
        position, place = np.array([0.4 * t, 0, 0]), np.array([0.5 - 0.5 * t, -0.3, 3.0])
        depth, pose = np.full((480, 640), 6.0, np.float32), np.eye(4)
        x = round(LENS.cx + LENS.fx * (place[0] - position[0]) / 3)
        depth[100:, x - 60 : x + 60], pose[:3, 3] = 3.0, position
        image = shot([person(place)], position=position, room=6.0)
        result = model.process(image, round(t * 1e9), pose=pose, depth=depth)
    assert degrees_between(result.regions[0].direction, place - position) < 12


def test_a_drive_on_the_sphere_is_no_motion():
    model = pipeline(projection="equirectangular", pathways="dynamic")
    boxes = [*clutter(sideways=False), poster("coffee", 100, 5)]

    def scene(t):
        return panorama(boxes, rotation(10 * t), position=(0, 0, 1 + 0.5 * t))

    assert not any(result.regions for _, result in play(model, scene, 0.8, rate=10))


def test_nothing_moves_along_a_real_dual_fisheyes_seam(data):
    model = pipeline(projection="dual_fisheye", pathways="dynamic")
    video = cv2.VideoCapture(str(data / "inputs/gear360_dual_fisheye.mp4"))
    for index in range(15):
        regions = model.process(video.read()[1], index * 33_333_333).regions
        # The photographer, far below the horizon, does move.
        assert all(region.direction[1] > 0.4 for region in regions)


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_mask_hides_what_is_under_it(tmp_path, rotation):
    frame, (x, y) = portrait()
    mask = np.full((120, 160), 255, np.uint8)
    mask[: y // 4 + 25, x // 4 - 25 : x // 4 + 25] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), np.rot90(mask, rotation // 90))
    settings = {"camera__mask": tmp_path / "mask.png", "camera__rotation": rotation}
    model = pipeline(faces__detector="viola_jones", **settings)
    result = last_result(model, [np.rot90(frame, rotation // 90).copy()])
    saliency = np.rot90(result.saliency, -rotation // 90)
    assert not result.faces and saliency[: y + 90, x - 90 : x + 90].max() == 0 < saliency.max()


def test_no_speed_outlasts_a_reset(data):
    model = pipeline(pathways="dynamic", model="thesis")
    shots = walks.read(data / "eval/videos/videos/Vidyo1.mp4")[:10]
    first, second = (last_result(model, [each.image for each in shots]) for _ in range(2))
    assert np.array_equal(first.saliency, second.saliency) and first.saliency.any()
