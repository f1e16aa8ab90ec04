import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from bags import at, camera, lines, meta, raw, write_bag
from commands import OPTICAL, attend, changed, detections, link, stimulus
from scenes import portrait
from sphere import degrees_between, direction

from saliency_ros.messages import types

FRAME = cv2.resize(portrait()[0], (320, 240), interpolation=cv2.INTER_AREA)
QUICK = ["--set", "device=cpu", "--set", "pathways=static", "--set", "working_size=160"]
CUP = "cup", (270.0, 190.0), (30.0, 30.0)


def images(count, topic="/cam/image_raw"):
    return camera([raw(FRAME, at(index)) for index in range(count)], topic)


def bag_of(*entries):
    return write_bag(Path("in"), sorted(entries, key=lambda each: each[1]))


def refusals():
    return [
        (line["frame"], event["reason"])
        for line in lines()
        for event in line["events"]
        if event["kind"] == "refused"
    ]


def test_commands_apply_from_the_next_image_though_frames_wait_for_tf(saliency):
    bag = bag_of(
        *images(12),
        ("/tf_static", at(0), link("head", "camera", turn=OPTICAL)),
        *(("/tf", at(index + 1.5), link("map", "head", at(index), 90)) for index in range(12)),
        ("/saliency/attend", at(1.2), attend(999)),
        ("/saliency/stimulus", at(2.2), stimulus((1, 0, 0), "ears")),
        ("/saliency/stimulus", at(3.2), stimulus((math.nan, 0, 0), "map")),
        ("/saliency/stimulus", at(7.2), stimulus((2, -2, 0), "map", at(7))),
    )
    assert saliency("run", bag, "-o", "r.jsonl", "-o", "a.mcap", "--with-inputs", *QUICK)[0] == 0
    (frames, reasons), first = zip(*refusals(), strict=True), lines()
    assert frames == (2, 3, 4) and "999" in reasons[0] and "'ears'" in reasons[1]
    off = [degrees_between(each["gaze"]["direction"], direction(135, 0)) for each in first]
    assert off[7] > 90 and off[8] < 1
    assert saliency("run", "a.mcap", "-o", "again.jsonl", *QUICK)[0] == 0
    assert lines("again.jsonl") == first
    assert saliency("run", bag, "-o", "r.jsonl", "-f", "--frames", "5:", *QUICK)[0] == 0
    assert not refusals()


@pytest.mark.parametrize("package", ["vision_msgs", "yolo_msgs"])
def test_late_detections_are_weighed_by_the_interest_of_the_time(saliency, package):
    found = [
        ("/yolo/detections", at(index + 6.5), detections(at(index), CUP, package=package))
        for index in range(0, 32, 6)
    ]
    events = [
        ("/parameter_events", at(3), changed("/panorama/saliency360", "interest", ["cup=0"])),
        ("/parameter_events", at(4), changed("/saliency", "ignore", ["nonsense"])),
        ("/parameter_events", at(35.5), changed("/saliency", "interest", ["cup=0"])),
    ]
    words = [bag_of(*images(40), *found, *events), "-o", "r.jsonl", "-f", *QUICK]
    assert saliency("run", *words, "--frames", ":1")[0] == 0
    assert meta()["notes"][0].endswith("add --detections /yolo/detections")
    words += ["--detections", "/yolo/detections", "--set", "interest=[cup=5]"]
    assert saliency("run", *words)[0] == 0
    with_cups = [each["frame"] for each in lines() if "cup" in (r["cue"] for r in each["regions"])]
    assert with_cups == list(range(7, 36))
    gaze = lines()[35]["gaze"]
    assert gaze["cue"] == "cup" and np.abs(np.subtract(gaze["point"], CUP[1])).max() < 5
    assert ["nonsense" in reason for _, reason in refusals()] == [True]


def test_each_camera_gets_its_own_nodes_commands(saliency):
    bag = bag_of(
        *images(2, "/head/image"),
        *images(2, "/rear/image"),
        ("/saliency/attend", at(0.5), attend(111)),
        ("/rear/saliency/attend", at(0.5), attend(222)),
    )
    for words, expected in (
        (["--topic", "/head/image"], ["111"]),
        (["--topic", "/rear/image"], ["222"]),
        (["--topic", "/rear/image", "--namespace", "/"], ["111"]),
        (["--topic", "/rear/image", "--namespace", "none"], []),
    ):
        assert saliency("run", bag, "-o", "r.jsonl", "-f", *words, *QUICK)[0] == 0
        assert [n for _, reason in refusals() for n in ("111", "222") if n in reason] == expected


def test_a_command_that_cannot_be_read_is_refused_and_counted(saliency):
    cut = stimulus((1, 0, 0), "camera")
    entries = [*images(2), ("/saliency/stimulus", at(0.5), cut, types.serialize(cut)[:12])]
    words = ["-o", "r.jsonl", "-o", "a.mcap", "--with-inputs", *QUICK]
    assert saliency("run", bag_of(*entries), *words)[0] == 0
    assert refusals() == [(1, "stimulus: a message cannot be read")]
    assert sum(meta()["skipped"]["/saliency/stimulus"].values()) == 1


def test_whoever_was_there_has_left_when_ids_start_again(saliency):
    words = ["-o", "r.jsonl", "--stills", "--set", "device=cpu"]
    assert saliency("run", bag_of(*images(2)), *words)[0] == 0
    first, second = ([(e["kind"], e["id"]) for e in line["events"]] for line in lines())
    assert first[0] == ("appeared", 1) and second == [("left", 1), *first]
