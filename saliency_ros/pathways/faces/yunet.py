"""YuNet (Wu, Peng and Yu 2023), a face detector of 53 thousand parameters."""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from saliency_ros.compute.device import Device, Network
from saliency_ros.compute.kernel import Array
from saliency_ros.compute.onnx_file import read_onnx
from saliency_ros.compute.sampling import to_planes
from saliency_ros.errors import ModelError
from saliency_ros.pathways.faces.boxes import HITS_PER_PROBABILITY, Detections, resolve_overlaps

_STRIDES = (8, 16, 32)
_HEADS = ("cls", "obj", "bbox")


def load_yunet(path: Path) -> onnx.ModelProto:
    """The network for any multiple of 32 pixels, with one output: each anchor's scores and box."""
    model = read_onnx(path)
    graph = model.graph
    heads = {head: [f"{head}_{stride}" for stride in _STRIDES] for head in _HEADS}
    needed = {name for names in heads.values() for name in names}
    if not needed <= {output.name for output in graph.output}:
        raise ModelError(f"{path} is not YuNet: face_detection_yunet_2023mar.onnx is expected")
    nodes = [helper.make_node("Concat", names, [head], axis=1) for head, names in heads.items()]
    nodes.append(helper.make_node("Concat", _HEADS, ["anchors"], axis=2))
    for node in reversed(graph.node):  # Leaves out the landmarks, which nothing uses.
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)
    pruned = helper.make_graph(
        nodes,
        "yunet",
        [helper.make_tensor_value_info(graph.input[0].name, TensorProto.FLOAT, [1, 3, "h", "w"])],
        [helper.make_tensor_value_info("anchors", TensorProto.FLOAT, [1, "anchors", 6])],
        [tensor for tensor in graph.initializer if tensor.name in needed],
    )
    return helper.make_model(pruned, opset_imports=model.opset_import, ir_version=model.ir_version)


class YuNet:
    """A `Detector` for a uint8 H×W×3 frame on the device."""

    def __init__(self, device: Device, network: Network, frame: Array, min_score: float) -> None:
        self._device, self._network, self._frame = device, network, frame
        self._min_score = min_score
        height, width = (32 * math.ceil(size / 32) for size in frame.shape[:2])
        self._planes = device.zeros((1, 3, height, width))
        self._anchors = np.array(
            [
                (x, y, stride)
                for stride in _STRIDES
                for y in range(0, height, stride)
                for x in range(0, width, stride)
            ],
            float,
        )
        self._output = device.mirror((len(self._anchors), 6))

    def on_device(self) -> None:
        """See `Detector`."""
        self._device.run(to_planes, self._planes, self._frame.reshape(len(self._frame), -1))
        self._network(self._output.device, self._planes)
        self._output.download()

    def detections(self, restart: bool) -> Detections:
        """See `Detector`."""
        output = self._output.host
        hits = np.flatnonzero(output[:, 0] * output[:, 1] >= self._min_score**2)
        found = np.zeros((len(hits), 6))
        if not len(hits):
            return found
        output, corners, strides = output[hits], self._anchors[hits, :2], self._anchors[hits, 2:]
        found[:, 2:4] = np.exp(output[:, 4:6]) * strides
        found[:, :2] = corners + output[:, 2:4] * strides - found[:, 2:4] / 2
        found[:, 4] = HITS_PER_PROBABILITY * np.sqrt(output[:, 0] * output[:, 1])
        return resolve_overlaps(found)
