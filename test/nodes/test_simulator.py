"""`simulator_node`, driven tick by tick on simulated time."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import Image

from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.nodes.simulator import SimulatorNode
from saliency_ros.simulation.play import COMMAND_AT, COMMANDED


def simulator(graph, **values):
    given = [Parameter(name, value=e) for name, e in (values | {"use_sim_time": True}).items()]
    node = SimulatorNode(namespace=graph.namespace, parameter_overrides=given)
    assert node.start_itself()
    return node


def film(node, stamp_ns):
    node.get_clock().set_ros_time_override(Time(nanoseconds=stamp_ns))
    node._run_camera()


def test_the_scene_can_await_its_viewer(graph):
    node, _ = simulator(graph, await_viewer=True, latency=0.0), graph.listen(Image, "image")
    graph.until(node._images.get_subscription_count)
    for second in (1, 2):
        film(node, second * 10**9)
    graph.listen(Image, "simulator/room")
    graph.until(node._rooms.get_subscription_count)
    film(node, 3 * 10**9)
    node.destroy_node()
    assert node.loaded.seconds == 1


def test_the_whole_scene_is_drawn_for_one_frame_in_three(graph):
    node = simulator(graph, latency=0.0)
    images, rooms = graph.listen(Image, "image"), graph.listen(Image, "simulator/room")
    graph.until(node._images.get_subscription_count)
    graph.until(node._rooms.get_subscription_count)
    ticks = [10**9 + index * 10**9 // 30 for index in range(7)]
    for index, tick in enumerate(ticks):
        film(node, tick)
        graph.until(lambda index=index: len(images) > index and len(rooms) > index // 3)
    node.destroy_node()
    assert [nanoseconds(each.header.stamp) for each in rooms] == ticks[::3]


def test_a_jittery_clock_loses_no_frame_and_the_play_commands_once(graph):
    # At 15 a second the latency lies half way between two frames.
    node = simulator(graph, rate=15.0, command=True)
    images, looks = graph.listen(Image, "image"), graph.listen(PointStamped, "head/look_at")
    try:
        graph.until(lambda: node._images.get_subscription_count())
        graph.until(lambda: node._commands.get_subscription_count())
        node.loaded.advance(COMMAND_AT - 0.3)
        ticks = [10**9 + index * 10**9 // 15 + 10**6 * (index % 3) for index in range(12)]
        for count, tick in enumerate(ticks, -1):
            film(node, tick)
            graph.until(lambda count=count: len(images) >= count)
        graph.until(lambda: looks)
    finally:
        node.wind_down()
        node.destroy_node()
    assert [nanoseconds(each.header.stamp) for each in images] == ticks[:-2]
    ((x, y, z),) = [(each.point.x, each.point.y, each.point.z) for each in looks]
    assert np.allclose((x, y, z), COMMANDED)
