"""Steering the saliency node, and what it says of itself."""

import numpy as np
import pytest
from scenes import pipeline
from stage import degrees_between, shot

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import Marker, MarkerArray

from saliency_ros.messages.image_message import image_message
from saliency_ros.nodes.support.ros_types import make
from saliency_ros.simulation.room import poster, towards

FRAME = shot([poster("chelsea", -15, 0), poster("coffee", 15, 0)])
STILL = (
    "device:=cpu",
    "pathways:=[static]",
    "working_size:=320",
    "gaze.max_dwell:=3600",
    "gaze.habituation:=0",
)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Camera:
    """Stamps each frame a tenth of a second after the last, however long that took."""

    def __init__(self, graph):
        self._images, self.tenths = graph.node.create_publisher(Image, "image", 1), 100

    def header(self):
        header = Header(frame_id="eye")
        header.stamp.sec, header.stamp.nanosec = self.tenths // 10, self.tenths % 10 * 10**8
        return header

    def __call__(self, frame=FRAME):
        self.tenths += 1
        self._images.publish(image_message(make, self.header(), frame))


def ray(target):
    return np.array([target.point.x, target.point.y, target.point.z])


def test_bias_weights_reset_and_enable(graph):
    node = graph.start("saliency", *STILL)
    camera, targets = Camera(graph), graph.listen(PointStamped, "saliency/gaze_target")
    markers, maps = (
        graph.listen(MarkerArray, "saliency/markers"),
        graph.listen(Image, "saliency/map"),
    )
    status = graph.diagnostics("saliency")
    graph.until(lambda: targets and markers and maps, camera)
    assert targets[-1].point.x < 0
    wipe, *_, arrow = markers[-1].markers
    assert wipe.action == Marker.DELETEALL and arrow.type == Marker.ARROW
    assert (arrow.id, arrow.points[1]) == (1, targets[-1].point)

    bias = graph.node.create_publisher(Image, "saliency/bias", LATCHED)
    bias.publish(image_message(make, Header(), np.array([[0, 255]], np.uint8)))
    graph.until(lambda: targets[-1].point.x > 0 and markers[-1].markers[-1].id == 2, camera)
    assert graph.call(Trigger, "saliency/reset").success
    graph.until(lambda: markers[-1].markers[-1].id == 1, camera)
    bias.publish(Image(height=1, width=1, step=3, encoding="rgb8", data=b"abc"))
    graph.until(lambda: "without saliency/bias: 'rgb8'" in status().message, camera)
    assert targets[-1].point.x > 0

    change = [Parameter("weights.static", value=0).to_parameter_msg()]
    assert (
        graph.call(SetParameters, "saliency/set_parameters", parameters=change)
        .results[0]
        .successful
    )
    graph.until(lambda: not any(maps[-1].data), camera)
    assert node.log().count("Loading the models") == 1

    assert graph.call(SetBool, "saliency/enable", data=False).success
    graph.until(
        lambda: status().message == "disabled" and not graph.node.count_subscribers("image")
    )
    maps.clear()
    assert graph.call(SetBool, "saliency/enable", data=True).success
    graph.until(lambda: maps, camera)


def test_depth_body_axes_and_the_maps_calibration(graph):
    graph.start("saliency", *STILL, "gaze.use_depth:=true", "frame_axes:=body")
    camera, targets = Camera(graph), graph.listen(PointStamped, "saliency/gaze_target")
    scaled = graph.listen(CameraInfo, "saliency/camera_info")
    k, p = (
        [500.0, 0, 300.5, 0, 510, 250.5, 0, 0, 1],
        [480.0, 0, 310.5, -48, 0, 490, 240.5, 0, 0, 0, 1, 0],
    )
    info = CameraInfo(
        width=640, height=480, k=k, p=p, d=[0.01, 0, 0, 0, 0], distortion_model="plumb_bob"
    )
    graph.node.create_publisher(CameraInfo, "camera_info", LATCHED).publish(info)
    depths = graph.node.create_publisher(Image, "depth", qos_profile_sensor_data)
    data = np.full((48, 64), 1250, ">u2").tobytes()

    def both():
        depths.publish(
            Image(
                header=camera.header(),
                height=48,
                width=64,
                step=128,
                encoding="16UC1",
                is_bigendian=1,
                data=data,
            )
        )
        camera()

    graph.until(
        lambda: scaled and scaled[-1].d[0] and targets and abs(targets[-1].point.x - 1.25) < 1e-3,
        both,
    )
    x, y = pipeline(pathways="static", working_size=320).process(FRAME).gaze.point
    assert degrees_between(ray(targets[-1]), [1, (301 - x) / 500, (251 - y) / 510]) < 0.1
    assert (scaled[-1].width, scaled[-1].height, scaled[-1].header.frame_id) == (320, 240, "eye")
    assert scaled[-1].k == pytest.approx([250, 0, 150, 0, 255, 125, 0, 0, 1])
    assert scaled[-1].p == pytest.approx([240, 0, 155, -24, 0, 245, 120, 0, 0, 0, 1, 0])


def test_tf_carries_ids_through_a_turn_that_cannot_be_seen(graph):
    tf2 = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_msgs")
    graph.start("saliency", *STILL, "fixed_frame:=odom")
    camera, markers, status = (
        Camera(graph),
        graph.listen(MarkerArray, "saliency/markers"),
        graph.diagnostics("saliency"),
    )
    graph.until(lambda: markers and "does not join 'eye' to 'odom'" in status().message, camera)
    mount = TransformStamped(header=Header(frame_id="odom"), child_frame_id="base")
    graph.node.create_publisher(tf2.TFMessage, "/tf_static", LATCHED).publish(
        tf2.TFMessage(transforms=[mount])
    )
    moving = graph.node.create_publisher(tf2.TFMessage, "/tf", 100)

    def look(yaw):
        turn = TransformStamped(header=camera.header(), child_frame_id="eye")
        turn.header.frame_id = "base"
        turn.transform.rotation.y, turn.transform.rotation.w = (
            np.sin(np.radians(yaw / 2)),
            np.cos(np.radians(yaw / 2)),
        )
        moving.publish(tf2.TFMessage(transforms=[turn]))
        camera.tenths -= 3  # Images come later than TF.
        camera(shot([poster("astronaut", -15, 0)], looks[-3]))
        camera.tenths += 3
        looks.append(yaw)

    looks = [0] * 3
    graph.until(lambda: status().message == "running", lambda: look(0))
    before = markers[-1].markers[-1].id
    looks_right = lambda: markers[-1].markers[-1].points and markers[-1].markers[-1].points[1].x > 0  # noqa: E731
    graph.until(looks_right, lambda: look(-30))
    assert markers[-1].markers[-1].id == before
    end = markers[-1].markers[-1].points[1]
    assert degrees_between([end.x, end.y, end.z], towards(15)) < 4


def test_silence_is_explained_and_drops_are_counted(graph):
    node = graph.start("saliency", *STILL)
    status = graph.diagnostics("saliency")
    graph.node.create_publisher(CompressedImage, "image/compressed", 1)
    mute = graph.node.create_publisher(Image, "image", qos_profile_sensor_data)
    graph.until(lambda: "image_transport" in node.log() and "best_effort" in status().message)
    # A publisher can be discovered before its node's name is.
    graph.until(lambda: "UNKNOWN" not in status().message)
    assert status().level == DiagnosticStatus.WARN
    for fact in (f"{graph.namespace}/image ", "/probe (sensor_msgs/msg/Image", "image/compressed"):
        assert fact in status().message
    graph.node.destroy_publisher(mute)

    camera = Camera(graph)

    def counts():
        return {each.key: each.value for each in status().values}

    graph.until(
        lambda: int(counts()["frames_dropped"]) and status().message == "running",
        lambda: [camera() for _ in range(4)],
    )
    assert counts()["device"] == "cpu" and float(counts()["latency_ms"]) > 0
    graph.until(lambda: "No frames for" in status().message)
    fates = [int(counts()[f"frames_{fate}"]) for fate in ("processed", "dropped", "skipped")]
    assert sum(fates) == int(counts()["frames_received"])
