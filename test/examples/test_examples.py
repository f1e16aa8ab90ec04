"""The tutorials' programs, each as a process beside our real nodes."""

import json
import math
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from saliency_ros import Config
from saliency_ros.cli.main import main

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SMALL = "device:=cpu", "faces.detector:=builtin", "working_size:=320"


def start(graph, program, *more):
    namespace = f"__ns:={graph.namespace}"
    return graph.run(sys.executable, EXAMPLES / program, "--ros-args", "-r", namespace, *more)


def publisher(graph, kind, topic, qos=10):
    made = graph.node.create_publisher(kind, topic, qos)
    graph.until(made.get_subscription_count)
    return made


def test_watch_gives_angles(graph):
    from geometry_msgs.msg import Point, PointStamped

    watch = start(graph, "watch.py")
    targets = publisher(graph, PointStamped, "saliency/gaze_target")
    target = PointStamped(point=Point(x=1.0, y=-math.sqrt(2), z=1.0))
    graph.until(lambda: "away" in watch.log(), lambda: targets.publish(target))
    assert "right +45°, up +45°, 2.0 m away" in watch.log()


def test_the_greeter_greets_each_person_once_and_frees_the_gaze(graph):
    from builtin_interfaces.msg import Time
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import Image
    from std_msgs.msg import Header, String

    from saliency_ros.cameras.sphere import rotation
    from saliency_ros.messages.image_message import image_message
    from saliency_ros.nodes.support.ros_types import make
    from saliency_ros.simulation.cards import render
    from saliency_ros.simulation.play import Play
    from saliency_ros.simulation.room import person, towards, walls

    graph.start("saliency", *SMALL)
    start(graph, "greeter.py", "-p", "use_sim_time:=true")
    said, heard = graph.listen(String, "speech"), graph.listen(String, "saliency/events")
    camera, clock = publisher(graph, Image, "image"), publisher(graph, Clock, "/clock")

    def film(cards):
        view = render([*walls(), *cards], Play.lens, rotation())

        def send():
            header = Header(stamp=graph.node.get_clock().now().to_msg())
            camera.publish(image_message(make, header, view))
            clock.publish(Clock(clock=Time(sec=4 * len(said))))  # A turn is over once it is heard.

        return send

    def events(kind):
        return [each for each in (json.loads(m.data) for m in heard) if each["kind"] == kind]

    status = graph.diagnostics("saliency")
    graph.until(
        lambda: status().message == "running" and graph.node.count_publishers("speech"), film([])
    )
    graph.until(
        lambda: len(said) >= 2 and len(events("released")) >= 2,
        film([person(towards(-14, 0, 1.6)), person(towards(14, 0, 1.7), mirrored=True)]),
    )
    first, second = (each["id"] for each in events("appeared"))
    assert [each.data for each in said] == [f"Hello, visitor {n}!" for n in (first, second)]
    assert events("released")[-1]["reason"] == "asked"


def test_the_tutorial_shows_the_greeter_as_it_is():
    page = (ROOT / "docs/tutorials/3_greeter.md").read_text()
    assert (EXAMPLES / "greeter.py").read_text() in page


def test_the_head_takes_its_limits_from_the_examples_urdf(graph):
    from geometry_msgs.msg import Point, PointStamped
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from sensor_msgs.msg import JointState
    from std_msgs.msg import String

    graph.start("simulator")
    ros = "--ros-args", "-r", f"__ns:={graph.namespace}"
    settings = "--params-file", EXAMPLES / "head/head.yaml"
    graph.run(sys.executable, "-m", "saliency_ros.nodes.head", *ros, *settings)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    urdf = String(data=(EXAMPLES / "head/neck.urdf").read_text())
    publisher(graph, String, "robot_description", latched).publish(urdf)
    states, looks = (
        graph.listen(JointState, "joint_states"),
        publisher(graph, PointStamped, "head/look_at"),
    )
    upwards = PointStamped(point=Point(y=-2.0, z=1.0))
    graph.until(
        lambda: states and states[-1].position[1] < -0.49,
        lambda: looks.publish(upwards),
    )
    reached = len(states)
    graph.until(lambda: len(states) > reached + 20, lambda: looks.publish(upwards))
    assert states[-1].position[1] == pytest.approx(-0.5, abs=0.01)  # The default is -0.78.


def test_the_controller_owns_the_joints_that_the_urdf_offers():
    offered = ElementTree.parse(EXAMPLES / "head/neck.urdf").findall("ros2_control/joint")
    controllers = yaml.safe_load((EXAMPLES / "head/controllers.yaml").read_text())
    owned = controllers["head_controller"]["ros__parameters"]
    assert owned["joints"] == [each.get("name") for each in offered]
    for joint in offered:
        for kind in ("command_interface", "state_interface"):
            assert owned[f"{kind}s"] == [each.get("name") for each in joint.findall(kind)]


def test_the_settings_for_nav2_load():
    config = Config.load(EXAMPLES / "beside_nav2.yaml")
    assert (config.fixed_frame, config.balls[0].frame) == ("odom", "map")


def test_the_tree_finds_someone_at_the_second_place(graph):
    for package in ("py_trees", "control_msgs", "tf2_msgs"):
        pytest.importorskip(package, reason=f"needs {package}")
    graph.start("simulator", "rate:=10")
    graph.start("head")
    graph.start("saliency", *SMALL)
    head = graph.diagnostics("head")
    graph.until(lambda: head().message == "following a target")
    tree = start(graph, "find_someone.py")
    graph.until(lambda: tree.poll() is not None)
    assert re.findall(r"(Try the \w+) \[✓\]", tree.log()) == ["Try the desk"]


def test_the_detectors_class_draws_the_gaze(graph):
    pytest.importorskip("vision_msgs", reason="needs vision_msgs")
    from vision_msgs.msg import Detection2DArray

    graph.start("source", "rate:=10")
    graph.start("saliency", *SMALL, "interest:=[blue=3]")
    start(graph, "detector.py")
    heard = graph.listen(Detection2DArray, "saliency/gaze")

    def widths():
        targets = [each for message in heard for each in message.detections]
        return [e.bbox.size_x for e in targets if e.results[0].hypothesis.class_id == "blue"]

    graph.until(lambda: any(200 < width < 280 for width in widths()))  # The rocket's is 260.


def test_why_lists_a_bags_events(tmp_path):
    bag, lines = tmp_path / "visit.mcap", tmp_path / "visit.jsonl"
    options = ["--frames", "0:15", "--no-overlay", "--set", "faces.detector=builtin"]
    assert main(["run", "demo", "-o", str(bag), "-o", str(lines), *options]) == 0
    told = subprocess.check_output([sys.executable, EXAMPLES / "why.py", bag], text=True)
    events = [e for line in lines.read_text().splitlines() for e in json.loads(line)["events"]]
    assert len(told.splitlines()) == len(events)
    assert re.search(r"0\.\d s  looked at dynamic \d+, because it began to move", told)
