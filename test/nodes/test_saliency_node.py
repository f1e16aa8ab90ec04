import signal
import threading

import cv2
import numpy as np
import pytest
from bridge import cv_bridge_decode
from scenes import on_the_face, pipeline, portrait
from sphere import room, with_face

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped, PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from saliency_ros.messages.image_message import ImageDecoder, image_message
from saliency_ros.nodes.inputs.worker import NewestWorker
from saliency_ros.nodes.support.ros_types import make

FRAME = portrait()[0]
QUICK = ("device:=cpu", "pathways:=[static]", "working_size:=160")


def header(second):
    stamped = Header(frame_id="eye")
    stamped.stamp.sec, stamped.stamp.nanosec = second, 7
    return stamped


def picture(second=100, frame=FRAME):
    return image_message(make, header(second), frame)


def test_every_topic_matches_the_pipeline_and_opens_in_cv_bridge(graph):
    graph.start(
        "saliency", "device:=cpu", "gaze.distance:=3", "gaze.face_size:=0", "gaze.max_dwell:=100"
    )
    names = ("map", "static", "dynamic", "face", "overlay")
    kinds = dict.fromkeys(names, Image) | dict.fromkeys(("face_poses", "region_poses"), PoseArray)
    kinds["gaze_target"] = PointStamped
    heard = {name: graph.listen(kind, f"saliency/{name}") for name, kind in kinds.items()}
    camera = graph.node.create_publisher(Image, "image", 1)
    graph.until(lambda: all(heard.values()), lambda: camera.publish(picture()))

    last = {name: messages[-1] for name, messages in heard.items()}
    assert all(message.header == header(100) for message in last.values())
    expected = pipeline().process(FRAME)
    target, face = last["gaze_target"].point, last["face_poses"].poses[0]
    assert [target.x, target.y, target.z] == pytest.approx(3 * np.array(expected.gaze.direction))
    q = face.orientation
    x_axis = [1 - 2 * (q.y**2 + q.z**2), 2 * (q.x * q.y + q.w * q.z), 2 * (q.x * q.z - q.w * q.y)]
    assert x_axis == pytest.approx(expected.faces[0].direction)
    assert len(last["region_poses"].poses) == len(expected.regions)

    assert [last[name].encoding for name in names] == ["mono8"] * 4 + ["bgr8"]
    *maps, overlay = cv_bridge_decode([last[name] for name in names])
    for found, values in zip(maps, (expected.saliency, *expected.maps.values()), strict=True):
        assert np.abs(found - 255 * values).max() < 0.6
    changed = np.abs(overlay.astype(int) - FRAME).max(axis=2) > 30
    assert (
        changed[expected.saliency > 0.5].mean()
        > 0.8
        > 0.1
        > changed[expected.saliency < 0.02].mean()
    )


def test_detections(graph):
    vision = pytest.importorskip("vision_msgs.msg", reason="needs vision_msgs")
    graph.start("saliency", "device:=cpu", "faces.cascade.interval:=1")
    names = ("faces", "regions", "gaze")
    heard = [graph.listen(vision.Detection2DArray, f"saliency/{name}") for name in names]
    camera = graph.node.create_publisher(Image, "image", 1)
    graph.until(lambda: all(heard), lambda: camera.publish(picture()))
    face, region, gaze = (messages[-1].detections[0] for messages in heard)
    assert on_the_face((face.bbox.center.position.x, face.bbox.center.position.y))
    assert (region.id, region.results[0].hypothesis.class_id) == (face.id, "face")
    assert gaze.id == region.id
    graph.until(
        lambda: not any(messages[-1].detections for messages in heard),
        lambda: camera.publish(picture(200, FRAME * 0)),
    )


def test_it_hears_either_camera_and_survives_malformed_frames(graph):
    node = graph.start("saliency", *QUICK)
    maps = graph.listen(Image, "saliency/map")
    for second, qos in ((1, qos_profile_sensor_data), (2, 1), (3, qos_profile_sensor_data)):
        camera = graph.node.create_publisher(Image, "image", qos)
        frame = picture(second)
        graph.until(
            lambda frame=frame: maps and maps[-1].header == frame.header,
            lambda camera=camera, frame=frame: camera.publish(frame),
        )
        graph.node.destroy_publisher(camera)

    camera = graph.node.create_publisher(Image, "image", 1)
    short = Image(height=480, width=640, step=1920, encoding="bgr8", data=b"short")
    graph.until(lambda: "too few" in node.log(), lambda: camera.publish(short))
    for bad in (Image(), Image(height=1, width=1, step=4, encoding="32FC1", data=b"1234")):
        camera.publish(bad)
    cut = serialize_message(picture())[:5000]
    graph.until(lambda: "not a whole Image" in node.log(), lambda: camera.publish(cut))
    upright = picture(0, np.rot90(FRAME)[..., 0].copy())
    graph.until(lambda: maps[-1].height == 160, lambda: camera.publish(upright))
    assert "Traceback" not in node.log()


def test_compressed_images_and_calibration(graph):
    graph.start("saliency", *QUICK, "image_transport:=compressed", "frame_id:=optical")
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    camera = graph.node.create_publisher(CompressedImage, "image/compressed", 1)
    infos = graph.node.create_publisher(CameraInfo, "camera_info", qos_profile_sensor_data)
    png = CompressedImage(header=header(5), data=cv2.imencode(".png", FRAME)[1].tobytes())
    graph.until(lambda: targets, lambda: camera.publish(png))
    assert targets[0].header.frame_id == "optical"

    info = CameraInfo(width=640, height=480, k=[300.0, 0, 0, 0, 300, 0, 0, 0, 1])
    graph.until(
        lambda: abs(targets[-1].point.x - targets[0].point.x) > 0.01,
        lambda: (infos.publish(info), camera.publish(png)),
    )
    x, y = pipeline(pathways="static", working_size=160).process(FRAME).gaze.point
    point = targets[-1].point
    assert (point.x / point.z, point.y / point.z) == pytest.approx(
        ((x - 0.5) / 300, (y - 0.5) / 300)
    )


def test_a_manager_drives_it_and_parameters_change_while_it_runs(graph):
    node = graph.start("saliency", *QUICK, "autostart:=false", "centre_bias:=true")
    maps = graph.listen(Image, "saliency/map")
    camera = graph.node.create_publisher(Image, "image", 1)

    def change(transition):
        request = Transition(id=getattr(Transition, f"TRANSITION_{transition}"))
        assert graph.call(ChangeState, "saliency/change_state", transition=request).success

    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return graph.call(SetParameters, "saliency/set_parameters", parameters=parameters).results[
            0
        ]

    assert graph.call(GetState, "saliency/get_state").current_state.label == "unconfigured"
    assert "did you mean center_bias" in node.log()
    for transition in ("CONFIGURE", "ACTIVATE", "DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"):
        change(transition)
    graph.until(lambda: maps, lambda: camera.publish(picture()))

    assert not set_parameter("working_size", 5).successful
    assert "cuda:99" in set_parameter("device", "cuda:99").reason
    assert set_parameter("gaze.distance", 1).successful
    assert set_parameter("working_size", 96).successful
    graph.until(lambda: maps[-1].width == 96, lambda: camera.publish(picture()))
    described = graph.call(
        DescribeParameters, "saliency/describe_parameters", names=["working_size"]
    )
    assert described.descriptors[0].integer_range[0].to_value == 2048

    change("DEACTIVATE")
    graph.until(lambda: camera.get_subscription_count() == 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_both_nodes_exit_cleanly_in_mid_stream(graph, stop):
    nodes = [graph.start("source"), graph.start("saliency", *QUICK)]
    overlays = graph.listen(Image, "saliency/overlay")
    graph.until(lambda: len(overlays) > 3)
    assert overlays[-1].header.frame_id == "camera_optical_frame"
    for node in reversed(nodes):
        node.send_signal(stop)
        assert node.wait(30) == 0
        assert "Traceback" not in node.log()


@pytest.mark.parametrize(
    ("name", "parameter", "cause"),
    [
        ("saliency", "working_size:=5", "working_size should be from 64 to 2048"),
        ("saliency", "device:=cuda:99", "cuda:99"),
        ("source", "source:=97", "webcam 97"),
    ],
)
def test_a_bad_start_names_its_cause(graph, name, parameter, cause):
    node = graph.start(name, parameter)
    assert node.wait(60) == 1
    assert cause in node.log()
    assert "Traceback" not in node.log()


def test_the_worker_takes_the_newest_of_what_came_meanwhile():
    done, busy, proceed, finished = [], *(threading.Event() for _ in range(3))

    def work(item):
        busy.set()
        proceed.wait()
        done.append(item)
        if item == 9:
            finished.set()

    worker = NewestWorker(work)
    worker.offer(0)
    busy.wait()
    for item in range(1, 10):
        worker.offer(item)
    proceed.set()
    assert finished.wait(30)
    worker.stop()
    assert done == [0, 9]


def test_the_360_node_points_behind_and_shows_what_is_there(graph):
    graph.start("saliency360", "device:=cpu", "pathways:=[static]")
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    views = graph.listen(Image, "saliency/gaze_view")
    camera, frame = graph.node.create_publisher(Image, "image", 1), with_face(room(), 180, 0, 9)
    graph.until(lambda: targets and views, lambda: camera.publish(picture(1, frame)))
    point = targets[-1].point
    assert -point.z > 10 * max(abs(point.x), abs(point.y))
    faces = pipeline(pathways="face").process(ImageDecoder()(views[-1])).faces
    assert faces[0].point == pytest.approx((240, 180), abs=40)
