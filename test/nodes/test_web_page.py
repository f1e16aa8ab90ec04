"""The live page in a real browser, beside the real nodes."""

import json
import math
import re
import socket
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

import cv2
from geometry_msgs.msg import Point, PointStamped
from scenes import portrait
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from visualization_msgs.msg import Marker

from saliency_ros.config import Config
from saliency_ros.errors import InputError
from saliency_ros.nodes.support.scope import Scope
from saliency_ros.nodes.web import inquiry
from saliency_ros.nodes.web.sight import SETTINGS, Sight

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def test_it_shows_steers_and_recovers_and_costs_nothing_unwatched(graph, page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    cv2.imwrite(str(photo := tmp_path / "photo.png"), portrait()[0])
    web = graph.start("web", f"port:={port}")
    graph.start("simulator", f"source:={photo}", "rate:=8")
    graph.start("head", "look_time:=3600")
    graph.start("saliency", "device:=cpu", "faces.detector:=builtin", "working_size:=320")
    joints, looks = (
        graph.listen(JointState, "joint_states"),
        graph.listen(PointStamped, "head/look_at"),
    )
    events = graph.node.create_publisher(String, "saliency/events", 10)
    trouble, requests = [], []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happened: trouble.append(happened))
    page.on("request", lambda request: requests.append(request.url))

    def subscriptions():
        graph.until(lambda: ("web", graph.namespace) in graph.node.get_node_names_and_namespaces())
        return graph.node.get_subscriber_names_and_types_by_node("web", graph.namespace)

    def shows(where, pattern):
        return lambda: re.search(pattern, page.inner_text(where))

    def pixels(name):
        return page.evaluate("(id) => document.getElementById(id).toDataURL()", name)

    serving = graph.diagnostics("web")
    graph.until(lambda: serving().message == "serving")
    assert subscriptions() == []
    page.goto(f"http://localhost:{port}")
    graph.until(shows("#people", r"face \d"))
    for name in ("overlay", "room", "static", "face"):
        graph.until(lambda name=name: len(pixels(name)) > 5000)  # A blank one packs smaller.

    def click(x, y):
        box = page.locator("#overlay").bounding_box()
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])

    page.locator(".handle").first.click()  # It waits until the ring stands still.
    graph.until(shows("#gaze", r"face \d+, as told"))
    assert not looks

    graph.until(shows("#head", "attending"))
    joints.clear()
    graph.until(lambda: len(joints) > 30 and joints[-1].position == joints[-30].position)
    before, picture = joints[-1].position[0], pixels("overlay")
    click(0.62, 0.95)
    right = math.atan(0.24 * 2 / 3 * math.tan(math.radians(30)))  # The window is 2/3 of 60°.
    graph.until(lambda: joints[-1].position[0] == pytest.approx(before - right, abs=0.01))
    graph.until(lambda: pixels("overlay") != picture)
    assert [each.header.frame_id for each in looks] == ["camera_optical_frame"]
    page.click("#release")
    graph.until(shows("#events", r"released\s+\d+, asked"))

    event = {"kind": "gaze", "id": 7, "cue": MARKUP, "reason": "salient"}
    events.publish(String(data=json.dumps(event)))
    events.publish(String(data=f"[{MARKUP}"))
    graph.until(lambda: page.inner_text("#events").count(MARKUP) == 2)
    assert page.locator("main script, main img").count() == 0

    web.terminate()
    assert web.wait(60) == 0 and "Traceback" not in web.log()
    graph.until(shows("#link", "Reconnecting"))
    graph.start("web", f"port:={port}", "commands:=false")
    graph.until(shows("#link", "Live"))
    page.evaluate("document.getElementById('release').click()")
    graph.until(shows("#events", "this page only shows"))

    assert not trouble and all(each.startswith(f"http://localhost:{port}/") for each in requests)
    graph.until(subscriptions)
    page.close()
    graph.until(lambda: not subscriptions())


@pytest.mark.parametrize(
    ("settings", "place", "point"),
    [
        ({"projection": "equirectangular"}, (0.75, 0.5), (2, 0, 0)),
        ({"projection": "equirectangular", "frame_axes": "body"}, (0.75, 0.5), (0, -2, 0)),
        ({"projection": "dual_fisheye", "gaze.distance": 3}, (0.75, 0.5), (0, 0, -3)),
    ],
)
def test_a_click_follows_the_saliency_nodes_own_settings(settings, place, point):
    sight = Sight(Config.from_sources(None, settings), (200, 400), None)
    assert sight.point(*place) == pytest.approx(point, abs=1e-9)
    label = Marker(ns="labels", id=4, text="a:b:4")
    label.pose.position = Point(**dict(zip("xyz", map(float, point), strict=True)))
    lost = Marker(ns="labels", id=5)
    lost.pose.position.x = np.nan
    (thing,) = sight.things(SimpleNamespace(markers=[label, lost]))
    assert (thing["id"], thing["cue"]) == (4, "a:b")
    assert (thing["x"], thing["y"]) == pytest.approx(place)


def test_the_settings_come_from_whichever_node_answers_and_are_not_kept(graph, monkeypatch):
    for name, value in Config(projection="dual_fisheye").values().items():
        if name in SETTINGS:
            graph.node.declare_parameter(name, value)
    with Scope(graph.node) as scope:
        asking, names = inquiry.Inquiry(scope), ["/crashed", graph.node.get_fully_qualified_name()]
        graph.until(lambda: asking.config, lambda: asking.ask(names))
        assert asking.config.projection == "dual_fisheye"
        monkeypatch.setattr(inquiry, "_SECONDS_TRUSTED", 0.0)
        assert asking.config is None


def test_a_click_is_refused_where_its_direction_is_unknown():
    with pytest.raises(InputError, match="camera_info"):
        Sight(Config(), (200, 400), None)
    with pytest.raises(InputError, match="outside the lenses"):
        Sight(Config(projection="dual_fisheye"), (200, 400), None).point(0.01, 0.01)
