"""Runs an ONNX convolutional network in PyTorch, so that one file serves the CPU and the GPU."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
import torch.nn.functional as F  # noqa: N812
from onnx import helper, numpy_helper
from torch import Tensor

from saliency_ros.errors import ModelError

Attributes = dict[str, Any]

_LARGE = 20_000_000
"""Parameters. SalGAN's generator has 32 million, and the shipped network 3."""


def _padding(attributes: Attributes) -> list[int]:
    pads = list(attributes.get("pads", [0, 0, 0, 0]))
    if pads[:2] != pads[2:] or attributes.get("auto_pad", b"NOTSET") != b"NOTSET":
        raise ModelError("the network pads unevenly, which the GPU path does not support")
    return pads[:2]


def _convolve(attributes: Attributes, x: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    strides, dilations = attributes.get("strides", 1), attributes.get("dilations", 1)
    groups = attributes.get("group", 1)
    return F.conv2d(x, weight, bias, strides, _padding(attributes), dilations, groups)


def _resize(
    attributes: Attributes, x: Tensor, _roi: Any, scales: Any = None, sizes: Any = None
) -> Tensor:
    mode = {b"nearest": "nearest", b"linear": "bilinear"}[attributes.get("mode", b"nearest")]
    if sizes is not None:
        return F.interpolate(x, size=sizes[2:], mode=mode)
    return F.interpolate(x, scale_factor=scales[2:], mode=mode)


def _hard_sigmoid(attributes: Attributes, x: Tensor) -> Tensor:
    slope, offset = attributes.get("alpha", 0.2), attributes.get("beta", 0.5)
    if abs(slope - 1 / 6) < 1e-6 and offset == 0.5:
        return F.hardsigmoid(x)
    return torch.clamp(x * slope + offset, 0, 1)


def _relu(_: Attributes, x: Tensor) -> Tensor:
    # In half precision an overflow saturates here, before it can turn into NaN.
    return x.clamp(0, torch.finfo(x.dtype).max) if x.dtype == torch.float16 else F.relu(x)


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, a, b: a + b,
    "Clip": lambda _, x, low, high: x.clamp(low, high),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Conv": _convolve,
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda _, x: F.hardswish(x),
    "Identity": lambda _, x: x,
    "MaxPool": lambda a, x: F.max_pool2d(x, a["kernel_shape"], a.get("strides", 1), _padding(a)),
    "Mul": lambda _, a, b: a * b,
    "ReduceMean": lambda a, x, axes=None: x.mean(axes or a["axes"], bool(a.get("keepdims", 1))),
    "Relu": _relu,
    "Reshape": lambda _, x, shape: x.reshape([n or x.shape[i] for i, n in enumerate(shape)]),
    "Resize": _resize,
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Sub": lambda _, a, b: a - b,
    "Transpose": lambda a, x: x.permute(a["perm"]),
}
_TAKE_PLAIN_NUMBERS = {"Clip", "ReduceMean", "Reshape", "Resize"}
"""Operators whose constants stay on the host, since reading one back would stall the GPU."""


class TorchNetwork(torch.nn.Module):
    """An ONNX graph with one input and one output."""

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        graph = model.graph
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        nodes = []
        for node in graph.node:
            if node.op_type == "Cast" and node.input[0] in stored:  # Stored in half precision.
                stored[node.output[0]] = stored.pop(node.input[0]).astype("float32")
            else:
                nodes.append(node)
        unknown = {node.op_type for node in nodes} - _OPERATORS.keys()
        if unknown:
            raise ModelError(f"the GPU path lacks the ONNX operators {', '.join(sorted(unknown))}")
        self._numbers = {
            name: stored.pop(name).tolist()
            for node in nodes
            if node.op_type in _TAKE_PLAIN_NUMBERS
            for name in node.input
            if name in stored
        }
        self.weight_names = list(stored)
        self.weights = torch.nn.ParameterList(torch.tensor(array) for array in stored.values())
        self._input, self._output = graph.input[0].name, graph.output[0].name
        self._steps = [
            (
                _OPERATORS[node.op_type],
                {each.name: helper.get_attribute_value(each) for each in node.attribute},
                list(node.input),
                node.output[0],
            )
            for node in nodes
        ]

    def forward(self, images: Tensor) -> Tensor:
        """The graph's output for a batch of N×C×H×W images."""
        values: dict[str, Any] = {"": None, self._input: images, **self._numbers}
        values.update(zip(self.weight_names, self.weights, strict=True))
        for operator, attributes, inputs, output in self._steps:
            values[output] = operator(attributes, *(values[name] for name in inputs))
        result: Tensor = values[self._output]
        return result


def for_inference(model: onnx.ModelProto, device: str) -> Callable[[Tensor], Tensor]:
    """The graph on `device`. A large one runs in float16, channels last, for the tensor cores.

    A small one is bound by its many launches, not its arithmetic, and keeps full precision.
    """
    module = TorchNetwork(model).to(device)
    if sum(weight.numel() for weight in module.weights) < _LARGE:
        return module
    form: dict[str, Any] = {"dtype": torch.float16, "memory_format": torch.channels_last}
    module.to(**form)
    return lambda images: module(images.to(**form))
