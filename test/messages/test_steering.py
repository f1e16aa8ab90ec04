import math

import numpy as np
import pytest
from bags import at, header
from commands import OPTICAL, attend, detections, link, stimulus
from results import outputs
from sphere import degrees_between, direction

from saliency_ros import Config
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.messages.types import make

PICTURE = np.zeros((120, 160), np.uint8)
CUP = "cup", (50.0, 60.0), (20.0, 10.0)


class Told:
    """Notes what a pipeline is told. The tests of bags and nodes run the real one."""

    calibration = None

    def __init__(self, **settings):
        self.config = Config.load(overrides=settings)
        self.ids, self.directions, self.refusals, self.frames = [], [], [], []
        self.attend, self.stimulate = self.ids.append, self.directions.append
        self.refuse, self.stream = self.refusals.append, CameraStream(self, make)
        self.hear = self.stream.steering.hear

    def process(self, image, stamp_ns, **beside):
        self.frames.append({"stamp_ns": stamp_ns, **beside})
        return outputs(image).result

    def show(self, index, stamp_ns=None):
        self.stream.process(header(at(index) if stamp_ns is None else stamp_ns), PICTURE, at(index))
        return self.frames[-1]

    def turn(self, optical=True):
        """The base turns left a degree a frame, and the head right by two."""
        self.stream.on_transforms(link("head", "camera", turn=OPTICAL if optical else None), True)
        for index in range(31):
            self.stream.on_transforms(link("odom", "base", at(index), index), False)
            self.stream.on_transforms(link("base", "head", at(index), -2 * index), False)


@pytest.mark.parametrize("settings", [{}, {"fixed_frame": "odom"}, {"frame_axes": "body"}])
@pytest.mark.parametrize(
    ("frame", "stamp_ns", "yaw"),
    [
        ("odom", at(10), -110),
        ("base", at(10), -120),
        ("/base", at(25), -135),
        ("head", at(10), -100),
        ("base", 0, -130),
        ("base", 5, -130),
    ],
)
def test_a_sound_stays_where_it_was_while_the_robot_turns(settings, frame, stamp_ns, yaw):
    told = Told(**settings)
    told.turn(optical="frame_axes" not in settings)
    told.hear("stimulus", stimulus((0, 3, 0), frame, stamp_ns))
    told.show(20), told.show(21)
    (heard,) = told.directions
    assert degrees_between(heard, direction(yaw, 0)) < 0.01


def test_a_sound_in_the_cameras_frame_needs_no_tf_and_any_other_is_refused_by_name():
    told = Told()
    for frame in ("camera", "ears", ""):
        told.hear("stimulus", stimulus((1, 0, -1), frame, at(0)))
    for message in (attend(4), None, attend(0)):
        told.hear("attend", message)
    told.show(1)
    assert (told.directions, told.ids) == ([(1, 0, -1)], [4, None])
    assert told.refusals == [
        "stimulus: TF does not join 'camera' to 'ears'",
        "stimulus: TF does not join 'camera' to ''",
        "attend: a message cannot be read",
    ]


def test_a_sound_waits_for_tf_that_has_only_just_been_subscribed_to(monkeypatch):
    monkeypatch.setattr("saliency_ros.messages.stream.steering._DISCOVERY_SECONDS", 600)
    told = Told()
    told.stream.steering.expect_transforms()
    told.hear("stimulus", stimulus((3, 0, 0), "odom"))
    told.show(0)
    told.turn()
    told.show(5)
    assert not told.refusals and degrees_between(*told.directions, direction(-5, 0)) < 0.01


@pytest.mark.parametrize("package", ["vision_msgs", "yolo_msgs"])
def test_detections_get_their_own_images_time_whether_late_or_early(package):
    told = Told()
    frames = [told.show(index) for index in range(7)]
    for index in (1, 9):
        told.hear("detections", detections(at(index), CUP, package=package))
    frames += [told.show(7), told.show(8), told.show(9, stamp_ns=0)]
    given = {index: each["detections"] for index, each in enumerate(frames) if each["detections"]}
    (late,), (early,) = given.pop(7), given.pop(9, None) or told.show(10)["detections"]
    assert (late.box, late.label, late.score) == ((40, 55, 20, 10), "cup", 0.9)
    assert late.stamp_ns == frames[1]["stamp_ns"] and not given
    assert early.stamp_ns == pytest.approx(frames[9]["stamp_ns"], abs=2)


@pytest.mark.parametrize(
    ("message", "named"),
    [
        (detections(at(0), CUP, frame="rear"), "'rear'"),
        (detections(at(-300), CUP), "10.0 s from the image"),
        (detections(at(300), CUP), "10.0 s from the image"),
        (detections(at(0), CUP, ("tv", (math.nan, 1.0), (5.0, 5.0))), "'tv' is NaN"),
        (detections(at(0), ("tv", (300.0, 1.0), (5.0, 5.0))), "outside the 160×120 image"),
    ],
)
def test_detections_that_cannot_be_placed_are_refused_and_named(message, named):
    told = Told()
    for _ in range(3):
        told.hear("detections", message)
    assert told.show(0)["detections"] is None
    assert [named in each for each in (*told.refusals, told.stream.faults["detections"])] == [1, 1]
    told.hear("detections", detections(at(1), frame=""))
    assert told.show(1)["detections"] == [] and not told.stream.faults


def test_ignored_places_get_their_frames_even_from_a_map_that_lags():
    told = Told(ignore=["map 1 2 3 1", "camera 0 0 1 1", "moon 0 0 0 1"], fixed_frame="odom")
    told.turn()
    told.stream.on_transforms(link("map", "odom", at(-30), 90, (5, 0, 0)), False)
    told.show(9)
    frames = told.show(10)["frames"]
    assert frames.keys() == {"map", "camera"} and np.array_equal(frames["camera"], np.eye(4))
    ahead = 5 + math.sin(math.radians(10)), math.cos(math.radians(10)), 0, 1
    assert frames["map"] @ (0, 0, 1, 1) == pytest.approx(ahead)
    assert len(told.refusals) == 1 and "'moon'" in told.stream.faults["ignore"]
