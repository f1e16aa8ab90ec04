"""What is sent to the controller, and what that does to joints that are late, loose or held."""

import numpy as np
import pytest
from heads import START, by_name, camera_axes, controller, errors, oracle, run, top_speed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline

from saliency_ros.head.moves import Bounds, Move, glide
from saliency_ros.head.pursuit import Aim
from saliency_ros.simulation.room import towards
from saliency_ros.simulation.servos import CYCLE, Servos

KINDS = [(False, 0), (False, 0.02), (True, 0), (True, 0.02)]


def mover(t):
    return towards(-20 + 20 * t, 5)


def recorded(servos, moves):
    def send(move, now):
        moves.append((now - START, move))
        servos.move(move, now)

    return {"servos": servos, "send": send}


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_up_with_few_messages(kind):
    moves = []
    t, joints = run(controller(), oracle(mover, 0.05), 3, **recorded(Servos(*kind), moves))
    assert errors(t, joints, mover)[1][t > 1].max() < 1 and top_speed(t, joints) <= 1.5
    assert len(moves) < 35  # Of 90 frames.


@pytest.mark.parametrize("kind", KINDS)
def test_a_shift_settles_in_a_second_and_takes_one_message(kind):
    moves, see = [], oracle(lambda t: towards(40 * (t < 1.5)))
    t, joints = run(controller(), see, 3, **recorded(Servos(*kind), moves))
    yaw = -np.degrees(joints[:, 0])
    assert np.abs(yaw - 40 * (t < 1.5))[t % 1.5 > 0.9].max() < 2
    assert yaw.min() > -0.1 and yaw.max() < 40.1 and len(moves) == 2


@pytest.mark.parametrize("kind", [(False, 0), (False, 0.02), (True, 0.02)])
def test_a_move_to_rest_on_every_frame_falls_behind_as_on_the_real_controller(kind):
    servos, off = Servos(*kind), []
    for t in np.arange(0, 3, 1 / 30):  # These were the messages of version 0.2.0.
        here, goal = servos.state(START + t)[0], np.radians([20 * (t + 0.1), 0])
        way = np.abs(goal - here).max()
        seconds = max(0.15, way, np.sqrt(6 * way / 20))
        servos.move(Move(np.array([seconds]), goal[None], np.zeros((1, 2))), START + t)
        off.append(abs(20 * t - np.degrees(here[0])))
    assert max(off) > 5


@settings(max_examples=150)
@given(st.lists(st.floats(-1, 1), min_size=8, max_size=8), st.floats(0.2, 3), st.floats(1, 40))
def test_every_path_keeps_within_its_bounds(numbers, speed, acceleration):
    here, share, target, pace = np.reshape(numbers, (4, 2))
    room = 1 - np.sign(share) * here
    velocity = share * np.minimum(speed, np.sqrt(2 * acceleration * room))
    bounds = Bounds(*np.repeat([[-1.0], [1], [speed], [acceleration]], 2, axis=1))
    move = glide(here, velocity, Aim(1.3 * target, 2 * pace * (pace > -0.5)), bounds)
    curve, times = CubicHermiteSpline(*move[:3]), np.linspace(0, move.seconds, 400)
    assert np.diff(move.times).min() > 1e-5 and not move.velocities[-1].any()
    assert move.positions[0] == pytest.approx(here) and np.abs(move.positions).max() <= 1
    assert np.abs(curve(times)).max() < 1 + 1e-4
    assert np.abs(curve(times, 1)).max() < 1.005 * speed + 0.005
    assert np.abs(np.diff(curve(times, 1), axis=0)).max() < acceleration * times[1] + 0.01
    assert move.at(times[77])[0] == pytest.approx(curve(times[77]))


@pytest.mark.parametrize(
    ("began", "pushed", "settings"),
    [
        (0, 0, {}),
        (0.4, 0, {}),
        (1.5, 0, {}),
        (1.5, 0.5, {}),
        (1.5, -0.5, {}),
        (0.4, 0, {"goal_only": True}),
    ],
)
def test_a_head_that_is_held_or_pushed_resumes_without_a_snap(began, pushed, settings):
    def truth(t):
        return towards(30 + 10 * t, -10)

    def hand(t, now, servos):
        if began <= t < began + 2:
            held = servos.state(now)[0] if servos.held is None else servos.held
            servos.held = held + np.array([pushed, 0]) * CYCLE * (t < began + 1)
            seen.extend(head.planner.held)
        else:
            servos.held = None

    head, seen = controller(**settings), []
    t, joints = run(head, oracle(truth), began + 3.8, each=hand)
    after = t > began + 1.9
    # These servos cover any gap in one cycle, so the first step is all that was stored up.
    assert np.abs(np.diff(joints[after], axis=0)).max() <= head.settings.slack + 0.005
    assert top_speed(t[after][::5], joints[after][::5]) <= 1.5
    assert errors(t, joints, truth)[1][-20:].max() < 2
    assert "head_pan_joint" in seen and not head.planner.held


def test_an_idle_head_stays_where_a_hand_puts_it():
    def hand(t, now, servos):
        servos.held = np.array([min(t - 1.5, 0.5), 0]) if 1.5 < t < 2.5 else None

    moves = []
    t, joints = run(
        controller(idle_time=0.5), lambda *_: None, 3.5, each=hand, **recorded(Servos(), moves)
    )
    assert joints[t > 2.1, 0] == pytest.approx(0.5, abs=0.005) and len(moves) == 2


def test_one_blocked_joint_does_not_stop_the_other():
    def report(t, joints):
        return [by_name([joints[0], 0.1])]

    def see(t, axes):
        return mover(t) @ camera_axes([servos.state(START + t)[0][0], 0.1])

    servos = Servos()
    t, joints = run(controller(), see, 3, servos=servos, report=report)
    assert np.abs(-np.degrees(joints[:, 0]) - (-20 + 20 * t))[t > 1.5].max() < 2
    assert np.abs(joints[t > 1.5, 1] - 0.1).max() <= 0.05


class Cheap(Servos):
    """Servos that trail, have a top speed of their own, sag, and read in steps."""

    def __init__(self, speed):
        super().__init__(delay=0.02)
        self._speed, self._actual, self._then = speed, np.zeros(2), START

    def state(self, now):
        pull = (super().state(now)[0] + (0, 0.02) - self._actual) / 0.05
        self._actual = self._actual + pull.clip(-self._speed, self._speed) * (now - self._then)
        self._then = now
        return np.round(self._actual / 0.005) * 0.005, np.zeros(2)


@pytest.mark.parametrize(("speed", "settled"), [(3, 1.3), (0.6, 3)])
def test_cheap_servos_get_there(speed, settled):
    def truth(t):
        return towards(60, 15)

    t, off = errors(*run(controller(), oracle(truth), 4, servos=Cheap(speed)), truth)
    assert off[t > settled].max() < 2


def test_late_and_lost_moves_cost_little():
    rng, servos, on_the_way = np.random.default_rng(0), Servos(), []

    def send(move, now):
        if not 1.5 < now - START < 1.9:
            on_the_way.append((now + rng.uniform(0, 0.04), move))

    def deliver(t, now, servos):
        while on_the_way and on_the_way[0][0] <= now:
            servos.move(on_the_way.pop(0)[1], now)

    t, joints = run(controller(), oracle(mover), 4.5, servos=servos, send=send, each=deliver)
    off = errors(t, joints, mover)[1]
    assert off[t > 1].max() < 10 and off[t > 3].max() < 1.5


def test_a_head_that_starts_past_a_limit_comes_in_at_its_speed():
    servos, moves = Servos(), []
    servos.go([1.2, 0], START - 1)
    head = controller(pan__max=0.4)
    t, joints = run(
        head,
        oracle(lambda t: towards(-50 + 25 * t)),
        3,
        report=lambda t, e: [by_name(e)],
        **recorded(servos, moves),
    )
    assert max(move.as_sent().positions[:, 0].max() for _, move in moves) <= 0.4
    assert top_speed(t, joints) <= 1.5 and np.degrees(joints[-1, 0]) == pytest.approx(-25, abs=1)


def test_a_driver_that_takes_only_goals_is_not_flooded():
    moves, head = [], controller(goal_only=True, interval=0.25)
    t, joints = run(head, oracle(mover), 3, **recorded(Servos(), moves))
    assert np.diff([when for when, _ in moves]).min() >= 0.25
    assert {len(move.as_sent().times) for _, move in moves} == {1}
    assert errors(t, joints, mover)[1][t > 1.2].max() < 2
