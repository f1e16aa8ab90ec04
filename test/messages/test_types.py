import pytest

from saliency_ros.messages import types
from saliency_ros.messages.humans import HUMAN_TOPICS
from saliency_ros.messages.outputs import TOPICS

KINDS = sorted({kind for kind, _ in (TOPICS | HUMAN_TOPICS).values()})


def test_vision_msgs_have_the_real_packages_hash():
    # From Detection2DArray.json of vision_msgs 4, as rosidl builds it. It covers the nested types.
    expected = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    assert types.type_hash("vision_msgs/Detection2DArray") == expected


def test_yolo_msgs_have_the_real_packages_hash():
    # Likewise, from yolo_ros 4.6.
    expected = "RIHS01_719290b4e201b2b6f9aa59f01215bc15b774e7b822f7f6d931d68e5ba6354a6a"
    assert types.type_hash("yolo_msgs/DetectionArray") == expected


def test_hri_msgs_have_the_real_packages_hashes():
    # Likewise, from its humble-devel branch.
    hashes = {
        "IdsList": "7e0812d1ac945c98fd3e393568d581ad0ab567f37b24eff633eab778c1bfe62d",
        "IdsMatch": "1c649d4a87ca2d4fe5f606395e83a863640e411c9192dfda6d399a68019966f0",
        "NormalizedRegionOfInterest2D": (
            "2e50c93f1ca166ee77af9a5424dc951ae4e452b740162a7f83c082d917dcaff5"
        ),
    }
    assert {name: types.type_hash(f"hri_msgs/{name}")[7:] for name in hashes} == hashes


@pytest.mark.parametrize(
    "kind", [*KINDS, "vision_msgs/ObjectHypothesisWithPose", "visualization_msgs/Marker"]
)
def test_an_empty_message_has_the_defaults_of_ros(kind):
    serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
    package, _, name = kind.partition("/")
    real = getattr(pytest.importorskip(f"{package}.msg", reason=f"needs {package}"), name)
    ours = bytes(types.serialize(types.make(kind)))
    assert serialization.deserialize_message(ours, real) == real()


def test_defaults_are_not_shared():
    types.make("geometry_msgs/Pose").position.x = 5.0
    assert types.make("geometry_msgs/Pose").position.x == 0
