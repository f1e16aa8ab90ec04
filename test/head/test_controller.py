"""The head's controller in a loop with simulated servos, on a clock of its own."""

from contextlib import nullcontext

import cv2
import numpy as np
import pytest
from heads import START, by_name, camera_axes, controller, errors, oracle, run, standing, top_speed
from hypothesis import given
from hypothesis import strategies as st
from scenes import pipeline
from stage import degrees_between, panorama, shot

from saliency_ros import Config, Pipeline, SaliencyError
from saliency_ros.result import Event
from saliency_ros.simulation.room import ball, person, poster, towards


@pytest.mark.parametrize(
    ("latency", "late"), [(0, 0), (0.1, 0), (0.1, 0.03), (0.1, -0.03), (0.1, 0.06), (0.3, 0)]
)
def test_it_settles_on_a_still_target_within_its_speed(latency, late):
    def truth(t):
        return towards(28, -15)

    head = controller()
    times, joints = run(head, oracle(truth, 0.1), 3, latency=latency, late=late)
    t, off = errors(times, joints, truth)
    assert off[t > 0.9 + latency].max() < 0.6
    assert np.degrees(joints[:, 0].min()) > -28 - (1.5 if late else 0.6)
    assert head.stamp_error.seconds == pytest.approx(late, abs=0.01)
    assert top_speed(times, joints) <= 1.5


@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1)])
def test_it_follows_a_mover_with_either_sign(signs):
    def truth(t):
        return towards(-20 + 20 * t, 10 - 5 * t)

    head = controller(pan__sign=signs[0], tilt__sign=signs[1])
    t, off = errors(*run(head, oracle(truth, 0.1), 3, signs=np.array(signs)), truth)
    assert off[t > 1].max() < 1


def test_it_stops_at_its_limits_and_goes_home_when_idle():
    head = controller(pan__min=-0.5, tilt__min=-0.2, pan__home=0.1, idle_time=1)
    times, joints = run(head, lambda t, axes: towards(70, 40) @ axes if t < 2 else None, 5)
    assert joints.min(axis=0) == pytest.approx([-0.5, -0.2], abs=1e-3)
    assert joints[times < 3][-1] == pytest.approx([-0.5, -0.2])
    assert joints[-1] == pytest.approx([0.1, 0])


def test_a_target_behind_does_not_swing_it_from_limit_to_limit():
    _, joints = run(controller(), oracle(lambda t: towards(178 + 4 * np.sin(5 * t))), 4)
    assert joints[:, 0].max() <= 0 and joints[-1, 0] == pytest.approx(-1.57, abs=0.01)


def test_it_stops_on_the_way_when_joint_states_go_stale():
    head = controller(pan__speed=0.5)
    times, joints = run(
        head, oracle(lambda t: towards(80)), 3, report=lambda t, e: [by_name(e)] * (t < 1.2)
    )
    assert np.ptp(joints[times > 1.8, 0]) == 0
    assert np.ptp(joints[times > 1.5, 0]) < 0.06 and joints[-1, 0] > -0.8
    assert "no joint states" in head.state


def test_a_target_from_an_unknown_time_or_without_direction_is_refused():
    head, ahead = standing(controller()), (0, 0, 1)
    for ago, point in ((30, ahead), (-40, ahead), (0, (0, 0, 0)), (0, (np.nan, 0, 1))):
        with pytest.raises(SaliencyError):
            head.on_target(START - ago, point, START)
    assert head.step(START) is None
    assert {each.kind for each in head.take_events()} == {"refused"}


@given(st.lists(st.floats(-9, 9), min_size=5, max_size=5), st.sampled_from(["optical", "body"]))
def test_any_goal_is_within_the_limits_and_faces_what_it_can(numbers, axes):
    point, joints = np.array(numbers[:3]), np.array(numbers[3:]) / 12
    if np.linalg.norm(point) > 0.01:
        head = standing(controller(camera__frame_axes=axes), joints)
        head.on_target(0, point if axes == "optical" else (point[2], -point[0], -point[1]), START)
        goal = head.step(START).angles
        assert (np.abs(goal) <= (1.57, 0.78)).all()
        if (np.abs(goal) < (1.57, 0.78)).all():
            assert degrees_between(camera_axes(goal)[:, 2], camera_axes(joints) @ point) < 1e-4


def test_a_cue_leads_until_the_heads_camera_has_the_thing_and_then_yields():
    def see(t, axes):
        wanted = towards(75) @ axes
        return wanted if wanted[2] > np.cos(np.radians(28)) else towards(-10) @ axes

    def cue(t):  # From half a metre above the head, and 4° out.
        return towards(71, 0, 2) + np.array([0, 0.5, 0]) if t > 1 else None

    times, joints = run(controller(cue__up=0.5), see, 4, cue=cue)
    assert np.degrees(joints[times < 1][-1]) == pytest.approx([10, 0], abs=0.5)
    assert np.degrees(joints[-1]) == pytest.approx([-75, 0], abs=0.5)
    assert np.degrees(np.abs(joints[:, 1]).max()) < 1


def test_a_cue_out_of_reach_does_not_take_the_head_from_its_target():
    _, joints = run(controller(), oracle(lambda t: towards(10)), 3, cue=lambda t: towards(170))
    assert np.degrees(joints[:, 0].min()) > -11


def taking_people(head, moments, cue="face"):
    """A hook by which the gaze moves to someone new at each moment."""

    def each(t, now, servos):
        if round(t, 2) in moments:
            head.on_event(now, Event(kind="gaze", id=round(100 * t), cue=cue), now)

    return each


@pytest.mark.parametrize(
    ("kind", "moments", "leaves"),
    [
        ("static", [2.8], 3.1),
        ("face", [1.0], 3.1),
        ("face", [2.8], 4.3),
        ("person", [2.8, 3.5], 5.0),
        ("face", [2, 3, 4, 5, 6, 7], 5.0),  # Lively company must not keep it for ever.
    ],
)
def test_a_cue_waits_for_the_end_of_a_look_at_someone(kind, moments, leaves):
    def cue(t):
        return towards(75) if t >= 3 else None

    head = controller()
    each = taking_people(head, moments, kind)
    times, joints = run(head, oracle(lambda t: towards(0)), 6, cue=cue, each=each)
    assert times[np.degrees(joints[:, 0]) < -1][0] == pytest.approx(leaves + 0.1, abs=0.15)


def test_someone_found_beside_a_cue_keeps_the_head_though_the_cue_moves_on():
    def cue(t):
        return towards(60 if t < 1.6 else -60)

    head, see = controller(), oracle(lambda t: towards(45 if t > 1.2 else 0))
    _, joints = run(head, see, 3, cue=cue, each=taking_people(head, [1.3]))
    assert np.degrees(joints[-1]) == pytest.approx([-45, 0], abs=0.5)


@pytest.mark.parametrize("sees", [True, False])
def test_a_swing_to_a_cue_is_finished_before_the_next_begins(sees):
    def cue(t):
        return towards(80 if t < 0.7 else -60)

    _, joints = run(controller(), lambda t, axes: towards(0) @ axes if sees else None, 7, cue=cue)
    assert np.degrees([joints[:, 0].min(), joints[:, 0].max()]) == pytest.approx([-80, 60], abs=3)


def seeing(model, cards):
    def see(t, axes):
        yaw, pitch = np.degrees([np.arctan2(axes[0, 2], axes[2, 2]), -np.arcsin(axes[1, 2])])
        gaze = model.process(shot(cards(t), yaw, pitch), round(t * 1e9)).gaze
        return gaze and gaze.direction

    return see


def test_with_the_real_pipeline_it_settles_within_a_second():
    place = towards(22, 12, 2)
    see = seeing(pipeline(pathways="static,dynamic"), lambda t: [ball(place)])
    t, off = errors(*run(controller(), see, 2.5, rate=15), lambda t: place)
    assert off[t > 1].max() < 2 and np.ptp(off[t > 1]) < 1


def test_with_the_real_pipeline_it_follows_20_degrees_a_second():
    def truth(t):
        return towards(-20 + 20 * t, 3, 2)

    see = seeing(pipeline(pathways="static,dynamic"), lambda t: [ball(truth(t))])
    t, off = errors(*run(controller(), see, 3, rate=20), truth)
    assert off[t > 1].max() < 3


def test_the_360_camera_brings_the_head_to_someone_that_it_cannot_see(yunet):
    place = towards(-80, 0, 2)

    def cards(t):
        return [poster("coffee", 8, 4)] + [person(place)] * (t > 0.5)

    overrides = {"faces.model": yunet, "device": "cpu", "projection": "equirectangular"}
    around = Pipeline(Config.load(None, overrides | {"weights.static": 0}))

    def cue(t):
        gaze = around.process(panorama(cards(t)), round(t * 1e9)).gaze
        return gaze and 2 * np.array(gaze.direction)

    head = controller()
    t, off = errors(
        *run(head, seeing(pipeline(faces__model=yunet), cards), 3, rate=10, cue=cue),
        lambda t: place,
    )
    assert off[t < 0.5].min() > 70 and off[-1] < 2
    assert head.state == "following a target"


def test_a_small_step_to_the_next_thing_is_not_taken_for_speed():
    _, joints = run(controller(), oracle(lambda t: towards(4.5 * (t > 1))), 2.5, rate=20)
    assert np.degrees(-joints[:, 0]).max() == pytest.approx(4.5, abs=0.3)


def test_a_burnt_in_clock_costs_one_glance():
    def with_clock(t, axes):
        yaw, pitch = np.degrees([np.arctan2(axes[0, 2], axes[2, 2]), -np.arcsin(axes[1, 2])])
        image = shot([poster("coffee", -15, 5), person(towards(12, 0, 2.2))], yaw, pitch)
        for colour, thickness in (((0, 0, 0), 5), ((255, 255, 255), 2)):
            cv2.putText(image, f"12:00:{t:05.2f}", (20, 40), 0, 0.9, colour, thickness)
        gaze = model.process(image, round(t * 1e9)).gaze
        return gaze and gaze.direction

    model = pipeline(pathways="static,dynamic")
    t, joints = run(controller(), with_clock, 5, rate=15)
    assert np.degrees(np.abs(joints[t > 2])).max() < 20


def tell(head, now, **event):
    head.on_event(now, Event(**{"kind": "gaze"} | event), now)


@pytest.mark.parametrize("yaw", [120, -120, 179, -179])
def test_a_target_from_behind_turns_it_as_far_as_it_can_the_right_way(yaw):
    _, joints = run(controller(), oracle(lambda t: towards(yaw)), 2.2)
    assert joints[-1, 0] == pytest.approx(-1.57 * np.sign(yaw))
    assert (joints[:, 0] * yaw <= 0).all()


def test_a_frame_that_is_not_the_cameras_is_refused_by_name():
    head = standing(controller())
    for frame in ("map", "eye", "kitchen"):
        with nullcontext() if frame == "eye" else pytest.raises(SaliencyError, match=frame):
            head.on_target(START, (0, 0, 1) if frame == "eye" else (5, 1, 0), START, frame)
    assert head.step(START).angles == pytest.approx([0, 0])


@pytest.mark.parametrize(
    ("event", "yaw"),
    [({"reason": "attend"}, 25), ({"reason": "stimulus"}, 25), ({"cue": "static"}, 0)],
)
def test_attend_and_a_stimulus_beat_the_way_ahead_and_the_360_camera(event, yaw):
    def each(t, now, servos):
        head.on_odometry(0.5, 0, 0, now)
        if t == 0:
            tell(head, now, id=3, **event)
        if t == 2:
            tell(head, now, kind="released" if "attend" in event.values() else "gaze")

    head = controller()
    t, joints = run(head, oracle(lambda t: towards(25)), 3, cue=lambda t: towards(-60), each=each)
    assert -np.degrees(joints[(t > 1) & (t < 2), 0]) == pytest.approx(yaw, abs=1)
    assert joints[-1] == pytest.approx([0, 0], abs=0.01)


@pytest.mark.parametrize(("left", "every"), [(0, 2.5), (0, 1.2), (0.3, 2.5)])
def test_while_driving_it_looks_along_its_way_and_glances_at_each_person(left, every):
    way = -np.degrees(np.arctan2(left, 0.5))

    def thing(t):  # A person, then clutter, on either side in turn.
        number, since = divmod(t, every)
        yaw = (-1) ** number * (22 + 5 * since) * (1 if since < 0.9 else -1)
        return int(2 * number + 1 + (since >= 0.9)), towards(way + yaw)

    def each(t, now, servos):
        head.on_odometry(0.5, left, 0, now)
        if (number := thing(t)[0]) != head.gaze.id:
            tell(head, now, id=number, cue="face" if number % 2 else "static")

    head = controller()
    t, joints = run(head, oracle(lambda t: thing(t)[1]), 10, each=each)
    assert (errors(t, joints, lambda t: towards(way))[1] < 20).mean() > 0.7
    off, ids = errors(t, joints, lambda t: thing(t)[1])[1], np.array([thing(e)[0] for e in t])
    looked_at = [off[(ids == each) & (t > 0.5)].min() < 4 for each in range(3, ids.max(), 2)]
    assert all(looked_at) if every > 2 else np.mean(looked_at) >= 0.5
    assert off[ids % 2 == 0].min() > 10


def test_reversing_leaves_the_head_to_free_viewing():
    head = controller()
    _, joints = run(
        head,
        oracle(lambda t: towards(25)),
        1.2,
        each=lambda t, now, _: head.on_odometry(-1, 0, 0, now),
    )
    assert -np.degrees(joints[-1, 0]) == pytest.approx(25, abs=0.5)
