"""Commands to look at a point, in any frame."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from heads import (
    CAMERA,
    START,
    TO_BODY,
    camera_link,
    controller,
    errors,
    moving_links,
    oracle,
    run,
    standing,
    top_speed,
    transform,
)
from scipy.spatial.transform import Rotation

from saliency_ros.head.look import Look
from saliency_ros.simulation.room import towards

FREE = oracle(lambda t: towards(-15))


def play(head, looks, seconds, base_yaw=lambda t: 0.0, see=FREE, also=lambda t, servos: None):
    """The map is turned a quarter from the odometry, and is told of once a second."""

    def each(t, now, servos):
        cycle, links = round(t * 100), []
        if cycle % 4 == 0:
            links += moving_links(now, servos.state(now)[0], base_yaw(t))
        if cycle % 100 == 0:
            links.append(
                transform("map", "odom", now, (1, 2, 0), Rotation.from_euler("z", np.pi / 2))
            )
        head.frames.tree.add(SimpleNamespace(transforms=links), static=False)
        if round(t, 2) in looks:
            head.look_at(looks[round(t, 2)], now)
        also(t, servos)

    head.frames.tree.add(SimpleNamespace(transforms=[camera_link()]), static=True)
    return run(head, see, seconds, each=each)


def test_a_point_in_the_map_is_held_while_the_base_turns_and_then_let_go():
    def base_yaw(t):
        return 0.5 * np.sin(1.5 * t)

    def truth(t):
        return Rotation.from_euler("z", -base_yaw(t)).apply([2, 1, 0.5]) @ TO_BODY

    look = Look((0, 4, 1.5), "map")
    t, joints = play(controller(camera__frame=CAMERA), {0.5: look}, 4.5, base_yaw)
    assert errors(t, joints, truth)[1][(t > 1.1) & (t < 2.8)].max() < 1
    assert look.outcome == "arrived" and np.degrees(joints[-1]) == pytest.approx([15, 0], abs=0.5)


@pytest.mark.parametrize(
    ("frame", "point", "pan"),
    [
        ("", (-1, 0, 2), 15 + 26.57),
        (CAMERA, (-1, 0, 2), 15 + 26.57),
        ("tilt_link", (2, 1, 0), 15 + 26.57),
        ("pan_link", (2, 1, 0), 15 + 26.57),
        ("/base_link", (2, 1, 1), 26.57),
    ],
)
def test_a_point_in_one_of_the_robots_frames_is_not_chased(frame, point, pan):
    _, joints = play(controller(camera__frame=CAMERA), {1: Look(point, frame)}, 2.5)
    assert np.degrees(joints[-60:]) == pytest.approx(np.tile([pan, 0], (60, 1)), abs=0.3)


@pytest.mark.parametrize(
    ("look", "named"),
    [
        (Look((1, 0, 1), "kitchen"), "kitchen"),
        (Look((np.nan, 0, 1)), "nan"),
        (Look((0, 0, 0)), "no direction"),
        (Look((1, 0, 1), stamp=5), "stamped"),
        (Look((1, 0, 1), max_velocity=np.nan), "max_velocity"),
        (Look((1, 0, 1), pointing_frame="odom", pointing_axis=(1, 0, 0)), "odom"),
        (Look((1, 0, 1), pointing_frame="tilt_link", pointing_axis=(0, 0, 1)), "axis"),
    ],
)
def test_a_refused_look_is_named_and_changes_nothing(look, named):
    head = controller(camera__frame=CAMERA)
    first = Look((1, 0, 1), pointing_frame="tilt_link", pointing_axis=(1, 0, 0))
    t, joints = play(head, {0: first, 0.5: look}, 2.2)
    (event,) = head.take_events()
    assert event.kind == look.outcome == "refused" and named in event.reason
    assert first.outcome == "arrived" and np.degrees(joints[t > 1, 0]) == pytest.approx(-45)


def test_a_look_is_pre_empted_or_cancelled_on_its_way():
    first, second = Look((1, 0, 0.2)), Look((-1, 0, 0.2), max_velocity=0.4)
    head = controller(idle_time=0)

    def cancel(t, servos):
        if round(t, 2) == 2:
            head.cancel(second)

    t, joints = play(head, {0: first, 0.4: second}, 2.6, see=lambda *_: None, also=cancel)
    assert (first.outcome, second.outcome) == ("pre-empted", "cancelled")
    assert top_speed(t[t > 0.6], joints[t > 0.6]) == pytest.approx(0.4, abs=0.01)
    assert joints[:, 0].min() > -0.5 and np.ptp(joints[t > 2.1, 0]) == 0


def test_a_look_takes_its_least_duration():
    look, undecided = Look((0.5, 0, 1), min_duration=1.5), []
    t, joints = play(
        controller(), {0: look}, 2.6, also=lambda t, _: look.outcome or undecided.append(t)
    )
    assert 1.45 < undecided[-1] < 2.2 and look.outcome == "arrived" and top_speed(t, joints) < 0.32


@pytest.mark.parametrize(
    ("point", "held", "named"), [((1, 0, -1), None, "limits"), ((1, 0, 2), np.zeros(2), "in time")]
)
def test_a_look_that_cannot_arrive_fails_and_ends(point, held, named):
    head, look = controller(look_time=0.5), Look(point)
    play(head, {0: look}, 4, also=lambda t, servos: setattr(servos, "held", held))
    assert look.outcome == "failed" and named in look.reason and head.state == "following a target"


def test_a_disabled_head_refuses():
    head = standing(controller())
    head.enabled = False
    assert head.look_at(Look((1, 0, 1)), START).outcome == "refused" and not head.step(START)


def test_the_manuals_example_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/head.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert capsys.readouterr().out.count("be at [-0.1") == 1
