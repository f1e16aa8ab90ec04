"""Orders, another detector's boxes and ignored places, on scripted sightings."""

import math

import numpy as np
import pytest
from scenes import pipeline
from sighted import events, face, share_on, target_at, thing, watch
from stage import LENS, degrees_between, shot

from saliency_ros import Config, Detection, SaliencyError
from saliency_ros.cameras.sphere import rotation
from saliency_ros.simulation.room import person, towards


def at(moments):
    """A `tell` that gives each order at its time."""

    def tell(t, orders, _):
        for moment, (verb, argument) in moments.items():
            if abs(t - moment) < 1e-6:
                getattr(orders, verb)(argument)

    return tell


def test_attend_holds_against_a_livelier_newcomer_and_a_stimulus_until_released():
    def script(t):
        return [face(-15, 0.3)] + [face(15, speaking=0.9, changing=1)] * (t > 1)

    orders = {0.5: ("attend", 1), 2: ("stimulate", (1, 0, 0)), 8: ("attend", None)}
    frames = watch(script, 9, rate=10, tell=at(orders))
    assert share_on(frames[:80], 1) == 1 and target_at(frames, 8.1).id == 2
    assert events(frames[1:], "gaze", "released") == [
        ("gaze", 1, "attend"),
        ("released", 1, "asked"),
        ("gaze", 2, "speaker"),
    ]


def test_attend_points_to_someone_out_of_view_and_ends_when_they_leave():
    def head(t):
        return np.interp(t, [0.5, 1, 3, 3.5], [0, 100, 100, 0])

    frames = watch(lambda t: [face(0)] * (t < 3), 6, head, rate=10, tell=at({2: ("attend", 1)}))
    gaze = target_at(frames, 2.5)
    assert degrees_between(gaze.direction, towards(-100)) < 1 and gaze.point[0] == 0
    assert [kind for kind, *_ in events(frames, "left", "released")] == ["left", "released"]


@pytest.mark.parametrize(
    ("order", "named"),
    [
        (("attend", 77), "77"),
        (("attend", 10**30), "1000"),
        (("attend", math.nan), "nan"),
        (("stimulate", (0, math.nan, 1)), "nan"),
        (("stimulate", (0, 0, 0)), "(0, 0, 0)"),
        (("stimulate", "left"), "left"),
    ],
)
def test_a_bad_order_is_refused_by_name_and_changes_nothing(order, named):
    def run(more):
        orders = at({0.1: ("attend", 2)} | more)
        return watch(lambda t: [face(-9), thing(9)], 0.5, rate=10, tell=orders)

    frames = run({0.3: order})
    ((_, _, reason),) = events(frames, "refused")
    assert named in reason and [f.gaze for f in frames] == [f.gaze for f in run({})]


@pytest.mark.parametrize("someone", [True, False])
def test_a_stimulus_from_behind_is_carried_through_the_turn_to_whoever_is_there(someone):
    def head(t):
        return np.interp(t, [1.1, 2.1], [0, 100])

    tell = at({1: ("stimulate", towards(120))})
    frames = watch(lambda t: [face(0), thing(85)] + [face(112)] * someone, 5, head, tell=tell)
    for t in (1, 1.5):
        gaze = target_at(frames, t)
        assert gaze.cue == "stimulus"
        assert degrees_between(gaze.direction, towards(120 - head(t))) < 0.1
    assert target_at(frames, 2.5).cue == ("face" if someone else "stimulus")
    assert frames[-1].gaze.cue != "stimulus"


def detected(label, yaw, head, t, side=40):
    x, _, z = towards(yaw) @ rotation(head)
    box = (320 + LENS.fx * x / z - side / 2, 240 - side / 2, side, side)
    return Detection(box=box, label=label, score=0.9, stamp_ns=round(t * 1e9))


def test_late_and_slow_detections_are_placed_by_their_own_stamps():
    def head(t):
        return 15 * np.sin(3 * t)

    def tell(t, _, frames):
        due = len(frames) % 6 == 0 and t >= 0.21
        return [detected("cup", 8, head(t - 0.21), t - 0.21)] * due

    frames = watch(lambda t: [face(-10)], 2.2, head, tell=tell, interest=["cup=3"])[30:]
    assert {frame.gaze.cue for frame in frames} == {"cup"} and len({f.gaze.id for f in frames}) == 1
    assert max(degrees_between(f.gaze.direction, towards(8 - head(f.t))) for f in frames) < 0.3


@pytest.mark.parametrize(
    ("settings", "looked_at"),
    [({}, True), ({"interest": "tv=0"}, False), ({"ignore": ["map 0.8 0 2.9 0.5"]}, False)],
)
def test_a_face_on_the_television_is_not_looked_at(settings, looked_at):
    def tell(t, _, frames):
        return [detected("tv", 15, 0, t, side=180)] * (len(frames) % 20 == 0)

    def script(t):
        return [face(15, speaking=1, changing=1, metres=1.2), thing(-15, 0.3)]

    frames = watch(script, 6, rate=10, tell=tell, **settings)
    assert any(frame.gaze.direction[0] > 0 for frame in frames) == looked_at


def test_a_bad_detection_is_refused_and_the_good_one_beside_it_is_taken():
    both = [Detection(box=(9, 9, math.nan, 9), label="<b>"), detected("cup", 0, 0, 0)]
    (frame,) = watch(lambda t: [], 0.03, tell=lambda *_: both)
    assert frame.gaze.cue == "cup" and "nan" in events([frame], "refused")[0][2]


@pytest.mark.parametrize(
    "setting",
    [{"interest": [x]} for x in ("cup", "cup=nan", "cup=-1", "=2")]
    + [{"ignore": [x]} for x in ("map 1 2 3", "map 1 2 nan 1", "map 1 2 3 0")],
)
def test_a_bad_entry_is_named(setting):
    with pytest.raises(SaliencyError, match=f"{next(iter(setting))} should have"):
        Config.load(overrides=setting)


def test_a_replay_takes_an_order_in_the_frame_that_a_live_run_does():
    model, frame = pipeline(pathways="static", working_size=128), shot([person(towards(0, 0, 1))])

    def frames():
        model.reset()
        for index in range(4):
            if index == 2:
                model.stimulate((0, 0, -1))
            yield frame, index * 10**8

    live = [model.process(*each).gaze.cue == "stimulus" for each in frames()]
    assert live == [r.gaze.cue == "stimulus" for r in model.replay(frames())] == [0, 0, 1, 1]


def test_a_ball_in_a_frame_that_is_not_given_is_refused_once():
    model = pipeline(pathways="static", working_size=128, ignore="map 0 0 1 0.5")
    frame = shot([person(towards(0, 0, 1))])
    first, second = (model.process(frame) for _ in range(2))
    assert "map" in events([first], "refused")[0][2] and not events([second], "refused")
    assert second.gaze and not model.process(frame, frames={"map": np.eye(4)}).gaze
