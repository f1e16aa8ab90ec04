import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from trajectory_msgs.msg import JointTrajectory


def test_as_a_process_it_steers_and_says_why_it_holds_still(graph):
    graph.start(
        "head",
        "pan.joint:=neck",
        "pan.sign:=-1",
        "idle_time:=0",
        "joint_timeout:=1",
    )
    moves, status = (
        graph.listen(JointTrajectory, "head_controller/joint_trajectory"),
        graph.diagnostics("head"),
    )
    states = graph.node.create_publisher(JointState, "joint_states", 10)
    targets = graph.node.create_publisher(PointStamped, "saliency/gaze_target", 10)
    graph.until(
        lambda: "the last had wheel" in status().message,
        lambda: states.publish(JointState(name=["wheel"], position=[0.0])),
    )

    headers = []

    def feed(point):
        headers.append(Header(stamp=graph.node.get_clock().now().to_msg()))
        names = ["wheel", "head_tilt_joint", "neck"]
        states.publish(JointState(header=headers[-1], name=names, position=[9.0, 0.0, 0.2]))
        targets.publish(PointStamped(header=headers[-2:][0], point=point))

    right = Point(x=1.0, y=0.0, z=2.0)
    graph.until(lambda: moves, lambda: feed(right))
    (end,) = moves[0].points
    assert moves[-1].joint_names == ["neck", "head_tilt_joint"]
    assert list(end.positions) == pytest.approx([0.2 + np.arctan(0.5), 0])
    assert end.time_from_start.nanosec / 1e9 >= np.arctan(0.5) / 1.5

    assert graph.call(SetBool, "head/enable", data=False).success
    graph.until(lambda: status().message == "disabled", lambda: feed(right))
    moves.clear()
    graph.until(lambda: "Nothing arrives on" in status().message)
    assert not moves
    assert graph.call(SetBool, "head/enable", data=True).success
    graph.until(lambda: moves, lambda: feed(right))
