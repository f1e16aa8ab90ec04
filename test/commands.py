"""The messages that steer attention."""

from bags import header
from scipy.spatial.transform import Rotation

from saliency_ros.cameras.axes import OPTICAL_TO_BODY
from saliency_ros.messages.types import make

OPTICAL = Rotation.from_matrix(OPTICAL_TO_BODY[:3, :3])


def attend(id_):
    return make("std_msgs/Int32", data=id_)


def stimulus(point, frame, stamp_ns=0):
    place = make("geometry_msgs/Point", **dict(zip("xyz", map(float, point), strict=True)))
    return make("geometry_msgs/PointStamped", header=header(stamp_ns, frame), point=place)


def detections(stamp_ns, *found, frame="camera", package="vision_msgs"):
    """Each of `found` is a label, a centre and a size."""

    def made(kind, **fields):
        return make(f"{package}/{kind}", **fields)

    entries = []
    for label, (x, y), (width, height) in found:
        centre = made("Pose2D", position=made("Point2D", x=x, y=y))
        if package == "yolo_msgs":
            box = made("BoundingBox2D", center=centre, size=made("Vector2", x=width, y=height))
            entries.append(made("Detection", class_name=label, score=0.9, bbox=box))
            continue
        guesses = [
            made("ObjectHypothesis", class_id=name, score=score)
            for name, score in (("other", 0.1), (label, 0.9))
        ]
        results = [made("ObjectHypothesisWithPose", hypothesis=each) for each in guesses]
        box = made("BoundingBox2D", center=centre, size_x=width, size_y=height)
        entries.append(made("Detection2D", results=results, bbox=box))
    kind = "DetectionArray" if package == "yolo_msgs" else "Detection2DArray"
    return made(kind, header=header(stamp_ns, frame), detections=entries)


def link(parent, child, stamp_ns=0, left=0.0, shift=(0, 0, 0), turn=None):
    """A `TFMessage`: the child is turned so many degrees to the left, or by `turn`."""
    quaternion = (Rotation.from_euler("z", left, degrees=True) if turn is None else turn).as_quat()
    transform = make(
        "geometry_msgs/Transform",
        translation=make("geometry_msgs/Vector3", **dict(zip("xyz", shift, strict=True))),
        rotation=make("geometry_msgs/Quaternion", **dict(zip("xyzw", quaternion, strict=True))),
    )
    stamped = {"header": header(stamp_ns, parent), "child_frame_id": child, "transform": transform}
    return make(
        "tf2_msgs/TFMessage", transforms=[make("geometry_msgs/TransformStamped", **stamped)]
    )


def changed(node, name, values):
    """The `ParameterEvent` of `ros2 param set`."""
    value = make("rcl_interfaces/ParameterValue", type=9, string_array_value=values)
    parameter = make("rcl_interfaces/Parameter", name=name, value=value)
    return make("rcl_interfaces/ParameterEvent", node=node, changed_parameters=[parameter])
