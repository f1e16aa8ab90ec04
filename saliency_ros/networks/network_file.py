"""Our network file: ONNX that maps N×3×H×W BGR from 0 to 255 to N×1×h×w saliency from 0 to 1."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from saliency_ros.compute.onnx_file import read_onnx
from saliency_ros.errors import ModelError

FORMAT_VERSION = 1
_KEY = "saliency_ros"
_HALF_PRECISION_FROM = 64
"""Tensors with fewer elements are shapes, scales and small biases, and stay as they are."""


@dataclass(frozen=True)
class InputSize:
    """The size at which a network was trained, and whether every image is squashed to it.

    Attributes:
        stride: Input pixels to a cell of the output.
    """

    height: int
    width: int
    stride: int = 4
    fixed: bool = False

    def for_image(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The multiples of 32 nearest to the image's shape at this size's area."""
        if self.fixed:
            return self.height, self.width
        scale = math.sqrt(self.height * self.width / (shape[0] * shape[1]))
        height, width = (32 * max(round(side * scale / 32), 1) for side in shape[:2])
        return height, width


@dataclass(frozen=True)
class SaliencyNetwork:
    """A graph that ends in a sigmoid and takes any multiple of 32 pixels."""

    model: onnx.ModelProto
    size: InputSize

    @classmethod
    def read(cls, path: Path) -> "SaliencyNetwork":
        """Reads what `write` wrote."""
        model = read_onnx(path)
        try:
            header = json.loads({p.key: p.value for p in model.metadata_props}[_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise ModelError(f"{path} needs a newer saliency_ros")
            return cls(model, InputSize(**header["input"]))
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is ONNX, but not from `saliency train`") from error

    def write(self, path: Path) -> None:
        """Saves the network with its weights in half precision, widened again by the graph."""
        graph = self.model.graph
        tensors, casts = [], []
        for tensor in graph.initializer:
            values = numpy_helper.to_array(tensor)
            large = values.dtype == np.float32 and values.size >= _HALF_PRECISION_FROM
            if large and np.abs(values).max() < np.finfo(np.float16).max:
                half = f"{tensor.name}.half"
                casts.append(helper.make_node("Cast", [half], [tensor.name], to=TensorProto.FLOAT))
                tensors.append(numpy_helper.from_array(values.astype(np.float16), half))
            else:
                tensors.append(numpy_helper.from_array(values, tensor.name))
        nodes = [  # Without the exporter's notes, which hold the paths of source files.
            onnx.NodeProto(op_type=n.op_type, input=n.input, output=n.output, attribute=n.attribute)
            for n in graph.node
        ]
        ends = graph.input[0].name, graph.output[0].name
        model = build_model(casts + nodes, tensors, *ends, self.model.opset_import[0].version)
        header = {"format_version": FORMAT_VERSION, "input": asdict(self.size)}
        helper.set_model_props(model, {_KEY: json.dumps(header)})
        partial = path.with_name(f"{path.name}.part")
        partial.write_bytes(model.SerializeToString())
        partial.replace(path)


def build_model(
    nodes: list[onnx.NodeProto], tensors: list[TensorProto], first: str, last: str, opset: int
) -> onnx.ModelProto:
    """A model from the value `first` to the value `last`, for any batch and image size."""
    graph = helper.make_graph(
        nodes,
        "saliency",
        [helper.make_tensor_value_info(first, TensorProto.FLOAT, ["n", 3, "height", "width"])],
        [helper.make_tensor_value_info(last, TensorProto.FLOAT, ["n", 1, "rows", "columns"])],
        tensors,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
