"""The pathways and the fusion apart, joined by real messages that go through serialisation."""

import copy

import cv2
import numpy as np
import pytest
from scenes import FRAME_NS, portrait, view, with_patch

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from std_msgs.msg import Header

from saliency_ros import Config, Pipeline, SaliencyError
from saliency_ros.cameras.flat import FlatCamera
from saliency_ros.config import PATHWAYS
from saliency_ros.media.demo_scene import DemoPanorama
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.pathways.known import pathway_named
from saliency_ros.pathways.motion.pathway import Motion
from saliency_ros.pathways.pathway import Finding
from saliency_ros.split.inbox import Inbox
from saliency_ros.split.messages import Report, pack, unpack
from saliency_ros.split.pathway import LonePathway, PathwayStream, RemotePathways

FRAMES = [with_patch(view(portrait()[0], 4 * i, 0), 500, 300 + 6 * i) for i in range(6)]
PATIENCE = 3 * 10**8


def configured(**settings):
    named = {name.replace("__", "."): value for name, value in settings.items()}
    return Config.load(overrides={"device": "cpu", "working_size": 320} | named)


def sent(config, name, frames):
    """Each frame's messages."""
    pathway, found = LonePathway(config, name), []
    for index, frame in enumerate(frames, 1):
        header = Header(stamp=Time(nanoseconds=index * FRAME_NS).to_msg())
        report = Report(header, frame.shape[:2], pathway.process(frame, index * FRAME_NS))
        parts = pack(make, name, report).items()
        found.append(
            {part: deserialize_message(serialize_message(m), type(m)) for part, m in parts}
        )
    return found


class Receiver:
    def __init__(self, config):
        self.remote, self.now = RemotePathways(config), 0
        self.fusion = Pipeline(config, elsewhere=self.remote)
        self.inbox = Inbox(config.pathways, PATIENCE, self.remote.check)

    def add(self, **reports):
        for name, parts in reports.items():
            for part, message in parts.items():
                self.inbox.add(name, part, message, self.now)

    def __call__(self, **reports):
        self.add(**reports)
        self.now += PATIENCE
        match = self.inbox.take(self.now)
        black = np.zeros(self.remote.expect(match).shape, np.uint8)
        return self.fusion.process(black, match.stamp_ns)


def together(config, frames):
    model = Pipeline(config)
    return [model.process(frame, index * FRAME_NS) for index, frame in enumerate(frames, 1)]


@pytest.mark.parametrize("case", ["learned", "thesis, sideways", "sphere", "long", "large"])
def test_the_split_gives_one_pipelines_results(yunet, case):
    config, frames = configured(faces__model=yunet), [*FRAMES[:4], FRAMES[4][:400]]
    if case == "thesis, sideways":
        config = configured(faces__model=yunet, model="thesis", camera__rotation=90)
        frames = [cv2.rotate(frame, cv2.ROTATE_90_COUNTERCLOCKWISE) for frame in frames]
    if case in ("long", "large"):  # Through several runs of each pathway.
        frames = [with_patch(view(portrait()[0], 4 * i, 0), 500, 200 + 6 * i) for i in range(18)]
        config = configured(faces__model=yunet, working_size=320 if case == "large" else 480)
    if case == "sphere":
        config, scene = configured(faces__model=yunet, projection="equirectangular"), DemoPanorama()
        frames = [np.roll(scene.at(index / 10), 9 * index, 1) for index in range(3)]
    receiver, reports = Receiver(config), {name: sent(config, name, frames) for name in PATHWAYS}
    for index, expected in enumerate(together(config, frames)):
        found = receiver(**{name: each[index] for name, each in reports.items()})
        assert np.array_equal(found.saliency, expected.saliency)
        assert (found.faces, found.regions) == (expected.faces, expected.regions)
        assert found.gaze == expected.gaze and found.faces and found.people == expected.people


@pytest.fixture(scope="module")
def config():
    return configured(faces__detector="viola_jones")


@pytest.fixture(scope="module")
def reports(config):
    return {name: sent(config, name, FRAMES) for name in PATHWAYS}


def test_a_pathway_that_is_left_out_counts_as_switched_off(config, reports):
    receiver = Receiver(config)
    expected = together(config.model_copy(update={"pathways": ("dynamic", "face")}), FRAMES[:3])
    for index in range(3):
        found = receiver(dynamic=reports["dynamic"][index], face=reports["face"][index])
        assert np.array_equal(found.saliency, expected[index].saliency)
    assert receiver.inbox.left_out(receiver.now) == {"static": "never heard"}
    layout = receiver.fusion.schedule.layout
    found = receiver(**{name: each[3] for name, each in reports.items()})
    assert receiver.fusion.schedule.layout is layout, "a pathway that joins rebuilt the buffers"
    peaks = [(each.point, each.score) for each in together(config, FRAMES[:4])[-1].regions]
    assert peaks and [(each.point, each.score) for each in found.regions] == peaks


def test_the_turns_of_frames_that_are_not_fused_add_up(config, reports):
    receiver = Receiver(config)
    receiver(**{name: each[0] for name, each in reports.items()})
    for index in range(1, 6):
        receiver.add(dynamic=reports["dynamic"][index])
    receiver(static=reports["static"][4], face=reports["face"][4])
    focus = 320 / np.tan(np.radians(30))
    turn = Motion.turn(receiver.remote()["dynamic"], FlatCamera(config, FRAMES[0].shape))
    assert turn[0, 2] == pytest.approx(4 * 4 / focus, rel=0.1)


@pytest.fixture(scope="module")
def both_forms():
    config = configured(pathways="static dynamic", model="thesis", working_size=96)
    lone = {name: PathwayStream(LonePathway(config, name), make) for name in config.pathways}
    return config, lone, CameraStream(Pipeline(config), make)


@pytest.mark.parametrize(
    "frames",
    [
        [90, 91, 91, 91, 91, 91, 91, 97],
        [90, 91, 91, 93, 92, 95, 94, 97],
        [90, 91, 0, 93, 10**6, 95, 2, 97],
        [90, 91, 122, 93, 0, 0, 0, 0, 0, 99],
        [0, 0, 92, 93, 5, 6, 7, 500, 501],
        [0] * 8,
    ],
)
@pytest.mark.parametrize("timed", [True, False])
def test_odd_stamps_give_one_processs_results(both_forms, frames, timed):
    """With the time of sending, arrivals may differ. Without it, as on Humble, they may not."""
    config, lone, whole = both_forms
    receiver = Receiver(config)
    split = CameraStream(receiver.fusion, make)
    for each in (*lone.values(), whole):
        each.reset()
    delays = np.random.default_rng(0)

    def arrival():
        return receiver.now + timed * int(delays.integers(FRAME_NS))

    for index, number in enumerate(frames):
        frame, receiver.now = FRAMES[index % len(FRAMES)], (index + 1) * FRAME_NS
        header = Header(stamp=Time(nanoseconds=number * FRAME_NS).to_msg())
        sent_ns = timed * (10**18 + receiver.now + index**2 * 10**6)
        for name, pathway in lone.items():
            assert receiver.inbox.take(receiver.now) is None
            receiver.add(**{name: pathway.process(header, frame, arrival(), sent_ns)})
        report = receiver.remote.expect(receiver.inbox.take(receiver.now))
        found = split.process(report.header, frame, arrival(), report.sent_ns).result
        expected = whole.process(header, frame, arrival(), sent_ns).result
        assert np.array_equal(found.saliency, expected.saliency) and report.header == header
        assert (found.regions, found.gaze) == (expected.regions, expected.gaze)


def test_frames_that_share_a_stamp_are_not_mixed_up():
    """One pathway is a frame ahead, and the map of a frame whose input was missed is waiting."""
    inbox, header = Inbox(("static", "dynamic"), PATIENCE, lambda *_: None), Header()

    def deliver(name, frame, parts=slice(None)):
        kind = pathway_named(name)
        tables = {part: np.zeros((1, len(columns))) for part, columns in kind.tables.items()}
        finding = Finding(np.full((2, 2), frame, np.float32), tables, [])
        messages = pack(make, name, Report(header, (4, 4), finding, frame * FRAME_NS))
        for place, (part, message) in list(enumerate(messages.items()))[parts]:
            inbox.add(name, part, message, 0, frame * FRAME_NS + place)

    deliver("static", 1, slice(1, None))
    deliver("dynamic", 2)
    deliver("dynamic", 3)
    for frame in (2, 3):
        deliver("static", frame)
        assert [each.finding.map[0, 0] for each in inbox.take(0).nearest.values()] == [frame] * 2


def spoil(values, dtype):
    return make("std_msgs/UInt8MultiArray", data=np.array(values, dtype).view(np.uint8)).data


@pytest.mark.parametrize(
    ("name", "part", "fields", "reason"),
    [
        ("static", "map", {"encoding": "mono8"}, "32FC1"),
        ("static", "map", {"height": 7}, "bytes"),
        ("static", "map", {"height": 160, "width": 120}, "working_size"),
        ("static", "map", {"height": 1, "width": 1, "data": spoil([np.nan], "f4")}, "finite"),
        ("dynamic", "map", {"height": 1, "width": 1, "data": spoil([-1], "f4")}, "negative"),
        ("dynamic", "ego_motion", {"fields": []}, "fields"),
        ("dynamic", "input", {"width": 0}, "0×480"),
        ("face", "faces", {"width": 1, "data": spoil([5, 5, 0, 9, 9] + [0] * 11, "f8")}, "no size"),
        ("face", "faces", {"width": 1, "data": spoil([0] * 16, "f8")}, "projection"),
    ],
)
def test_a_malformed_message_costs_its_pathway_one_frame(
    config, reports, name, part, fields, reason
):
    receiver, first = Receiver(config), {name: copy.deepcopy(r[0]) for name, r in reports.items()}
    for field, value in fields.items():
        setattr(first[name][part], field, value)
    assert np.isfinite(receiver(**first).saliency).all()
    assert reason in receiver.inbox.left_out(receiver.now)[name]
    assert receiver(**{name: each[1] for name, each in reports.items()}).maps[name].any()
    assert not receiver.inbox.left_out(receiver.now)


@pytest.mark.parametrize("kinds", [("equirectangular", "pinhole"), ("pinhole", "equirectangular")])
def test_faces_from_a_node_with_another_projection_are_refused(kinds):
    theirs, ours = (configured(faces__detector="builtin", projection=kind) for kind in kinds)
    (parts,) = sent(theirs, "face", [FRAMES[0][:320]])
    with pytest.raises(SaliencyError, match="check projection"):
        RemotePathways(ours).check("face", unpack("face", parts))
