"""Joint states as drivers really send them."""

import numpy as np
import pytest
from heads import JOINTS, START, by_name, controller, errors, oracle, run, top_speed

from saliency_ros.head.look import Look
from saliency_ros.result import Event
from saliency_ros.simulation.room import towards
from saliency_ros.simulation.servos import Servos

ZEROS = by_name([0.0, 0.0])


def truth(t):
    return towards(-25 + 15 * t, 8)


def starting_at(*angles):
    servos = Servos()
    servos.go(angles, START - 1)
    return servos


def sometimes(bad):
    return lambda t, e: [by_name(e), *[by_name(bad(e))] * (round(t * 50) % 5 == 0)]


REPORTS = {
    "one joint a message": (
        lambda t, e: [{JOINTS[0]: e[0]}, {"wheel": 900.0 * t}, {JOINTS[1]: e[1]}],
        "",
    ),
    "zeros first": (lambda t, e: [ZEROS, by_name(e)], "zeros"),
    "zeros long before": (lambda t, e: [*[by_name(e)] * (t > 0.3), ZEROS], "zeros"),
    "some zeros": (sometimes(lambda e: 0 * e), "zeros"),
    "NaN": (sometimes(lambda e: e * np.nan), "NaN"),
    "infinite": (sometimes(lambda e: e + np.inf), "not finite"),
    "huge": (sometimes(lambda e: e + 1e300), "huge"),
    "some degrees": (sometimes(np.degrees), "degrees"),
    "a glitch": (lambda t, e: [by_name(e + 0.8 * (round(t * 50) % 40 == 39))], "jumps"),
}


@pytest.mark.parametrize("name", REPORTS)
def test_it_steers_by_the_good_readings_and_names_the_bad(name):
    (report, word), head = REPORTS[name], controller()
    see, servos = oracle(truth), starting_at(0.6, 0.3)
    t, joints = run(
        head, lambda t, e: see(t, e) if t > 0.3 else None, 3, servos=servos, report=report
    )
    assert errors(t, joints, truth)[1][t > 1.5].max() < 1 and top_speed(t, joints) <= 1.5
    fault = head.joints.take_fault()
    assert word in fault and bool(word) == bool(fault)


@pytest.mark.parametrize("start", [(0.6, 0.3), (0.0, 0.0), (0.008, -0.004)])
def test_degrees_stop_it_unless_it_is_told_of_them(start):
    def report(t, joints):
        return [by_name(np.degrees(joints))]

    head = controller()
    t, joints = run(head, oracle(truth), 2, servos=starting_at(*start), report=report)
    assert np.degrees(np.abs(joints - start)).max() < 8
    assert "degrees" in head.joints.take_fault()
    head = controller(joint_units="degrees")
    t, joints = run(head, oracle(truth), 2, servos=starting_at(*start), report=report)
    assert errors(t, joints, truth)[1][-1] < 1


@pytest.mark.parametrize(("angle", "gap"), [(0.025, 0.02), (0.049, 0.02), (-0.3, 0.25)])
def test_a_joint_that_leaves_zero_and_stops_is_not_taken_for_degrees(angle, gap):
    joints = controller().joints
    for now in np.linspace(0.8, 1, 11):
        joints.hear(now, by_name([np.radians(angle), 0.1]), now)
    for now in 1 + gap + 0.02 * np.arange(30):
        joints.hear(now, by_name([angle, 0.1]), now)
    assert not joints.missing(now) and joints.measured(now).angles[0] == angle


@pytest.mark.parametrize(
    "report",
    [
        lambda t, e: [*[by_name(e)] * (t < 1), ZEROS],
        lambda t, e: [by_name(e), *[by_name([-0.9, 0.5])] * (t > 1)],
    ],
    ids=["only the zeros go on", "two publishers disagree"],
)
def test_it_holds_still_when_it_cannot_know(report):
    head = controller()
    t, joints = run(head, oracle(truth), 4.5, servos=starting_at(0.6, 0.3), report=report)
    assert not np.ptp(joints[t > 1.7], axis=0).any() and top_speed(t, joints) <= 1.5
    assert "second publisher" in head.joints.take_fault()


@pytest.mark.parametrize("every", [1, 5])
def test_a_true_zero_is_believed(every):
    def report(t, joints):
        return [by_name(joints.round(9))] * (round(t * 50) % every == 0)

    head = controller(idle_time=0.2)
    see = oracle(lambda t: towards(30, 10))
    t, joints = run(head, lambda t, axes: None if 1 < t < 3 else see(t, axes), 4.2, report=report)
    assert not joints[t < 3][-1].round(9).any() and np.degrees(joints[-1]) == pytest.approx(
        [-30, -10], abs=0.5
    )
    assert not head.joints.take_fault()


@pytest.mark.parametrize("seed", range(2))
def test_a_storm_of_commands_and_bad_joint_states_passes_no_limit(seed):
    rng, head, servos = (
        np.random.default_rng(seed),
        controller(pan__min=-1, tilt__speed=0.7),
        Servos(),
    )

    def number():
        return (
            rng.choice([0, np.nan, np.inf, -1e300, 1e-300])
            if rng.random() < 0.1
            else rng.normal(0, 2)
        )

    def report(t, e):
        bad = [0 * e, np.degrees(e), (number(), number()), (e[0], np.nan)]
        return [by_name(e)] * (rng.random() < 0.9) + [by_name(bad[rng.integers(4)])] * (
            rng.random() < 0.2
        )

    def each(t, now, servos):
        draw = rng.integers(200)
        if draw < 3:
            frame, stamp = rng.choice(["", "", "map"]), rng.choice([0, now, 1, 1e9])
            looks.append(Look((number(), number(), number()), frame, stamp, 0, abs(number())))
            head.look_at(looks[-1], now)
        elif draw < 5 and looks:
            head.cancel(looks[-1])
        elif draw < 8:
            reason = rng.choice(["attend", "stimulus", ""])
            head.on_event(now, Event(kind="gaze", id=int(t), cue="face", reason=reason), now)
        elif draw < 10:
            head.on_odometry(*rng.normal(0, 1, 3), now)
        head.enabled = draw > 10 or draw < 10 if head.enabled else draw < 20

    def send(move, now):
        sent.append(move.as_sent())
        servos.move(move, now)

    looks, sent = [], []
    see = oracle(lambda t: towards(130 * np.sin(int(t * 2) * 9) + 40 * t, 50 * np.sin(3 * t)), 0.2)
    t, joints = run(head, see, 12, servos=servos, report=report, each=each, send=send)
    for angles in (joints, np.vstack([each.positions for each in sent])):
        assert (angles >= (-1 - 1e-6, -0.78 - 1e-6)).all() and (
            angles <= (1.57 + 1e-6, 0.78 + 1e-6)
        ).all()
    assert top_speed(t, joints / (1.5, 0.7)) <= 1 and np.ptp(joints[:, 0]) > 1
    assert all(each.outcome for each in looks[:-3])
