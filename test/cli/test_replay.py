import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from bags import (
    at,
    camera,
    compressed,
    h264,
    info,
    jpeg,
    lines,
    meta,
    raw,
    read_mcap,
    stamp_ns,
    write_bag,
)
from encodings_of import encoded
from mcap.reader import make_reader
from opened import frames_in
from rosbags.highlevel import AnyReader
from scenes import portrait, with_patch

from saliency_ros.messages.image_message import ENCODINGS
from saliency_ros.messages.outputs import TOPICS

FRAME = portrait()[0]
FRAMES = [with_patch(FRAME, 500, 300 + 4 * index) for index in range(6)]
SMALL = [cv2.resize(frame, (160, 120), interpolation=cv2.INTER_AREA) for frame in FRAMES]
COMMAND = [sys.executable, "-m", "saliency_ros.cli", "run"]
ON_CPU = ["--set", "device=cpu"]
QUICK = [*ON_CPU, "--set", "pathways=static", "--set", "working_size=160"]


def stamped(pictures, form=raw):
    return [form(picture, at(index)) for index, picture in enumerate(pictures)]


def focal_length(record):
    """The one that turned the top region's point into its direction, in a 160×120 image."""
    region = record["regions"][0]
    x, y, z = region["direction"]
    return np.hypot(region["point"][0] - 80, region["point"][1] - 60) * z / np.hypot(x, y)


def test_the_bag_holds_the_nodes_topics_and_the_same_bytes_every_time(saliency):
    late = [(topic, time_ns + 7, image) for topic, time_ns, image in camera(stamped(FRAMES, jpeg))]
    bag = write_bag(Path("in"), [*late, ("/cam/camera_info", at(1), info(500, size=(640, 480)))])
    for name in "ab":
        outputs = ["-o", f"{name}.mcap", "-o", f"{name}.jsonl", "--with-inputs"]
        assert saliency("run", bag, *outputs, *ON_CPU)[0] == 0
    assert Path("a.mcap").read_bytes() == Path("b.mcap").read_bytes()

    topics = read_mcap("a.mcap")
    expected = {f"/{name}" for name in TOPICS} - {"/saliency/events"}
    events = [json.loads(each.data) for each in topics.pop("/saliency/events", [])]
    assert events == [event for line in lines("a.jsonl") for event in line["events"]]
    assert topics.keys() == expected | {"/cam/image_raw", "/cam/camera_info"}
    assert len(topics.pop("/cam/camera_info")) == 1
    assert [image.data for image in topics["/cam/image_raw"]] == [
        m.data.tobytes() for *_, m in late
    ]
    for name in topics.keys() - {"/saliency/markers"}:
        headers = [(stamp_ns(each), each.header.frame_id) for each in topics[name]]
        assert headers == [(at(index), "camera") for index in range(6)], name
    (face,), (record,) = topics["/saliency/faces"][-1].detections, lines("a.jsonl")[-1]["faces"]
    assert (face.id, face.bbox.size_x) == (str(record["id"]), record["box"][2])

    with Path("a.mcap").open("rb") as file:
        reader = make_reader(file)
        times = [message.log_time for *_, message in reader.iter_messages("/saliency/map")]
        (made_by,) = reader.iter_metadata()
    assert times == [time_ns for _, time_ns, _ in late]
    assert json.loads(made_by.metadata["config"]) == meta("a.mcap")["config"]
    # Its own maps are no camera, so the result can be replayed in turn.
    assert saliency("run", "a.mcap", "-o", "r.jsonl", *ON_CPU)[0] == 0
    assert lines() == lines("a.jsonl")


def test_rep_155_goes_into_the_bag_and_its_pictures_are_no_cameras(saliency):
    bag = write_bag(Path("in"), camera(stamped(FRAMES[:2])))
    words = ["--with-inputs", "--no-overlay", "--set", "ros4hri=true", *ON_CPU]
    assert saliency("run", bag, "-o", "a.mcap", *words)[0] == 0
    topics = read_mcap("a.mcap")
    (name,) = topics["/humans/faces/tracked"][-1].ids
    assert saliency("run", "a.mcap", "-o", "r.jsonl", *ON_CPU)[0] == 0
    (person,), roi = lines()[-1]["people"], topics[f"/humans/faces/{name}/roi"][-1]
    assert [640 * roi.xmin, 480 * roi.ymin] == pytest.approx(person["face"]["box"][:2])
    assert topics["/tf"][-1].transforms[0].child_frame_id == f"face_{name}"
    assert isinstance(person["facing"], bool) and 0 <= person["speaking"] <= 1


def test_images_become_a_bag_that_rosbags_reads(saliency):
    words = ["demo", "--frames", ":2", "-o", "r.mcap", "--with-inputs", "--no-overlay"]
    assert saliency("run", *words, *QUICK)[0] == 0
    with AnyReader([Path("r.mcap")]) as reader:
        assert (reader.topics["/image"].msgcount, "/saliency/overlay" in reader.topics) == (
            2,
            False,
        )
        for each, _, data in reader.messages():
            assert reader.deserialize(data, each.msgtype).__msgtype__ == each.msgtype


def test_several_cameras_are_listed_as_flags_to_paste(saliency):
    depth = raw(SMALL[0], at(0))
    depth.encoding = "16UC1"
    entries = [("/left/image", at(0), raw(SMALL[0], 1)), ("/left/depth", at(0), depth)]
    entries += [("/right eye/image/compressed", at(0), jpeg(SMALL[0], 2))]
    entries += [
        ("/left/camera_info", at(0), info(100)),
        ("/right eye/camera_info", at(0), info(300)),
    ]
    bag = write_bag(Path("in.bag"), entries, "ros1")
    status, _, error = saliency("run", bag, "-o", "r.jsonl")
    choices = error.partition("choose ")[2].split(" or ")
    assert (status, len(choices), Path("r.jsonl").exists()) == (1, 2, False)
    assert saliency("run", bag, "-o", "r.jsonl", *shlex.split(choices[1]), *QUICK)[0] == 0
    assert (lines()[0]["stamp_ns"], focal_length(lines()[0])) == (2, pytest.approx(300, rel=0.05))


@pytest.mark.parametrize("form", ["raw", "h264"])
def test_a_range_of_time_knows_what_was_sent_long_before_it(saliency, form):
    images = h264(SMALL) if form == "h264" else stamped(SMALL)
    entries = [("/cam/image", at(600 * index), image) for index, image in enumerate(images)]
    entries += [("/cam/camera_info", at(0), info(90)), ("/cam/camera_info", at(1), info(300))]
    bag = write_bag(Path("in"), entries, "sqlite3")
    outputs = ["-o", "r.jsonl", "-o", "r.mcap", "--with-inputs"]
    assert saliency("run", bag, "--time", "39.5:80", *outputs, *QUICK)[0] == 0
    assert [record["stamp_ns"] for record in lines()] == [at(2), at(3), at(4)]
    assert (focal_length(lines()[0]), meta()["skipped"]) == (pytest.approx(300, rel=0.05), {})
    assert [each.k[0] for each in read_mcap("r.mcap")["/cam/camera_info"]] == [300]


def test_every_frame_is_processed_or_counted_with_its_reason(saliency, caplog):
    images = stamped(SMALL)
    images[0].encoding, images[2].step, images[3].step = "yuv9", 1, 1
    images[5] = raw(np.zeros((33, 17), np.uint8), 0, "")
    assert saliency("run", write_bag(Path("in"), camera(images)), "-o", "r.jsonl", *QUICK)[0] == 0
    assert [(each["frame"], each["stamp_ns"]) for each in lines()] == [
        (n, at(n)) for n in (1, 4, 5)
    ]
    assert sorted(meta()["skipped"]["/cam/image_raw"].values()) == [1, 2]
    assert "skipped 1 on /cam/image_raw: unknown encoding 'yuv9'" in caplog.messages[-1]


def test_h264_joined_in_mid_stream_starts_at_its_next_key_frame(saliency):
    packets = h264(SMALL * 2, g="6", bf="2", sc_threshold="0")[2:]
    assert saliency("run", write_bag(Path("in"), camera(packets)), "-o", "r.jsonl", *QUICK)[0] == 0
    assert [record["stamp_ns"] for record in lines()] == [at(index) for index in range(6, 12)]
    assert sum(meta()["skipped"]["/cam/image_raw"].values()) == 4


def test_the_summary_says_that_a_recording_was_cut_off(saliency, caplog):
    file = write_bag(Path("in"), camera(stamped(SMALL))) / "in.mcap"
    os.truncate(file, file.stat().st_size * 6 // 10)
    Path("in/metadata.yaml").unlink()
    assert saliency("run", "in", "-o", "r.jsonl", *QUICK)[0] == 0
    assert (len(lines()), "in.mcap is cut off" in caplog.messages[-1]) == (3, True)


def test_every_encoding_with_padded_rows_gives_the_faces_and_top_region_of_bgr8(saliency, yunet):
    names = ["bgr8", *ENCODINGS]
    images = [raw(FRAME, at(index)) for index in range(len(names))]
    for image, name in zip(images, names, strict=True):
        fields = vars(encoded(FRAME, name, None, 12 * (image is not images[0])))
        vars(image).update(fields, data=np.frombuffer(fields["data"], np.uint8))
    settings = ["--stills", "--set", f"faces.model={yunet}", *ON_CPU]
    assert (
        saliency("run", write_bag(Path("in"), camera(images)), "-o", "r.jsonl", *settings)[0] == 0
    )
    clean, *others = lines()
    for name, record in zip(ENCODINGS, others, strict=True):
        for kind, count in (("faces", None), ("regions", 1)):
            boxes = [[thing["box"] for thing in each[kind][:count]] for each in (record, clean)]
            assert np.array(boxes[0]) == pytest.approx(np.array(boxes[1]), abs=4), name
    assert len(clean["faces"]) == 1


@pytest.mark.parametrize(
    ("name", "words", "frames", "calibrated"),
    [
        ("aruco_images.bag", [], 1, True),
        ("tiny.bag", ["--topic", "dvs1/image_raw"], 3, False),
        ("ros2_images", [], 3, False),
        ("svo_mcap", [], 10, True),
    ],
)
def test_real_bags(saliency, data, name, words, frames, calibrated):
    bag = data / "inputs/bags" / name
    assert saliency("run", bag, *words, "-o", "r.mcap", "--with-inputs", *QUICK)[0] == 0
    assert len(read_mcap("r.mcap")["/saliency/map"]) == frames
    assert ("camera_info" in meta("r.mcap")["topics"], meta("r.mcap")["notes"]) == (calibrated, [])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["junk.mcap", "-o", "r.jsonl"], "not MCAP"),
        (["bad.bag", "-o", "r.jsonl"], "gave no frame; skipped 1 on /cam/image_raw: cannot decode"),
        (["in", "-o", "r.jsonl", "--topic", "/x"], "choose --topic /cam/image_raw"),
        (["in", "-o", "r.jsonl", "--time", "60:"], "no frame in that time"),
        (["in", "-o", "r.jsonl", "--time", "2:1"], "expected seconds"),
        (["in", "-o", "r.jsonl", "--with-inputs"], ".mcap"),
        (["in", "-o", "r.jsonl", "--set", "gaze.use_depth=true"], "no depth topic"),
        (["in", "-o", "r.jsonl", "--set", "fixed_frame=odom"], "no transforms"),
        (["demo", "-o", "r.jsonl", "--topic", "/x"], "not a bag"),
        (["in", "-o", "in/in.mcap", "--force"], "overwrite the input"),
        (["in", "junk.mcap", "-o", "{name}.mcap", "--force"], "overwrite the input"),
        (["in", "bad.bag", "-o", "r.mcap"], "{name}"),
        (["in", "in/in.mcap", "-o", "{name}.jsonl"], "written 2 times"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(saliency, words, cause):
    write_bag(Path("in"), camera(stamped(SMALL)))
    write_bag(Path("bad.bag"), camera([compressed(b"junk", 0, "jpeg")]), "ros1")
    Path("junk.mcap").write_text("not a bag")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, error = saliency("run", *words)
    assert (status != 0, cause in error, error.count("\n")) == (True, True, 1), error
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_jobs_give_each_input_its_own_result_and_one_failure_stops_no_other(saliency):
    write_bag(Path("a.bag"), camera(stamped(SMALL)), "ros1")
    Path("b.mcap").touch()
    words = ["b.mcap", "a.bag", "-o", "out/{name}.jsonl", "--jobs", "2", *QUICK]
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "saliency: 1 of 2 inputs failed: b.mcap",
    )
    assert saliency("run", "a.bag", "-o", "r.jsonl", *QUICK)[0] == 0
    assert lines("out/a.jsonl") == lines()


def test_ctrl_c_leaves_every_job_a_whole_bag(tmp_path):
    words = ["demo", "demo360", "--fps", "1000", "-j", "2", *QUICK]
    words += ["-o", tmp_path / "{name}.mcap", "-o", tmp_path / "{name}.jsonl"]
    logs = [tmp_path / "demo.jsonl", tmp_path / "demo360.jsonl"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([*COMMAND, *words], **options) as process:
        while process.poll() is None and not all(log.exists() and log.read_text() for log in logs):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    for log in logs:
        assert len(read_mcap(log.with_suffix(".mcap"))["/saliency/map"]) == len(lines(log))
        assert not meta(log)["complete"]


@pytest.mark.parametrize(
    ("name", "kilobytes"),
    [("r.mcap", 700), ("r.mp4", 150), ("r.html", 60), ("r.npz", 300), ("r.jsonl", 16)],
)
def test_a_full_disk_leaves_the_frames_done_so_far(saliency, name, kilobytes):
    noise = np.random.default_rng(0).integers(0, 90, (60, 120, 160, 3), np.uint8)
    bag = write_bag(Path("in"), camera(stamped(noise + SMALL[0] // 2)))
    # Writing past this limit fails as writing to a full disk does.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    saliency("run", bag, "-o", "warm.jsonl", "--frames", ":1", *QUICK)
    resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1000, limits[1]))
    try:
        status, _, error = saliency("run", bag, "-o", name, *QUICK)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    done = meta(name)["frames"]
    assert (status, error.count("\n"), f"first {done} frame(s) are saved" in error) == (1, 1, True)
    assert (frames_in(name), done > 0, meta(name)["complete"]) == (done, True, False)
