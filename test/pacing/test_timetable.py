"""The timetable's rules, on made-up glances."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saliency_ros.pacing.timetable import Pace, Timetable

NOTHING, ALL = np.zeros((6, 8), np.uint8), np.ones((6, 8), np.uint8)
USUAL = {"static": Pace(6), "dynamic": Pace(10, watches_change=True), "face": Pace(6)}


def glance(changed=NOTHING, sudden=NOTHING, revealed=0):
    still = not changed.any()
    return SimpleNamespace(changed=changed, sudden=sudden, is_still=still, revealed=revealed)


def runs(paces, glances, intervals):
    """For each pathway, frames × zones: what ran after the first frame."""
    table = Timetable(paces)
    assert all(duty.due.all() for duty in table(glance(), None, False).values())
    duties = [table(*both, False) for both in zip(glances, intervals, strict=False)]
    return {name: np.array([each[name].due for each in duties]) for name in paces}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0.5, 40), st.floats(2, 120), st.floats(0, 0.3), st.booleans())
def test_a_rate_is_never_exceeded_and_a_change_is_never_left_long(rate, fps, jitter, watches):
    rng = np.random.default_rng(0)
    intervals = rng.uniform(1 - jitter, 1 + jitter, 300) / fps
    glances = [glance(ALL, ALL if rng.random() < 0.2 else NOTHING) for _ in intervals]
    paces = {"static": Pace(rate, watches_change=watches), "face": Pace(1000)}
    ran = runs(paces, glances, intervals)["static"][:, 0]
    assert ran.sum() <= rate * intervals.sum() + 1.1
    gaps = np.diff(np.cumsum(intervals)[ran])
    assert gaps.max(initial=0) <= 2.1 / rate + 2 * intervals.max()


def test_the_networks_take_turns_and_a_still_scene_puts_everything_off():
    busy = runs(USUAL, [glance(ALL)] * 300, [1 / 30] * 300)
    assert {name: each.sum() for name, each in busy.items()} == pytest.approx(
        {"static": 30, "dynamic": 100, "face": 30}, abs=1
    )
    assert not (busy["static"] & busy["face"]).any()
    still = runs(USUAL, [glance()] * 330, [1 / 30] * 330)
    assert [each[30:].sum() for each in still.values()] == [5, 5, 5]


@pytest.mark.parametrize("moment", range(20, 32))
def test_a_sudden_change_brings_both_networks_forward(moment):
    glances = [glance(ALL, ALL if index == moment else NOTHING) for index in range(moment + 6)]
    ran = runs(USUAL, glances, [1 / 30] * len(glances))
    assert ran["static"][moment:].any() and ran["face"][moment:].any()


@pytest.mark.parametrize(("revealed", "rate"), [(0.005, 3), (0.05, 6)])
def test_only_a_fast_turn_raises_the_rate(revealed, rate):
    ran = runs(USUAL, [glance(ALL, revealed=revealed)] * 300, [1 / 30] * 300)
    assert ran["static"].sum() == pytest.approx(10 * rate, abs=1)


@pytest.mark.parametrize("fps", [1, 3, 30])
def test_one_zone_runs_in_a_frame_however_late_it_is_and_none_is_starved(fps):
    zones = np.eye(8, dtype=np.float32)[:, None].repeat(6, 1)
    ran = runs({"face": Pace(6, zones)}, [glance(ALL)] * 80, [1 / fps] * 80)["face"]
    assert ran.sum(axis=1).max() == 1
    assert ran.sum(axis=0).min() >= 7


def test_zones_are_spent_where_something_changed():
    zones = np.eye(8, dtype=np.float32)[:, None].repeat(6, 1)
    changed = glance(zones[5].astype(np.uint8))
    ran = runs({"face": Pace(6, zones)}, [changed] * 50, [1 / 30] * 50)["face"]
    assert ran.sum(axis=0).tolist() == [0, 0, 0, 0, 0, 5, 0, 0]
