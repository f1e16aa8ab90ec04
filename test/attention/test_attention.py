"""The rules of attention, on scripted sightings whose truth is exact."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sighted import face, fixations, share_on, target_at, thing, watch
from stage import degrees_between

from saliency_ros.simulation.room import towards


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_equals_take_turns_by_the_clock_at_any_rate(rate):
    looks = fixations(watch(lambda t: [face(-20), face(0), face(20)], 8, rate=rate))
    assert len({number for number, _, _ in looks[:3]}) == 3
    assert looks[3][0] == looks[0][0]
    assert np.diff([start for _, start, _ in looks]) == pytest.approx(2, abs=1.1 / rate)


def test_rivals_that_trade_the_lead_do_not_make_it_flicker():
    rng = np.random.default_rng(0)
    frames = watch(lambda t: [thing(yaw, rng.uniform(0.6, 1)) for yaw in (-15, 15)], 10)
    assert all(end - start > 1.9 for _, start, end in fixations(frames)[:-1])


def test_a_much_better_rival_wins_but_only_after_the_least_dwell():
    frames = watch(lambda t: [thing(-15, 0.4), thing(15, 1.0 if t else 0.1)], 2)
    assert fixations(frames)[1][1] == pytest.approx(0.7, abs=0.04)


def test_something_dull_gets_only_a_glance():
    looks = fixations(watch(lambda t: [face(0), thing(20, 0.15)], 8))
    assert [number for number, _, _ in looks] == [1, 2, 1]
    assert looks[1][1] > 5 and looks[1][2] - looks[1][1] < 1.5


@pytest.mark.parametrize("newcomer", [face(20, 0.3), thing(20, 0.8, "dynamic")])
def test_news_interrupts(newcomer):
    frames = watch(lambda t: [face(-10)] + [newcomer] * (t > 0.3), 1)
    assert 0.3 < fixations(frames)[1][1] < 0.41


def test_one_frames_false_face_does_not():
    frames = watch(lambda t: [face(-10)] + [face(20)] * (0.99 < t < 1.01), 1.5)
    assert len(fixations(frames)) == 1


def test_what_flickers_loses_to_something_duller():
    def script(t):
        return [thing(-15, 0.3)] + [thing(15, 1.0, "dynamic")] * (t % 0.5 < 0.3)

    def share(frames):
        return np.mean([gaze is not None and gaze.direction[0] > 0 for _, _, _, gaze, *_ in frames])

    frames = watch(script, 20)
    assert share(frames[:60]) > 0.8 and share(frames[-100:]) == 0
    assert share(watch(script, 20, gaze__habituation=0)[-200:]) > 0.4


def test_a_dull_thing_fades_until_it_moves_and_a_face_never_does():
    def script(t):
        return [thing(10 * (t - 60), 1.0, "dynamic") if t > 60 else thing(0, 0.4)]

    frames = watch(script, 61, rate=10)
    assert target_at(frames, 20) and not target_at(frames, 59) and target_at(frames, 60.3)
    assert len(fixations(watch(lambda t: [face(0)], 120, rate=10))) == 1


def test_pursuit_is_smoother_than_the_sightings_and_does_not_lag():
    rng = np.random.default_rng(1)
    frames = watch(lambda t: [thing(-25 + 20 * t + rng.normal(0, 0.5), 1, "dynamic")], 2.4)
    errors = [np.degrees(np.arcsin(g.direction[0])) + 25 - 20 * t for t, _, _, g, *_ in frames[20:]]
    assert len(fixations(frames)) == 1
    assert abs(np.mean(errors)) < 0.2 and np.std(errors) < 0.35


def test_ids_last_through_a_crossing_misses_and_the_heads_turning():
    def script(t):
        hidden = 1.4 < t < 1.7
        return [face(-15 + 10 * t, pitch=1)] + [face(15 - 10 * t, pitch=-1)] * (not hidden)

    frames = watch(script, 3, head=lambda t: 12 * np.sin(6 * t))
    assert {(f.id, f.direction[1] < 0) for _, faces, *_ in frames for f in faces} == {
        (1, True),
        (2, False),
    }


def test_someone_who_comes_where_another_left_is_someone_new():
    frames = watch(lambda t: [face(0)] * (not 1 < t < 3), 4)
    assert [number for number, _, _ in fixations(frames)] == [1, None, 2]


@pytest.mark.parametrize("rate", [10, 30])
def test_a_swing_passes_things_by_and_the_gaze_chooses_when_it_ends(rate):
    def head(t):
        return np.interp(t, [1, 3], [0, 160])

    frames = watch(lambda t: [thing(yaw) for yaw in range(0, 161, 40)], 3.5, head, rate=rate)
    assert not [start for number, start, _ in fixations(frames) if number and 1 < start <= 3]
    assert target_at(frames, 3.2).direction == pytest.approx((0, 0, 1), abs=0.01)


@pytest.mark.parametrize(
    ("seen", "speed", "projection"),
    [(face, 80, "pinhole"), (thing, 30, "pinhole"), (thing, 80, "equirectangular")],
)
def test_a_turn_does_not_pass_people_by_nor_what_stays_in_view(seen, speed, projection):
    frames = watch(
        lambda t: [seen(50)] * (t > 0.2), 1.5, lambda t: speed * t, projection=projection
    )
    assert share_on(frames, 1) > 0.3


def away_and_back(t):
    return np.interp(t, [1, 1.5, 2, 2.5], [0, 40, 40, 0])


@pytest.mark.parametrize("travel", [None, lambda t: np.zeros(3)])
def test_inhibition_survives_a_turn_and_then_decays(travel):
    def script(t):
        return [thing(-15), thing(-2, 0.6)]

    frames = watch(script, 7, away_and_back, travel)
    assert [number for number, _, _ in fixations(frames) if number][:2] == [1, 2]
    assert target_at(frames, 2.8).id == 2 and target_at(frames, 5).id == 1
    assert target_at(watch(script, 4, away_and_back, travel, gaze__inhibition=0), 3.2).id == 1


def test_with_poses_a_thing_of_known_range_is_remembered_as_a_point():
    def last_id(**settings):
        def sidestep(t):
            return np.array([np.interp(t, [1.5, 2], [0, 1.6]), 0, 0])

        def head(t):
            return 2 * away_and_back(t)

        return watch(lambda t: [face(25)], 3, head, sidestep, **settings)[-1][1][0].id

    assert last_id() == 1
    assert last_id(gaze__face_size=0) == 2


def test_a_track_crosses_a_panoramas_seam():
    frames = watch(lambda t: [face(160 + 20 * t)], 2, projection="equirectangular")
    assert len(fixations(frames)) == 1
    assert degrees_between(frames[-1][3].direction, towards(160 + 20 * frames[-1][0])) < 0.2


@given(st.integers(0, 10**6), st.integers(0, 130))
def test_any_sightings_give_unique_ids_and_a_target_in_view(seed, most):
    rng = np.random.default_rng(seed)

    def script(t):
        cues = rng.choice(["static", "dynamic", "face"], rng.integers(most + 1))
        return [thing(rng.uniform(-29, 29), rng.random(), c, rng.uniform(-20, 20)) for c in cues]

    for _, faces, regions, gaze, *_ in watch(
        script, 0.6, lambda t: 9 * np.sin(9 * t), rate=10, regions__max_count=100
    ):
        ids = [each.id for each in (*faces, *(r for r in regions if r.cue != "face"))]
        assert len(set(ids)) == len(ids) and all(ids)
        if gaze:
            assert np.linalg.norm(gaze.direction) == pytest.approx(1)
            assert -1 < gaze.point[0] < 641 and -1 < gaze.point[1] < 481


@pytest.mark.parametrize(("face_score", "looks"), [(1.0, 1), (0.4, 2)])
def test_only_a_large_gesture_takes_the_gaze_from_a_face(face_score, looks):
    hand = thing(3, 0.9, "dynamic", pitch=-8)
    assert len(fixations(watch(lambda t: [face(0, face_score)] + [hand] * (t > 0.1), 1))) == looks


def test_someone_who_walked_in_and_now_fidgets_is_not_taken_for_a_flicker():
    frames = watch(lambda t: [thing(min(20 * t - 25, 0), 0.8, "dynamic"), thing(20, 0.15)], 30)
    assert np.mean([gaze.id == 1 for _, _, _, gaze, *_ in frames[-300:]]) > 0.8
