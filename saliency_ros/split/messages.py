"""What travels from a pathway to the fusion: standard messages, with the values unscaled.

It reads and fills fields only, so it needs no ROS.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_ros.errors import InputError
from saliency_ros.media.image_file import check_size
from saliency_ros.messages.image_message import image_message
from saliency_ros.messages.outputs import Make
from saliency_ros.pathways.faces.boxes import CONFIDENCE, HEIGHT, MAX_FACES, WIDTH
from saliency_ros.pathways.known import pathway_named
from saliency_ros.pathways.pathway import Finding

_IMAGE, _TABLE, _INFO = "sensor_msgs/Image", "sensor_msgs/PointCloud2", "sensor_msgs/CameraInfo"

RESET_TOPIC = "pathways/reset"
"""An `Empty` from the fusion, on which the pathways forget earlier frames."""
_DROOP = "droop"
_FLOAT64 = 8
"""In `PointField`."""

_MAX_ROWS = 8 * MAX_FACES
_LARGEST_VALUE = 1e6


class Report(NamedTuple):
    """One pathway's finding in an input image of `shape`, which was sent at `sent_ns` or 0."""

    header: Any
    shape: tuple[int, int]
    finding: Finding
    sent_ns: int = 0


@cache
def parts_of(pathway: str) -> dict[str, str]:
    """The type of each of a frame's messages, which travel on `topic`."""
    kind = pathway_named(pathway)
    maps = {"map": _IMAGE} if kind.has_map else {}
    return {"input": _INFO} | maps | dict.fromkeys(kind.tables, _TABLE)


def topic(pathway: str, part: str) -> str:
    """Where a part travels."""
    return f"pathways/{pathway}/{part}"


def pack(make: Make, pathway: str, report: Report) -> dict[str, Any]:
    """The message for each of the pathway's parts, in the order in which to send them."""
    header, (height, width), finding, sent_ns = report
    droop = {"distortion_model": _DROOP, "d": [finding.droop]} if finding.droop else {}
    sent = {"binning_x": sent_ns // 10**9, "binning_y": sent_ns % 10**9}
    parts = {"input": make(_INFO, header=header, height=height, width=width, **sent, **droop)}
    parts["input"].roi.do_rectify = finding.spherical
    if (values := finding.map) is not None:
        parts["map"] = image_message(make, header, values)
    for part, columns in pathway_named(pathway).tables.items():
        parts[part] = _table(make, header, columns, finding.tables[part])
    return parts


def unpack(pathway: str, parts: Mapping[str, Any]) -> Report:
    """The inverse of `pack`.

    Raises:
        InputError: If a part is malformed.
    """
    info, kind = parts["input"], pathway_named(pathway)
    check_size(info.width, info.height)
    tables = {part: _read_table(part, parts[part], names) for part, names in kind.tables.items()}
    if (boxes := tables.get(kind.boxes)) is not None:
        sizes = boxes[boxes[:, CONFIDENCE] > 0][:, [WIDTH, HEIGHT]]
        if (boxes[:, CONFIDENCE] < 0).any() or (sizes < 1e-3).any():
            raise InputError("a box has no size, or a negative confidence")
    values = _read_map(parts["map"]) if kind.has_map else None
    droop = float(sum(info.d)) if info.distortion_model == _DROOP else 0.0
    if not abs(droop) < 1:
        raise InputError("its droop is not a share of the height")
    finding = Finding(values, tables, [tables], droop, info.roi.do_rectify)
    sent_ns = info.binning_x * 10**9 + info.binning_y
    return Report(info.header, (info.height, info.width), finding, sent_ns)


def _table(make: Make, header: Any, columns: tuple[str, ...], rows: NDArray[Any]) -> Any:
    fields = [
        make("sensor_msgs/PointField", name=name, offset=8 * index, datatype=_FLOAT64, count=1)
        for index, name in enumerate(columns)
    ]
    return make(
        _TABLE,
        header=header,
        height=1,
        width=len(rows),
        fields=fields,
        point_step=8 * len(columns),
        row_step=8 * rows.size,
        data=np.ascontiguousarray(rows, "<f8").reshape(-1).view(np.uint8),
        is_dense=True,
    )


def _read_map(image: Any) -> NDArray[np.float32]:
    if image.encoding != "32FC1":
        raise InputError(f"a map is 32FC1, not {image.encoding!r:.40}")
    values = _read_values(image, "<f4", (image.height, image.width))
    if not values.size or values.min() < 0:
        raise InputError("a map is empty, or has negative values")
    return values


def _read_table(part: str, table: Any, columns: tuple[str, ...]) -> NDArray[np.float64]:
    if tuple(field.name for field in table.fields) != columns or table.width > _MAX_ROWS:
        raise InputError(f"{part} has up to {_MAX_ROWS} points with fields {', '.join(columns)}")
    return _read_values(table, "<f8", (table.width, len(columns)))


def _read_values(message: Any, kind: str, shape: tuple[int, int]) -> NDArray[Any]:
    if message.is_bigendian or len(message.data) != np.dtype(kind).itemsize * shape[0] * shape[1]:
        raise InputError(f"{len(message.data)} bytes are not {shape[0]}×{shape[1]} of {kind}")
    values = np.frombuffer(message.data, kind).reshape(shape)
    if not (np.abs(values) < _LARGEST_VALUE).all():
        raise InputError("some values are not finite, or absurdly large")
    return values
