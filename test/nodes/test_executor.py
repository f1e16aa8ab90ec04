import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from saliency_ros.nodes.inputs.subscription import MatchedSubscription
from saliency_ros.nodes.support.executor import LeanExecutor
from saliency_ros.nodes.support.scope import Scope


@pytest.fixture
def lean(rclpy, graph):
    """A scope of a node beside the probe, and what spins both until something is so."""
    node = rclpy.create_node("lean", namespace=graph.namespace)
    executor = LeanExecutor(node)

    def until(done, meanwhile=lambda: None):
        graph.until(lambda: executor.spin_once(0.01) or done(), meanwhile)

    with Scope(node) as scope:
        yield scope, until
    executor.shutdown()
    node.destroy_node()


def test_every_kind_of_work_is_done_under_a_flood(graph, lean):
    (scope, until), raw, plain, checks, mismatches = lean, [], [], [], []
    node, numbers = scope.node, graph.node.create_publisher(Int32, "numbers", 10)

    def flood(message):
        raw.append(message.data)
        numbers.publish(Int32(data=message.data + 1))

    MatchedSubscription(scope, Int32, "numbers", flood, 10)
    node.create_subscription(Int32, "numbers", plain.append, 10)
    node.create_service(Trigger, "ask", lambda *_: Trigger.Response(success=True))
    scope.keep_checking(lambda: checks.append(1))
    events = PublisherEventCallbacks(incompatible_qos=mismatches.append)
    node.create_publisher(Int32, "volatile", 1, event_callbacks=events)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.node.create_subscription(Int32, "volatile", print, latched)
    client, answers = graph.node.create_client(Trigger, "ask"), []
    until(lambda: raw, lambda: numbers.publish(Int32()))
    until(
        lambda: plain and checks and mismatches and any(each.done() for each in answers),
        lambda: answers.append(client.call_async(Trigger.Request())),
    )
    assert max(raw) > 0 and isinstance(plain[0], Int32)


def test_nothing_is_called_once_its_scope_is_closed(graph, lean):
    (outer, until), heard, checks = lean, [], []
    topics, timers = Scope(outer.node), Scope(outer.node)
    for _ in range(2):
        MatchedSubscription(topics, Int32, "numbers", lambda _: heard.append(topics.close()))
        timers.keep_checking(lambda: checks.append(timers.close()))
    outer.keep_checking(lambda: checks.append("outer"))
    numbers = graph.node.create_publisher(Int32, "numbers", 10)
    until(lambda: heard and checks.count("outer") > 1, lambda: numbers.publish(Int32()))
    assert len(heard) == checks.count(None) == 1


def test_a_lens_is_read_again_when_more_than_its_stamp_changes(graph, lean):
    (scope, until), heard, info = lean, [], CameraInfo(width=640)
    MatchedSubscription(scope, CameraInfo, "camera_info", heard.append, any_stamp=True)
    infos = graph.node.create_publisher(CameraInfo, "camera_info", 1)

    def send():
        info.header.stamp.sec += 1
        infos.publish(info)

    until(lambda: len(heard) > 1 and heard[-1] is heard[-2], send)
    info.k[0] = 500.0
    until(lambda: heard[-1].k[0] == 500, send)
    info.header.frame_id = "other"
    until(lambda: heard[-1].header.frame_id == "other", send)
    assert heard[0].k[0] == 0 and heard[-1].width == 640
