"""The topics that steer attention."""

from typing import Any

STEERING: dict[str, tuple[str, tuple[str, ...]]] = {
    "attend": ("saliency/attend", ("std_msgs/Int32",)),
    "stimulus": ("saliency/stimulus", ("geometry_msgs/PointStamped",)),
    "detections": ("detections", ("vision_msgs/Detection2DArray", "yolo_msgs/DetectionArray")),
}
"""Each one's name and types, by its role."""

_STRING = 4
"""In `ParameterType`."""


def changed_settings(event: Any, namespace: str) -> dict[str, Any]:
    """The new `interest` and `ignore` in a `ParameterEvent`, if its node is in the namespace."""
    if event.node.rpartition("/")[0].strip("/") != namespace.strip("/"):
        return {}
    values = {each.name: each.value for each in event.changed_parameters}
    return {
        name: value.string_value if value.type == _STRING else list(value.string_array_value)
        for name, value in values.items()
        if name in ("interest", "ignore")
    }
