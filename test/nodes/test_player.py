import os
import signal

import pytest
from bags import at, camera, info, jpeg, stamp_ns, write_bag
from commands import attend, changed, detections
from scenes import portrait, with_patch

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Int32

FRAMES = [with_patch(portrait()[0], 500, 300 + 4 * index) for index in range(4)]


@pytest.fixture
def bag(tmp_path):
    images = [jpeg(frame, at(index)) for index, frame in enumerate(FRAMES)]
    return write_bag(tmp_path / "in.bag", camera(images, "/cam/image/compressed"), "ros1")


def test_the_player_gives_the_commands_and_only_p_for_rectified_images(graph, tmp_path):
    lens = info(100, d=[-0.3, 0, 0, 0, 0], p=[70, 0, 80, 0, 0, 70, 60, 0, 0, 0, 1, 0])
    entries = [
        ("/cam/camera_info", at(0), lens),
        *camera([jpeg(FRAMES[0], at(0))], "/cam/image_rect/compressed"),
        ("/cam/saliency/attend", at(1), attend(7)),
        ("/cam/detections", at(1), detections(at(0))),
        ("/parameter_events", at(1), changed("/cam/saliency", "interest", ["cup=1"])),
    ]
    graph.start("player", f"bag:={write_bag(tmp_path / 'in', entries)}", "loop:=true")
    infos, _ = graph.listen(CameraInfo, "camera_info"), graph.listen(Image, "image")
    ids = graph.listen(Int32, "saliency/attend")
    graph.until(lambda: infos and ids)
    assert ids[0].data == 7
    assert (any(infos[0].k), any(infos[0].d), infos[0].p[0]) == (False, False, 70)


def test_the_player_loops_a_bag_and_its_clock_for_either_transport(graph, bag):
    graph.start("player", f"bag:={bag}", "loop:=true")
    ticks = graph.listen(Clock, "/clock")
    images, packed = graph.listen(Image, "image"), graph.listen(CompressedImage, "image/compressed")
    graph.until(lambda: len(images) >= 8 and len(packed) >= 8)
    for heard in (images, packed):
        assert [stamp_ns(each) for each in heard[:8]] == [at(index % 4) for index in range(8)]

    def times():
        return [tick.clock.sec * 10**9 + tick.clock.nanosec for tick in ticks]

    # The clock keeps only its newest tick, so any one of them may be missed.
    graph.until(lambda: len(set(times())) > 4 and times() != sorted(times()))
    assert at(0) <= min(times()) < max(times()) <= at(3)


def test_ros2_launch_replays_on_simulated_time(graph, bag, ros2):
    from rcl_interfaces.srv import GetParameters

    arguments = [f"bag:={bag}", "loop:=true", "rate:=0.2", f"namespace:={graph.namespace}"]
    launch = graph.run("ros2", "launch", "saliency_ros", "replay.launch.py", *arguments)
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    graph.until(lambda: [stamp_ns(target) for target in targets].count(at(3)) >= 3)
    reply = graph.call(GetParameters, "saliency/get_parameters", names=["use_sim_time"])
    assert reply.values[0].bool_value
    os.killpg(launch.pid, signal.SIGINT)
    assert (launch.wait(30), launch.log().count("finished cleanly")) == (0, 2)
