"""The real saliency and head nodes, with a rendered camera that is 100 ms late."""

from collections import deque

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from head_bench import Bench, header, point
from heads import CAMERA, START, camera_axes, errors
from photographs import photograph
from stage import clutter, degrees_between
from std_msgs.msg import Int32

from saliency_ros import Calibration
from saliency_ros.cameras.pinhole import Pinhole
from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.saliency import SaliencyNode
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.simulation.cards import Card, render
from saliency_ros.simulation.room import ball, person, towards, walls
from saliency_ros.simulation.servos import Servos

SHAPE, CYCLES_A_FRAME, SETTINGS = (240, 320), 8, {"faces__detector": "builtin"}


class Counting(SaliencyNode):
    frames = 0

    def on_frame(self, arrival):
        try:
            super().on_frame(arrival)
        finally:
            self.frames += 1


class Robot(Bench):
    """Time stands still while a frame is worked on."""

    def __init__(self, scene, room=3.0, place=lambda t: (0, 0, 0), **settings):
        super().__init__(Servos(delay=0.02))
        self.lens = Calibration.from_field_of_view(SHAPE, 60)
        self._scene, self._room, self._place, self._pictures = scene, room, place, deque()
        self.targets, self._sent = [], 0
        self.listen(PointStamped, "saliency/gaze_target", self.targets.append)
        self._saliency = self.add(Counting, device="cpu", **SETTINGS, **settings)

    def play(self, seconds, each=lambda t: None):
        return self.run(seconds, each=lambda t: (self._film(t), each(t)))

    def _film(self, t):
        if self.cycle % CYCLES_A_FRAME == 0:
            cards = [*walls(self._room), *self._scene(t)]
            view = render(cards, self.lens, camera_axes(self.joints), self._place(t))
            self._pictures.append(
                (self.cycle + 10, image_message(make, header(self.now, CAMERA), view))
            )
        if self._pictures and self._pictures[0][0] <= self.cycle:
            self.publish("image", self._pictures.popleft()[1])
            self._sent += 1
            self.until(lambda: self._saliency.frames == self._sent)


@pytest.fixture
def start(rclpy):
    robots = []
    yield lambda *args, **settings: robots.append(Robot(*args, **settings)) or robots[-1]
    for each in robots:
        each.close()


def swaying(yaw, t, metres=1.8, by=0.7, pace=3):
    return towards(yaw + by * np.sin(pace * t), by / 2 * np.cos(pace * t), metres)


def test_attend_stays_while_someone_livelier_enters(start):
    def lively(t):
        return swaying(max(40 - 40 * (t - 1), 12), t, 1.4, by=3, pace=7)

    robot = start(lambda t: [person(swaying(-8, t)), person(lively(t), mirrored=True)])
    robot.play(0.9)
    (first,) = (each["id"] for each in robot.events if each["kind"] == "appeared")
    robot.publish("saliency/attend", Int32(data=first))
    t, joints = robot.play(2.1)
    assert errors(t, joints, lambda t: swaying(-8, t))[1][t > 1].max() < 3
    assert sum(each["kind"] == "appeared" for each in robot.events) == 2
    robot.publish("saliency/attend", Int32(data=0))
    t, joints = robot.play(1.5)
    assert errors(t, joints, lively)[1].min() < 4
    assert "released" in [each["kind"] for each in robot.events]


def test_a_stimulus_from_behind_turns_the_head_to_whoever_is_there(start):
    robot = start(lambda t: [person(swaying(each, t)) for each in (0, 110)])
    robot.play(0.5)
    robot.publish("saliency/stimulus", point(towards(120)))
    _, joints = robot.play(2)
    assert joints[:, 0].min() == pytest.approx(-1.57, abs=0.01) and joints[:, 0].max() < 0.05
    last = [each for each in robot.events if each["kind"] == "gaze"][-1]
    assert last["reason"] == "stimulus" and last["cue"] in ("face", "person")


def test_late_detections_find_the_cup_and_hide_the_television(start):
    kinds = pytest.importorskip("vision_msgs.msg", reason="needs the ROS package vision_msgs")
    cup, screen = towards(-14, -8, 2), towards(8, 4, 2.2)
    picture = cv2.resize(photograph("coffee"), (48, 32), interpolation=cv2.INTER_AREA)
    dull = Card.facing_origin(cv2.cvtColor(picture // 3 + 100, cv2.COLOR_BGR2BGRA), cup, 0.15)
    robot = start(
        lambda t: [dull, person(swaying(8, t, 2.2) + screen * (0, 1, 0))],
        interest=["cup=3", "tv=0"],
    )
    lens, on_the_way = Pinhole(SHAPE, robot.lens), deque()

    def detect(t):
        if robot.cycle % 20 == 1:
            message = kinds.Detection2DArray(header=header(robot.now, CAMERA))
            for label, place, share in (("cup", cup, 0.07), ("tv", screen, 0.35)):
                found, guess = kinds.Detection2D(), kinds.ObjectHypothesisWithPose()
                centre = found.bbox.center.position
                centre.x, centre.y = lens.pixels(place[None] @ camera_axes(robot.joints))[
                    0
                ].tolist()
                found.bbox.size_x = found.bbox.size_y = share * SHAPE[1]
                guess.hypothesis.class_id, guess.hypothesis.score = label, 0.9
                found.results.append(guess)
                message.detections.append(found)
            on_the_way.append((t + 0.2, message))
        if on_the_way and on_the_way[0][0] <= t:
            robot.publish("detections", on_the_way.popleft()[1])

    robot.play(1, detect)
    for yaw in (20, -24, 20):  # Each from where the camera then points.
        robot.publish("head/look_at", point(towards(yaw)))
        t, joints = robot.play(0.8, detect)
    off = []
    for each in robot.targets:
        when = each.header.stamp.sec + each.header.stamp.nanosec / 1e9 - START
        ray = camera_axes(joints[round(when * 100) - 1]) @ (
            each.point.x,
            each.point.y,
            each.point.z,
        )
        off += [degrees_between(ray, cup)] * (when > 0.6)
    assert len(off) > 25 and max(off) < 2 and np.ptp(joints[t > 1, 0]) > 0.3


def test_a_drive_past_people_and_clutter(start):
    odometry = pytest.importorskip("nav_msgs.msg", reason="needs nav_msgs").Odometry()
    odometry.twist.twist.linear.x, boxes = 0.6, clutter(sideways=False)
    people = [np.array(each) for each in ((-0.9, -0.1, 2.6), (1.0, -0.1, 4.2), (-1.1, -0.1, 5.4))]

    def scene(t):
        sway = np.array([0.02 * np.sin(3 * t), 0, 0])
        return [
            *(person(each + sway) for each in people[::-1]),
            *boxes,
            ball(np.array([0.7, 0.2 * np.sin(4 * t), 3.5])),
        ]

    def place(t):
        return np.array([0, 0, 0.6 * t])

    robot = start(scene, 8.0, place)
    t, joints = robot.play(4, lambda t: robot.cycle % 5 or robot.publish("odom", odometry))
    assert (errors(t, joints, lambda t: (0, 0, 1))[1] < 20).mean() > 0.7
    for each in people:
        assert errors(t, joints, lambda t, each=each: each - place(t))[1].min() < 5
