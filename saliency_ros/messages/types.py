"""ROS 2 messages without ROS: made, serialised and described by type name."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from saliency_ros.errors import InputError

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

# vision_msgs 4.x, which every distribution has had since Humble.
_VISION_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "Detection2D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id"
    ),
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}
# yolo_ros 4.x.
_YOLO_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Vector2": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nVector2 size",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size\nstring frame_id",
    "Mask": "int32 height\nint32 width\nPoint2D[] data",
    "KeyPoint2D": "int32 id\nPoint2D point\nfloat64 score",
    "KeyPoint2DArray": "KeyPoint2D[] data",
    "KeyPoint3D": "int32 id\ngeometry_msgs/Point point\nfloat64 score",
    "KeyPoint3DArray": "KeyPoint3D[] data\nstring frame_id",
    "Detection": (
        "int32 class_id\nstring class_name\nfloat64 score\nstring id\nBoundingBox2D bbox\n"
        "BoundingBox3D bbox3d\nMask mask\nKeyPoint2DArray keypoints\nKeyPoint3DArray keypoints3d"
    ),
    "DetectionArray": "std_msgs/Header header\nDetection[] detections",
}
_OTHER_MSGS = {
    "hri_msgs/IdsList": "std_msgs/Header header\nstring[] ids",
    "hri_msgs/IdsMatch": (
        "string id1\nint8 id1_type\nstring id2\nint8 id2_type\nfloat32 confidence"
    ),
    "hri_msgs/NormalizedRegionOfInterest2D": (
        "std_msgs/Header header\nfloat32 xmin\nfloat32 ymin\nfloat32 xmax\nfloat32 ymax\nfloat32 c"
    ),
    "foxglove_msgs/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
    "ffmpeg_image_transport_msgs/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        "uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
}
# rosbags keeps no default values, and this is the only one among our types that is not zero.
_DEFAULTS = {"geometry_msgs/Quaternion": {"w": 1.0}}
_Converters = dict[str, Callable[[Any], Any]]


@cache
def _store() -> "Typestore":
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    texts, parsed = dict(_OTHER_MSGS), dict[str, Any]()
    for package, messages in (("vision_msgs", _VISION_MSGS), ("yolo_msgs", _YOLO_MSGS)):
        texts |= {f"{package}/{name}": fields for name, fields in messages.items()}
    for kind, fields in texts.items():
        parsed |= get_types_from_msg(fields, full_name(kind))
    store.register(parsed)
    return store


def full_name(kind: str) -> str:
    """`sensor_msgs/Image` as ROS 2 spells it: `sensor_msgs/msg/Image`."""
    return kind.replace("/", "/msg/")


def make(kind: str, /, **fields: Any) -> Any:
    """A message of a type such as `sensor_msgs/Image`. Fields left out take their defaults."""
    message_class, defaults, arrays = _layout(kind)
    for name, as_array in arrays.items():
        if name in fields:
            fields[name] = as_array(fields[name])
    for name, default in defaults.items():
        if name not in fields:
            fields[name] = default()
    return message_class(**fields)


@cache
def _layout(kind: str) -> tuple[Any, dict[str, Callable[[], Any]], _Converters]:
    from rosbags.interfaces import Nodetype

    defaults: dict[str, Callable[[], Any]] = {}
    arrays: _Converters = {}
    fields: Any = _store().fielddefs[full_name(kind)][1]
    for name, (form, detail) in fields:
        if form == Nodetype.NAME:
            defaults[name] = partial(make, detail.replace("/msg/", "/"))
        elif form == Nodetype.BASE:
            scalar = {"string": str, "bool": bool, "float": float}.get(
                detail[0].rstrip("2346"), int
            )
            given = _DEFAULTS.get(kind, {})
            defaults[name] = partial(scalar, given[name]) if name in given else scalar
        else:
            (item_form, (item_type, *_)), length = detail
            if item_form == Nodetype.NAME or item_type == "string":
                defaults[name] = list
            else:
                defaults[name] = partial(np.zeros, length * (form == Nodetype.ARRAY), item_type)
                arrays[name] = partial(np.ascontiguousarray, dtype=item_type)
    return _store().types[full_name(kind)], defaults, arrays


def serialize(message: Any) -> memoryview:
    """A message as CDR."""
    return _store().serialize_cdr(message, message.__msgtype__)


def deserialize(data: bytes | memoryview, kind: str, *, ros1: bool = False) -> Any:
    """The ROS 2 message in CDR or ROS 1 bytes. Its arrays may share their memory."""
    from rosbags.serde import SerdeError

    try:
        cdr = _store().ros1_to_cdr(data, full_name(kind)) if ros1 else memoryview(data)
        return _store().deserialize_cdr(cdr, full_name(kind))
    except SerdeError as error:
        raise InputError(f"the message is not a whole {kind}") from error


def definition(kind: str) -> str:
    """A type's `.msg` text, followed by those of the types in it."""
    return _store().generate_msgdef(full_name(kind), ros_version=2)[0]


def type_hash(kind: str) -> str:
    """A type's RIHS01 hash."""
    return _store().hash_rihs01(full_name(kind))
