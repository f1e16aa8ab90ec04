"""Between PyTorch modules that give logits and network files."""

import copy
import itertools
import logging
import warnings

import cv2
import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from saliency_ros.compute.gpu.torch_network import TorchNetwork
from saliency_ros.networks.network_file import GAZE, InputSize, SaliencyNetwork, build_model


def export(module: nn.Module, size: InputSize) -> SaliencyNetwork:
    """`module` as an ONNX graph, with batch normalisation folded in."""
    whole = nn.Sequential(copy.deepcopy(module)).eval()
    whole.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        example = (torch.zeros(1, 3, size.height, size.width),)
        program = torch.onnx.export(whole, example, dynamo=True, opset_version=18, verbose=False)
    assert program is not None
    return SaliencyNetwork(program.model_proto, size)


@torch.no_grad()
def measured_droop(network: SaliencyNetwork) -> float:
    """How far below a small dot the map's peak lies, as a share of the height."""
    height, width = network.size.height, network.size.width
    gaze, errors = reopen(network), []
    for x, y in itertools.product(np.linspace(0.2, 0.8, 4), repeat=2):
        image, centre = (
            np.full((height, width, 3), 110, np.uint8),
            (round(x * width), round(y * height)),
        )
        cv2.circle(image, centre, max(height // 50, 1), (0, 0, 255), cv2.FILLED, cv2.LINE_AA)
        heights = gaze(torch.tensor(image).permute(2, 0, 1)[None].float()).sigmoid()[0, 0]
        rows = (heights - heights.max() / 2).clamp(min=0).sum(1).numpy()
        middle = np.average(np.arange(len(rows)) + 0.5, weights=rows) / len(rows)
        errors.append(middle - (centre[1] + 0.5) / height)
    return round(float(np.median(errors)), 4)


def reopen(network: SaliencyNetwork) -> TorchNetwork:
    """A network file's gaze as a module that gives logits and can be trained further."""
    graph = network.only(GAZE).graph
    *nodes, sigmoid = graph.node
    opset = network.model.opset_import[0].version
    return TorchNetwork(
        build_model(nodes, list(graph.initializer), graph.input[0].name, [sigmoid.input[0]], opset)
    )


def with_weights(
    network: SaliencyNetwork, module: TorchNetwork, size: InputSize
) -> SaliencyNetwork:
    """`network`'s gaze with the weights that its reopened `module` has now."""
    graph = network.only(GAZE).graph
    tensors = [
        numpy_helper.from_array(weight.detach().cpu().contiguous().numpy(), name)
        for name, weight in zip(module.weight_names, module.weights, strict=True)
    ]
    nodes: list[onnx.NodeProto] = [n for n in graph.node if n.output[0] not in module.weight_names]
    needed = {name for node in nodes for name in node.input} - set(module.weight_names)
    tensors += [tensor for tensor in graph.initializer if tensor.name in needed]
    ends = graph.input[0].name, [graph.output[0].name]
    return SaliencyNetwork(
        build_model(nodes, tensors, *ends, network.model.opset_import[0].version),
        size,
        network.droop,
    )
