"""People, from scripted finds whose truth is exact, and from the shipped network."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import on_the_face, pipeline, portrait, scenery
from stage import LENS, degrees_between, panorama, shot

from saliency_ros import Config, Pipeline
from saliency_ros.cli.main import main
from saliency_ros.compute.cpu import Cpu
from saliency_ros.networks.network_file import GAZE
from saliency_ros.networks.weights import load_network
from saliency_ros.pathways.finds import PERSON, Finds
from saliency_ros.pathways.pathway import Finding
from saliency_ros.simulation.room import person, towards

BLANK = np.zeros((480, 640, 3), np.uint8)


def body(x, metres=4.0, score=0.9):
    """An adult whose head is at (x, 140)."""
    width, height = 0.5 * LENS.fx / metres, 1.7 * LENS.fx / metres
    return [x - width / 2, 140 - 0.07 * height, width, height, 10 * score, 0, 0, -0.43]


def face(x, metres=4.0):
    side = 0.18 * LENS.fx / metres
    return [x - side / 2, 140 - side / 2, side, side, 9, 0] + [0] * 10


class Script:
    """A pipeline that is told what its pathways found."""

    def __init__(self):
        self.found = {}
        config = Config.load(overrides={"device": "cpu", "pathways": "static,face"})
        self.model = Pipeline(config, elsewhere=lambda: self.found)

    def __call__(self, bodies=(), faces=(), peak=None, **beside):
        static = np.zeros((240, 320), np.float32)
        if peak:
            cv2.circle(static, (peak[0] // 2, peak[1] // 2), 8, 3.0, cv2.FILLED)
        self.found = {
            "static": Finding(static, {"people": np.reshape(bodies, (-1, 8))}, []),
            "face": Finding(None, {"faces": np.reshape(faces, (-1, 16))}, []),
        }
        return self.model.process(BLANK, **beside)


@pytest.fixture
def show():
    return Script()


def test_someone_with_no_face_draws_the_gaze_to_their_head(show):
    result = show([body(320)])
    (someone,) = result.people
    assert (result.gaze.id, result.gaze.cue, someone.face) == (someone.id, "person", None)
    assert result.gaze.point == pytest.approx((320, 140), abs=1)
    assert someone.box == result.gaze.box == pytest.approx(body(320)[:4], abs=1)
    assert someone.distance == pytest.approx(4, rel=0.1)
    assert not result.saliency.any()


def test_a_peak_on_their_body_is_that_person(show):
    result = show([body(320)], peak=(320, 280))
    (region,), (someone,) = result.regions, result.people
    assert (region.id, region.cue, region.point) == (someone.id, "person", someone.point)
    assert show([body(320)], peak=(500, 280)).regions[0].cue == "static"


def test_people_come_nearest_first_with_their_own_faces(show):
    result = show([body(100, 6), body(320, 3)], [face(540, 2), face(102, 6)])
    assert [round(each.point[0]) for each in result.people] == [540, 320, 102]
    assert [each.face for each in result.people] == [result.faces[0], None, result.faces[1]]
    assert result.people[0].box == result.faces[0].box
    assert result.people[2].box == pytest.approx(body(100, 6)[:4], abs=1)


def test_depth_gives_the_range_of_the_head(show):
    depth = np.full((480, 640), 9, np.float32)
    depth[125:155, 305:335] = 2.5
    assert show([body(320)], depth=depth).people[0].distance == pytest.approx(2.54, abs=0.02)


def test_one_id_holds_while_a_walker_turns_and_is_missed(show):
    jitter, ids = np.random.default_rng(0), set()
    for frame in range(90):
        x = 80 + 5 * frame
        bodies = [] if 60 <= frame < 66 else [body(x + jitter.normal(0, 6))]
        result = show(bodies, [face(x)] if 20 <= frame < 40 else [])
        ids |= {each.id for each in (*result.people, *result.faces, *result.regions, result.gaze)}
    assert ids == {1}


def test_a_face_that_turns_to_the_camera_takes_the_gaze(show):
    people = [body(100, 3), body(500, 5)]
    for _ in range(35):
        assert show(people, peak=(100, 140)).gaze.point[0] < 320
    results = [show(people, [face(500, 5)], (100, 140)) for _ in range(6)]
    assert results[-1].gaze.cue == "face"
    assert [event.reason for each in results for event in each.events] == ["turned"]


def test_a_doubtful_person_counts_only_soon_after_a_sure_one(show):
    assert not show([body(320, score=0.6)]).people
    assert show([body(320)]).people
    counts = [len(show([body(320, score=0.6), body(90, score=0.6)]).people) for _ in range(70)]
    assert set(counts[:55]) == {1} and not any(counts[65:])


def test_of_two_doubtful_boxes_on_someone_half_hidden_the_likelier_is_kept(show):
    show([body(320)])
    upper_half = np.multiply(body(320, score=0.7), [1, 1, 1, 0.7, 1, 1, 1, 1])
    (someone,) = show([upper_half, body(326, score=0.4)]).people
    assert someone.score == pytest.approx(0.7)


@pytest.mark.parametrize(("growth", "reasons"), [((0.7, 0), []), ((0.3, 0.3), ["approaching"])])
def test_a_face_that_only_widens_has_turned_and_has_come_no_nearer(show, growth, reasons):
    def faces(share):
        width, height = np.multiply((32, 62), 1 + share * np.array(growth))
        return [face(100, 2), [500 - width / 2, 140 - height / 2, width, height, *face(0)[4:]]]

    for _ in range(35):
        assert show(faces=faces(0), peak=(100, 140)).gaze.point[0] < 320
    results = [show(faces=faces(1), peak=(100, 140)) for _ in range(15)]
    assert [event.reason for each in results for event in each.events] == reasons


def test_the_bias_and_the_weight_of_faces_hold_for_people(show):
    show.model.bias = np.array([[0, 1]], np.float32)
    assert show([body(100)]).gaze is None
    show.model.reset()
    assert show([body(500)]).gaze.cue == "person"
    show.model.reset()
    show.model.adjust({"weights.face": 0})
    result = show([body(500)])
    assert result.people and result.gaze is None


def test_finds_are_decoded_as_the_network_file_says():
    finds = np.full((2, 22, 6, 8), -9, np.float32)
    finds[1, :7, 2, 3] = 3, 0.25, -0.1, np.log(2), np.log(4), 0.35, -0.5
    finds[1, :7, 2, 4] = 2, -0.25, -0.1, np.log(2), np.log(4), 0, 0
    people = Finds(Cpu(), finds, PERSON, (96, 128), 0.7)
    people()
    (found,) = people.shortlist.found(1)
    assert found[:4] == pytest.approx([56 + 8 - 16, 40 - 6.4 - 32, 32, 64])
    assert found[6:] == pytest.approx([0.1, -0.4]) and not len(people.shortlist.found(0))


def test_the_shipped_network_finds_a_person_beside_any_gaze_network(tmp_path):
    shipped, frame = load_network(""), shot([person(place := towards(10, 5, 1.6))])
    replace(shipped, model=shipped.only(GAZE)).write(tmp_path / "gaze.onnx")
    joint, beside = (
        pipeline(pathways="static", network__weights=file) for file in ("", tmp_path / "gaze.onnx")
    )
    result, other = joint.process(frame), beside.process(frame)
    (someone,) = result.people
    assert degrees_between(someone.direction, place) < 3 and someone.box[3] > 150
    assert other.people[0].box == someone.box
    assert other.saliency == pytest.approx(result.saliency, abs=1e-4)
    assert list(joint.schedule.layout.work) == ["static"]
    assert not any(joint.process(scenery(name)).people for name in ("coffee", "brick"))


def test_under_the_thesis_people_are_its_faces():
    result = pipeline(model="thesis", pathways="static,face").process(portrait()[0])
    assert [(each.face, each.box) for each in result.people] == [(f, f.box) for f in result.faces]
    assert result.people


def test_on_a_sphere_each_person_is_found_once_even_on_the_seam():
    places = [towards(180, 5, 1.0), towards(65, 0, 1.2)]
    model = pipeline(projection="equirectangular", pathways="static")
    people = model.process(panorama(list(map(person, places)))).people
    assert len(people) == 2
    for place in places:
        assert min(degrees_between(each.direction, place) for each in people) < 5


def test_the_jsonl_has_the_people(tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), portrait()[0])
    main(["run", str(photo), "-o", str(out := tmp_path / "out.jsonl"), "--set", "device=cpu"])
    line = json.loads(out.read_text())
    (someone,) = line["people"]
    assert someone["face"] == line["faces"][0] and len(someone["face"]["landmarks"]) == 5
    assert someone["id"] == line["gaze"]["id"] and on_the_face(someone["point"])
