"""Attention among people: ids, events, speakers, pictures and rest."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from scenes import pipeline
from sighted import BLUE, RED, events, face, fixations, share_on, target_at, thing, watch

from saliency_ros.media.sources import open_source


def test_two_who_meet_and_turn_back_keep_their_ids_by_their_clothes():
    def script(t):
        apart = 10 * abs(t - 1.5)
        return [face(-apart, colours=RED)] + [face(apart, colours=BLUE)] * (apart > 3)

    frames = watch(script, 3)
    assert {(p.id, p.direction[0] > 0) for f in frames for p in f.people} == {(1, False), (2, True)}


@pytest.mark.parametrize(("colours", "ids"), [(RED, {1}), (BLUE, {1, 2})])
def test_who_comes_out_after_a_second_behind_something_must_look_the_same(colours, ids):
    def script(t):
        return [] if 1 < t < 2.1 else [face(-20 + 12 * t, colours=RED if t < 2 else colours)]

    assert {person.id for frame in watch(script, 3) for person in frame.people} == ids


def test_an_id_does_not_pass_between_a_person_and_a_thing():
    frames = watch(lambda t: [face(0) if 2 < t < 3 else thing(0)], 6)
    people = {person.id for frame in frames for person in frame.people}
    assert people and not people & {r.id for f in frames for r in f.regions if r.cue == "static"}


def test_someone_who_walks_out_has_left_and_the_next_is_someone_else():
    frames = watch(lambda t: [face(10 + 25 * t if t < 3 else 29 - 25 * (t - 3))], 4)
    comings = [(kind, number) for kind, number, _ in events(frames, "appeared", "left")]
    assert comings == [("appeared", 1), ("left", 1), ("appeared", 2)]


@pytest.mark.parametrize("stays", [True, False])
def test_someone_whom_the_head_turns_from_has_not_left_until_it_looks_again(stays):
    def head(t):
        return np.interp(t, [1, 3, 20, 21], [0, 70, 70, 0])

    frames = watch(lambda t: [face(-5)] * (stays or t < 10), 24, head, rate=10)
    assert events(frames[:205], "appeared", "left") == [("appeared", 1, "seen")]
    assert events(frames[205:], "appeared", "left") == [("left", 1, "gone")] * (not stays)


def test_whoever_has_taken_someones_place_in_other_clothes_is_someone_else():
    def head(t):
        return np.interp(t, [1, 2, 4, 5], [0, 70, 70, 0])

    frames = watch(lambda t: [face(-5, colours=RED if t < 3 else BLUE)], 6, head, rate=10)
    assert [person.id for person in frames[-1].people] == [2]


def test_whoever_stands_where_a_passer_by_was_last_seen_is_someone_else():
    def head(t):
        return np.interp(t, [1.5, 2, 8, 8.5], [0, -70, -70, 0])

    frames = watch(lambda t: [face(min(15 * t - 10, 18))], 9, head)
    assert [person.id for person in frames[-1].people] == [2]


def test_the_speaker_has_most_of_the_gaze_and_each_listener_a_glance():
    def script(t):
        voices = [0.9 * (t < 15), 0.1, 0.9 * (t > 15)]
        people = [
            face(20 * i - 20, 1 - v / 2, speaking=v, changing=1) for i, v in enumerate(voices)
        ]
        return [*people, thing(10, pitch=12)]

    frames = watch(script, 20, rate=10)
    assert 0.8 < share_on(frames[:150], 1) < 0.95 and share_on(frames[160:], 3) > 0.8
    assert {number for _, number, why in events(frames, "gaze") if why == "listener"} == {2, 3}
    assert not share_on(frames, 4)


@pytest.mark.parametrize("reason", ["turned", "approaching"])
def test_someone_who_turns_to_the_robot_or_comes_to_it_draws_the_gaze(reason):
    def script(t):
        coming = max(t - 1.2, 0) * (reason == "approaching")
        return [face(-15), face(15, 0.3, facing=t > 1.2 and not coming, metres=3 - coming)]

    assert events(watch(script, 1.9), "gaze")[1:] == [("gaze", 2, reason)]


def test_a_picture_loses_to_someone_alive_and_alone_is_soon_ignored():
    frames = watch(lambda t: [face(-15, changing=-1), face(15, 0.3, changing=1)], 20, rate=10)
    assert share_on(frames[20:], 2) == 1
    assert [person.picture for person in sorted(frames[-1].people, key=lambda p: p.id)] == [1, 0]
    alone = watch(lambda t: [face(-15, changing=-1)], 30, rate=10)
    assert target_at(alone, 3) and not alone[-1].gaze


def test_someone_who_sat_down_and_keeps_very_still_is_still_visited():
    def script(t):
        return [face(-15, changing=1 if t < 3 else -1), face(15, changing=1)]

    frames = watch(script, 60, rate=5)
    assert share_on(frames[-150:], 1) > 0.2 and not any(p.picture for p in frames[-1].people)


@pytest.mark.parametrize("seed", range(4))
def test_a_still_room_comes_to_rest_and_a_newcomer_wakes_it(seed):
    rng = np.random.default_rng(seed)

    def script(t):
        room = [thing(yaw, 0.7 + rng.normal(0, 0.03)) for yaw in (-24, -8, 8, 24)]
        ridge = [thing(rng.uniform(-5, 5), 0.3, pitch=12)] * (rng.random() < 0.7)
        return room + ridge + [face(0, 0.3, pitch=-10)] * (t >= 60)

    frames = watch(script, 60.6, rate=4)
    assert len(events(frames[120:240], "gaze")) <= 3 < len(events(frames[:120], "gaze"))
    assert target_at(frames, 60.25).cue == "face"


def test_what_is_hidden_for_moments_keeps_the_gaze():
    frames = watch(lambda t: [thing(-10)] * (t % 0.6 < 0.2) + [thing(15, 0.5)], 1.9)
    assert len(fixations(frames)) == 1


def played(model, path, seconds):
    model.reset()
    for frame in open_source(str(path)).frames():
        if frame.stamp_ns < seconds * 1e9:
            yield model.process(frame.image, frame.stamp_ns)


@pytest.fixture(scope="module")
def model(yunet):
    return pipeline(faces__model=yunet)


def test_in_a_real_conversation_the_speaker_is_known_and_looked_at(model, data):
    speakers, folder = defaultdict(list), data / "eval/conversations"
    for row in csv.DictReader((folder / "speakers.csv").read_text().splitlines()):
        if (row["video"], row["speaking"]) == ("035.mp4", "1"):
            speakers[int(row["frame"])].append(float(row["x"]))
    right = [
        [abs(each.point[0] - speakers[index][0]) < 60 for each in (result.gaze, loudest)]
        for index, result in enumerate(played(model, folder / "videos/035.mp4", 5))
        if index >= 25 and len(speakers[index]) == 1
        for loudest in [max(result.people, key=lambda person: person.speaking)]
    ]
    assert (np.mean(right, axis=0) > 0.75).all()


def test_a_real_poster_is_told_from_real_people(model, data):
    *_, last = results = list(played(model, data / "eval/videos/videos/Johnny.mp4", 3))
    man = max(last.people, key=lambda person: person.box[3])
    assert share_on(results[30:], man.id) == 1 and not man.picture
    assert sum(person.picture for person in last.people) >= 2
    people = [p for r in played(model, data / "eval/people/corridor.mp4", 9) for p in r.people]
    assert len({p.id for p in people}) == 3 and all(p.facing and not p.picture for p in people)


def test_someone_last_seen_on_the_very_edge_leaves_though_the_camera_drifts():
    frames = watch(lambda t: [face(29.8)] * (t < 0.3), 2.5, head=lambda t: -0.3 * t, rate=10)
    assert events(frames, "left") == [("left", 1, "gone")]
