"""Stamps, calibration, frames, depth and transforms, as bags hold them."""

import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from bags import at, camera, compressed, header, info, lines, meta, raw, read_mcap, write_bag
from scenes import on_the_face, portrait

from saliency_ros.io.bag.types import make

GREY = np.full((120, 160, 3), 110, np.uint8)
QUICK = ["device=cpu", "model=thesis", "pathways=static", "working_size=160"]
K = np.array([[400, 0, 320], [0, 400, 240], [0, 0, 1.0]])


def spot(x=125, y=35):
    return cv2.circle(GREY.copy(), (x, y), 6, (255, 255, 255), cv2.FILLED)


@pytest.fixture
def replay(saliency):
    def run(entries, *settings):
        words = [f"--set={setting}" for setting in (*QUICK, *settings)]
        bag = write_bag(Path("in"), entries)
        status, _, error = saliency("run", bag, "-o", "r.jsonl", "-o", "r.mcap", *words)
        assert status == 0, error
        return lines()

    return run


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"k": [0] * 9, "p": np.hstack([K, np.zeros((3, 1))]).ravel()},
        {"binning_x": 4, "binning_y": 4},
        {"distortion_model": "plumb_bob", "d": [-0.3, 0.1, 0.002, 0.001, 0]},
        {"distortion_model": "rational_polynomial", "d": [0.3, 0.1, 0, 0, 0, 0.7, 0.1, 0]},
        {"distortion_model": "equidistant", "d": [0.05, 0.01, 0, 0]},
    ],
)
def test_rays_project_back_through_a_calibration_for_another_size(replay, fields):
    calibration = "/cam/camera_info", at(1), info(400, (640, 480), **fields)
    (region, *_) = replay([*camera([raw(spot(), at(0))]), calibration])[0]["regions"]
    lens = cv2.fisheye if fields.get("distortion_model") == "equidistant" else cv2
    distortion = np.array(fields.get("d", [0.0] * 4))
    pixel = lens.projectPoints(np.array([[region["direction"]]]), *np.zeros((2, 3)), K, distortion)
    assert pixel[0].ravel() / 4 == pytest.approx(region["point"], abs=0.6)


def test_a_calibration_of_zeros_leaves_the_field_of_view(replay):
    calibration = "/cam/camera_info", at(0), make("sensor_msgs/CameraInfo")
    entries = [calibration, *camera([raw(spot(), at(0))])]
    (region, *_) = replay(entries, "camera.field_of_view=90")[0]["regions"]
    x, _, z = region["direction"]
    assert 80 + 80 * x / z == pytest.approx(region["point"][0], abs=0.6)


def test_odd_stamps_keep_a_track_and_a_loop_starts_afresh(replay):
    stamps = [at(900), at(900), at(902), at(901), at(903), at(0), at(1)]
    ids = [each["gaze"]["id"] for each in replay(camera([raw(spot(), t, "") for t in stamps]))]
    assert (len(set(ids[:5])), len(set(ids[5:])), ids[5] != ids[4]) == (1, 1, True)


def test_the_time_of_recording_stands_in_for_zero_stamps_which_the_outputs_keep(replay):
    records = replay(camera([raw(spot(), 0)] * 3))
    assert [record["stamp_ns"] for record in records] == [at(0), at(1), at(2)]
    assert {each.header.stamp.sec for each in read_mcap("r.mcap")["/saliency/map"]} == {0}


def test_a_body_frame_gets_x_forward(replay):
    settings = "frame_id=head", "frame_axes=body"
    x, y, z = replay(camera([raw(spot(), at(0))]), *settings)[0]["gaze"]["direction"]
    (target,) = read_mcap("r.mcap")["/saliency/gaze_target"]
    point = np.array([target.point.x, target.point.y, target.point.z])
    assert (target.header.frame_id, point / 2) == ("head", pytest.approx([z, -x, -y], abs=1e-5))


def test_a_camera_upside_down_still_finds_the_face(replay):
    entries = camera([raw(portrait()[0][::-1, ::-1], at(0))])
    settings = "pathways=face", "working_size=640", "camera.rotation=180"
    assert on_the_face(np.subtract((640, 480), replay(entries, *settings)[0]["faces"][0]["point"]))


@pytest.mark.parametrize("form", ["raw", "16UC1", "32FC1"])
def test_depth_recorded_just_after_its_image_gives_the_range(replay, form):
    if form == "raw":
        depth = raw(np.full((120, 160), 4000, "<u2").view(np.uint8), at(0))
        depth.encoding, depth.width = "16UC1", 160
    else:
        # compressed_depth_image_transport stores floats as scale / depth + offset.
        scale, offset = 10100.0, -1009.0
        value = 4000 if form == "16UC1" else scale / 4 + offset
        png = cv2.imencode(".png", np.full((120, 160), value, np.uint16))[1].tobytes()
        payload = struct.pack("<iff", 0, scale, offset) + png
        depth = compressed(payload, at(0), f"{form}; compressedDepth png")
    entries = [*camera([raw(spot(), at(0))]), ("/cam/depth", at(1), depth)]
    (region, *_) = replay(entries, "gaze.use_depth=true")[0]["regions"]
    assert region["distance"] * region["direction"][2] == pytest.approx(4, abs=0.01)


def transform(parent, child, stamp_ns, degrees=0.0):
    half = np.radians(degrees) / 2
    turn = make("geometry_msgs/Quaternion", y=np.sin(half), w=np.cos(half))
    link = make(
        "geometry_msgs/TransformStamped",
        header=header(stamp_ns, parent),
        child_frame_id=child,
        transform=make("geometry_msgs/Transform", rotation=turn),
    )
    return make("tf2_msgs/TFMessage", transforms=[link])


@pytest.mark.parametrize("fixed_frame", ["odom", "map"])
def test_transforms_keep_a_target_through_a_turn_or_the_notes_say_why_not(replay, fixed_frame):
    degrees = np.degrees(2 * np.arctan(45 / 100))
    entries = [("/cam/camera_info", at(0), info(100))]
    entries += [("/tf_static", at(0), transform("head", "camera", 0))]
    for index, (x, turn) in enumerate([(125, 0), (125, 0), (35, degrees), (35, degrees)]):
        entries += [("/cam/image", at(index), raw(spot(x, 60), at(index)))]
        entries += [("/tf", at(index + 0.5), transform("odom", "head", at(index), turn))]
    ids = {each["regions"][0]["id"] for each in replay(entries, f"fixed_frame={fixed_frame}")}
    unjoined = ["4 frame(s) without TF: TF does not join 'camera' to 'map'"]
    assert (len(ids), meta()["notes"]) == ((1, []) if fixed_frame == "odom" else (2, unjoined))
