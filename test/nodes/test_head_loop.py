"""`head_node` in a closed loop over real topics, on simulated time."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from head_bench import LATCHED, Bench, offer_point_head, offer_trajectory_action, point
from heads import CAMERA, JOINTS, TO_BODY, errors, plain_head, top_speed, urdf
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from saliency_ros.simulation.room import towards
from saliency_ros.simulation.servos import Servos

SUCCEEDED, CANCELED, ABORTED = 4, 5, 6


@pytest.fixture
def start(rclpy):
    benches = []
    yield lambda *args, **parameters: benches.append(Bench(*args, **parameters)) or benches[-1]
    for each in benches:
        each.close()


def needs(package):
    return pytest.importorskip(package, reason=f"needs the ROS package {package.split('.')[0]}")


def left(t):
    return towards(-15)


@pytest.mark.parametrize("output", ["trajectory", "position", "trajectory_action", "point_head"])
def test_each_output_shifts_and_pursues(start, output):
    if output in ("trajectory_action", "point_head"):
        needs("control_msgs")
    action = "head_controller/follow_joint_trajectory"
    bench = start(Servos(delay=0.02), [f"{action}:=neck/follow"], output=output)
    if output == "trajectory_action":
        offer_trajectory_action(bench, "neck/follow")
    elif output == "point_head":
        offer_point_head(bench)

    def truth(t):
        return towards(40 - 20 * max(t - 1.3, 0), 5)

    t, joints = bench.run(2.6, lambda t: truth(t) if t > 0.2 else None)
    off = errors(t, joints, truth)[1]
    assert off[(t > 1.2) & (t < 1.3) | (t > 2)].max() < 2
    assert np.degrees(joints[:, 0]).min() > -42 and top_speed(t, joints) <= 1.5


def test_a_position_controllers_other_joints_stay_put(start):
    bench = start(output="position", position_joints=["roll", *JOINTS])
    bench.report = lambda joints: bench.report_joints([*joints, 0.2], [*JOINTS, "roll"])
    bench.run(0.6, left)
    assert bench.moves and {each.data[0] for each in bench.moves} == {0.2}


def test_the_urdf_gives_limits_until_they_are_set(start):
    bench = start()
    bench.publish("robot_description", String(data=urdf(plain_head(pan=(-1, 0.1, 0.3)))), LATCHED)
    t, joints = bench.run(1, left)
    assert joints[-1, 0] == pytest.approx(0.1) and top_speed(t, joints) <= 0.3
    assert bench.head.set_parameters([Parameter("pan.max", value=1.57)])[0].successful
    t, joints = bench.run(1.3, left)
    assert np.degrees(joints[-1, 0]) == pytest.approx(15) and top_speed(t, joints) <= 0.3


def test_look_at_beats_free_viewing_and_what_is_wrong_is_named(start):
    bench = start(look_time=0.3)
    bench.run(0.4, left)
    bench.publish("head/look_at", point((np.nan, 0, 1)))
    bench.publish("head/look_at", point((5, 1, 0), "map"))
    bench.publish("saliency/events", String(data="[1"))
    bench.publish("joint_states", JointState(name=JOINTS, position=[np.nan]))
    bench.run(1.6, left)
    nan, frame = bench.events
    assert nan.keys() == {"stamp_ns", "kind", "id", "cue", "reason"} and nan["kind"] == "refused"
    assert "nan" in nan["reason"] and "'map'" in frame["reason"]
    bench.publish("head/look_at", point(towards(25)))
    _, joints = bench.run(1.3, left)
    assert np.degrees([joints[:, 0].min(), joints[-1, 0]]) == pytest.approx([-10, 15], abs=0.2)
    bench.publish("joint_states", JointState(name=JOINTS, position=[np.nan, 0.0]))
    bench.spin()
    assert "head_pan_joint reads NaN" in bench.status()


def test_look_at_in_the_map_is_held_while_the_base_turns(start):
    needs("tf2_msgs")
    bench = start()
    bench.base_yaw = lambda t: 0.4 * t
    bench.run(0.4, left)
    bench.publish("head/look_at", point((2, 1, 1.5), "odom"))
    t, joints = bench.run(3.4, left)
    off = errors(
        t, joints, lambda t: Rotation.from_euler("z", -0.4 * t).apply([2, 1, 0.5]) @ TO_BODY
    )[1]
    assert off[(t > 1) & (t < 2.6)].max() < 2 and not bench.events
    assert np.degrees(joints[-1]) == pytest.approx([15, 0], abs=0.5)


def test_point_head_succeeds_is_pre_empted_cancelled_and_refused(start):
    kind = needs("control_msgs.action").PointHead
    bench, feedback = start(camera__frame=CAMERA), []
    client = ActionClient(bench.node, kind, "head/point_head")
    bench.run(0.3)

    def send(place, frame=CAMERA):
        answer = client.send_goal_async(kind.Goal(target=point(place, frame)), feedback.append)
        bench.until(answer.done)
        return answer.result(), answer.result().get_result_async()

    _, first = send(towards(70))
    bench.run(0.3)
    goal, second = send(towards(-80))
    bench.run(0.3)
    goal.cancel_goal_async()
    t, joints = bench.run(0.6)
    assert np.ptp(joints[t > 1.2], axis=0).max() == 0 and abs(joints[-1, 0]) < 0.4
    (_, third), (_, fourth) = send(towards(20, 10)), send((1, 0, 0), "kitchen")
    feedback.clear()
    bench.run(1.7)
    statuses = [each.result().status for each in (first, second, third, fourth)]
    assert statuses == [ABORTED, CANCELED, SUCCEEDED, ABORTED]
    angles = np.degrees([each.feedback.pointing_angle_error for each in feedback])
    assert angles.max() > 15 and angles[-1] < 4 and "kitchen" in bench.events[0]["reason"]


def test_odometry_turns_it_ahead_unless_it_attends(start):
    bench, odometry = start(), needs("nav_msgs.msg").Odometry()
    odometry.twist.twist.linear.x = 0.5

    def drive(seconds, event):
        bench.publish("saliency/events", String(data=event))
        _, joints = bench.run(seconds, left, lambda t: bench.publish("odom", odometry))
        return np.degrees(joints[-1, 0])

    assert drive(0.8, '{"kind": "gaze", "id": 2, "cue": "static", "reason": "attend"}') > 14
    assert abs(drive(0.4, '{"kind": "released", "id": 2}')) < 1
