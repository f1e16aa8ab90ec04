import array

import cv2
import numpy as np
import pytest
from bags import h264
from scenes import pipeline, portrait
from sphere import degrees_between

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import CompressedImage, Image

from saliency_ros.errors import ConfigError
from saliency_ros.nodes.support.settings import SaliencySettings

FRAME = cv2.resize(portrait()[0], (320, 240), interpolation=cv2.INTER_AREA)
QUICK = ("device:=cpu", "pathways:=[static]", "working_size:=160")
VIDEO = {"foxglove": "foxglove_msgs", "ffmpeg": "ffmpeg_image_transport_msgs"}


def assert_looks_as_at(picture, target):
    expected = pipeline(pathways="static", working_size=160).process(picture).gaze.direction
    assert degrees_between([target.point.x, target.point.y, target.point.z], expected) < 2


def test_a_thermal_topic_labelled_as_depth_is_seen_after_a_flash(graph):
    graph.namespace += "/thermal"
    graph.start("saliency", *QUICK)
    targets = graph.listen(PointStamped, "thermal/saliency/gaze_target")
    maps = graph.listen(Image, "thermal/saliency/map")
    camera, grey = graph.node.create_publisher(Image, "thermal/image", 1), FRAME[..., 1]

    def send(values):
        data = array.array("B", values.astype("<u2").tobytes())
        camera.publish(Image(height=240, width=320, step=640, encoding="16UC1", data=data))

    graph.until(lambda: maps, lambda: send(np.full(grey.shape, 65535)))
    graph.until(lambda: targets, lambda: send(29000 + 6.0 * grey))
    assert_looks_as_at(grey, targets[0])


def test_a_large_jpeg_is_looked_at_small_and_shown_whole(graph):
    graph.start("saliency", *QUICK, "image_transport:=compressed")
    targets = graph.listen(PointStamped, "saliency/gaze_target")
    overlays = graph.listen(Image, "saliency/overlay")
    data = cv2.imencode(".jpg", cv2.resize(FRAME, (960, 720)))[1].tobytes()
    camera = graph.node.create_publisher(CompressedImage, "image/compressed", 1)
    graph.until(lambda: targets and overlays, lambda: camera.publish(CompressedImage(data=data)))
    assert_looks_as_at(FRAME, targets[0])
    assert (overlays[0].width, overlays[0].height) == (960, 720)


@pytest.mark.parametrize("transport", VIDEO)
def test_a_video_transport_is_decoded(graph, transport):
    types = pytest.importorskip(f"{VIDEO[transport]}.msg", reason=f"needs {VIDEO[transport]}")
    graph.start("saliency", *QUICK, f"image_transport:={transport}")
    targets, data = graph.listen(PointStamped, "saliency/gaze_target"), bytes(h264([FRAME])[0].data)
    if transport == "foxglove":
        message = types.CompressedVideo(frame_id="eye", format="h264", data=data)
        message.timestamp.sec = 100
    else:
        message = types.FFMPEGPacket(encoding="libx264", data=data)
        message.header.frame_id, message.header.stamp.sec = "eye", 100
    camera = graph.node.create_publisher(type(message), f"image/{transport}", 1)
    graph.until(lambda: targets, lambda: camera.publish(message))
    assert (targets[0].header.frame_id, targets[0].header.stamp.sec) == ("eye", 100)
    assert_looks_as_at(FRAME, targets[0])


def test_a_transport_without_its_package_is_refused_by_name(monkeypatch):
    monkeypatch.setattr("saliency_ros.nodes.support.settings.find_spec", lambda _: None)
    with pytest.raises(ConfigError, match="foxglove_msgs"):
        SaliencySettings.load(overrides={"image_transport": "foxglove"})
