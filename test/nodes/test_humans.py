import cv2
import numpy as np
import pytest
from bags import at, raw
from scenes import on_the_face, portrait

from saliency_ros.messages.types import serialize

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")

from rclpy.qos import qos_profile_system_default
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool

FRAME = cv2.resize(portrait()[0], (320, 240), interpolation=cv2.INTER_AREA)
SETTINGS = "device:=cpu", "working_size:=320", "pathways:=[face]", "ros4hri:=true"


@pytest.mark.parametrize("nodes", [["saliency"], ["pathway", "fusion"]])
def test_a_listener_like_libhri_follows_someone_who_comes_and_goes(graph, nodes):
    hri = pytest.importorskip("hri_msgs.msg", reason="needs hri_msgs")
    tf = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_msgs")
    for name in nodes:
        graph.start(name, *SETTINGS, "pathway:=face")
    camera, indexes = graph.node.create_publisher(Image, "image", 1), iter(range(0, 10**6, 3))

    def show(picture):
        return lambda: camera.publish(bytes(serialize(raw(picture, at(next(indexes))))))

    def listen(kind, topic):
        heard = []
        graph.node.create_subscription(kind, topic, heard.append, qos_profile_system_default)
        return heard

    tracked, links = listen(hri.IdsList, "/humans/faces/tracked"), graph.listen(tf.TFMessage, "/tf")
    graph.until(lambda: tracked and tracked[-1].ids, show(FRAME))
    (name,) = tracked[-1].ids
    rois = listen(hri.NormalizedRegionOfInterest2D, f"/humans/faces/{name}/roi")
    crops = listen(Image, f"/humans/faces/{name}/cropped")
    graph.until(lambda: rois and crops and links, show(FRAME))
    roi = rois[-1]
    assert on_the_face([320 * (roi.xmin + roi.xmax), 240 * (roi.ymin + roi.ymax)])
    assert (crops[-1].width, crops[-1].height) == (128, 128) and np.mean(crops[-1].data) > 80
    assert [each.child_frame_id for each in links[-1].transforms] == [
        f"face_{name}",
        f"gaze_{name}",
    ]

    def gone(name):
        parts = (f"/humans/faces/{name}/{part}" for part in ("roi", "cropped"))
        return not tracked[-1].ids and not any(map(graph.node.count_publishers, parts))

    graph.until(lambda: gone(name), show(np.full_like(FRAME, 90)))
    graph.until(lambda: tracked[-1].ids, show(FRAME))
    (name,) = tracked[-1].ids
    graph.call(SetBool, "saliency/enable", data=False)
    graph.until(lambda: gone(name))
