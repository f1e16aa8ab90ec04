from dataclasses import replace

import numpy as np
import pytest
from results import outputs, person, region
from scenes import portrait
from scipy.spatial.transform import Rotation
from sphere import axes, direction

from saliency_ros import Config
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.media.writers.overlay import draw_overlay
from saliency_ros.messages.humans import HUMAN_TOPICS, personal_topics
from saliency_ros.messages.image_message import ImageDecoder

FRAME = portrait()[0]
LARGE = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)


def built(out, topic):
    return out.messages((HUMAN_TOPICS | personal_topics(out))[topic][1])


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize(
    ("box", "rows", "columns"),
    [
        ((1000, 400, 100, 200), (350, 650), (975, 1125)),
        ((1910, 0, 10, 10), (0, 96), (1824, 1920)),
        ((0, 0, 1920, 1080), (0, 1080), (0, 1920)),
    ],
)
def test_the_gaze_view_is_the_frames_own_pixels_upright(rotation, box, rows, columns):
    gaze = region(1, box, size=(1920, 1080))
    expected = np.rot90(LARGE[slice(*rows), slice(*columns)], -rotation // 90)
    colour, grey = (
        outputs(picture, {"camera.rotation": rotation}, gaze=gaze).gaze_view()
        for picture in (LARGE, LARGE[..., 1])
    )
    assert (colour.encoding, grey.encoding) == ("bgr8", "bgr8")
    assert np.array_equal(ImageDecoder()(colour), expected)
    assert np.array_equal(ImageDecoder()(grey), expected[..., [1, 1, 1]])


def test_there_is_no_gaze_view_of_what_was_not_seen():
    gaze = region(1, (600, 200, 40, 40))
    assert outputs(FRAME, gaze=gaze).gaze_view()
    assert outputs(FRAME).gaze_view() is None
    assert outputs(FRAME, gaze=replace(gaze, direction=direction(120, 0))).gaze_view() is None
    assert outputs(np.broadcast_to(np.uint8(0), FRAME.shape), gaze=gaze).gaze_view() is None


@pytest.mark.parametrize(("left", "marked"), [(100, (160, 176)), (575, (559, 575))])
def test_a_speaker_is_marked_beside_the_mouth(left, marked):
    quiet, speaking = (
        draw_overlay(FRAME, outputs(FRAME, people=(each,)).result)
        for each in (person(1, (0, 0, 9, 9), (left, 100, 60, 80), speaking=s) for s in (0.2, 0.9))
    )
    rows, columns = np.nonzero((quiet != speaking).any(axis=2))
    assert marked[0] <= columns.min() < columns.max() <= marked[1] and abs(rows.mean() - 160) < 2


def test_faces_and_bodies_have_names_of_their_own_that_a_reset_does_not_repeat():
    people = (
        person(1, (64, 48, 128, 432), (96, 48, 32, 48)),
        person(2, (300, 50, 100, 300)),
        person(3, (500, 50, 40, 50), (500, 50, 40, 50)),
    )
    out = outputs(FRAME, people=people)
    faces, bodies = (built(out, f"/humans/{each}/tracked")[0].ids for each in ("faces", "bodies"))
    assert (faces, bodies) == (["f1_0", "f3_0"], ["b1_0", "b2_0"])
    (match,) = built(out, "/humans/candidate_matches")
    assert (match.id1, match.id1_type, match.id2, match.id2_type) == ("f1_0", 2, "b1_0", 3)
    (roi,) = built(out, "/humans/bodies/b1_0/roi")
    assert (roi.xmin, roi.ymin, roi.xmax, roi.ymax, roi.c) == (0.1, 0.1, 0.3, 1, 0.5)
    face = ImageDecoder()(*built(out, "/humans/faces/f1_0/cropped"))
    assert face.shape == (128, 128, 3) and not face[:, :20].any() and not face[:, -20:].any()
    assert face[:, 22:106].mean() == pytest.approx(FRAME[48:96, 96:128].mean(), abs=2)
    assert not personal_topics(out).keys() & personal_topics(replace(out, since_ns=10**7)).keys()


@pytest.mark.parametrize(("left", "edges"), [(608, (0.95, 1)), (632, (0, 0.05))])
def test_a_box_over_the_seam_keeps_its_larger_part(left, edges):
    camera = SphericalCamera(Config(projection="equirectangular"), (320, 640))
    picture = np.full((320, 640, 3), 200, np.uint8)
    picture[:, :320] = 100
    out = outputs(picture, people=(person(1, (left, 140, 40, 40)),), panorama=camera)
    (roi,) = built(out, "/humans/bodies/b1_0/roi")
    assert (roi.xmin, roi.xmax) == edges
    body = ImageDecoder()(*built(out, "/humans/bodies/b1_0/cropped"))
    assert (body[20, 2, 0], body[20, -3, 0]) == (200, 100)


# Forward, to their left and up, in metres. It is not the head that the package assumes.
HEAD = np.array([[0, -30, 0], [0, 30, 0], [27, 0, -33], [3, -24, -69], [3, 24, -69]]) / 1000
FACING_THE_CAMERA = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])


@pytest.mark.parametrize("frame_axes", ["optical", "body"])
@pytest.mark.parametrize("turn", [(0, 0, 0), (50, 0, 0), (-30, 20, 10), (10, -25, 180), None])
def test_a_face_frame_is_between_the_eyes_with_x_out_of_the_face(turn, frame_axes):
    place, head = 1.5 * direction(20, 10), axes(*turn or (20, 10)) @ FACING_THE_CAMERA
    points = place + HEAD @ head.T
    pixels = points[:, :2] / points[:, 2:] * 320 / np.tan(np.radians(30)) + (320, 240)
    x, y = np.rint(pixels[:2].mean(axis=0)).astype(int).tolist()
    face = person(1, (0, 0, 9, 9), (x - 30, y - 30, 60, 60)).face
    face = replace(face, distance=1.5, landmarks=tuple(map(tuple, pixels)) if turn else ())
    (message,) = built(outputs(FRAME, {"frame_axes": frame_axes}, faces=(face,)), "/tf")
    names = [(each.header.frame_id, each.child_frame_id) for each in message.transforms]
    assert names == [("camera", "face_f1_0"), ("face_f1_0", "gaze_f1_0")]

    to_frame = np.eye(3) if frame_axes == "optical" else [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    links = [each.transform for each in message.transforms]
    shift = [getattr(links[0].translation, axis) for axis in "xyz"]
    found, gaze = (Rotation.from_quat([getattr(e.rotation, a) for a in "xyzw"]) for e in links)
    assert shift == pytest.approx(to_frame @ place, abs=0.003)
    assert np.degrees((found.inv() * Rotation.from_matrix(to_frame @ head)).magnitude()) < 7
    assert gaze.apply([[0, 0, 1], [0, 1, 0]]) == pytest.approx(np.array([[1, 0, 0], [0, 0, -1]]))
