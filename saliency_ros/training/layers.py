"""Parts that the compact network and its teacher share."""

from typing import Any

import torch
from torch import nn

from saliency_ros.errors import ModelError

_TYPICAL_LOGIT = -4.0


def pretrained(name: str, **options: Any) -> Any:
    """A timm network with its published weights."""
    import timm

    try:
        return timm.create_model(name, pretrained=True, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"timm cannot give {name!r}: {str(error).splitlines()[0]}") from error


def precision(images: torch.Tensor, bfloat16: bool) -> torch.autocast:
    """The context in which a network takes `images`."""
    return torch.autocast(images.device.type, torch.bfloat16, enabled=bfloat16)


def normaliser(backbone: Any) -> nn.Conv2d:
    """BGR from 0 to 255 to what the backbone expects, as one fixed layer."""
    mean, spread = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
    layer = nn.Conv2d(3, 3, 1)
    weight = torch.diag(1 / (255 * spread)).flip(1)[..., None, None]
    layer.load_state_dict({"weight": weight, "bias": -mean / spread})
    return layer.requires_grad_(False)


def pointwise(inputs: int, outputs: int) -> nn.Sequential:
    """A 1×1 convolution, normalised."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def separable(inputs: int, outputs: int, size: int) -> nn.Sequential:
    """A depthwise and a pointwise convolution, between rectifiers."""
    return nn.Sequential(
        nn.ReLU(),
        nn.Conv2d(inputs, inputs, size, padding=size // 2, groups=inputs, bias=False),
        nn.BatchNorm2d(inputs),
        *pointwise(inputs, outputs),
        nn.ReLU(),
    )


def head(inputs: int) -> nn.Conv2d:
    """The layer that gives the logits."""
    layer = nn.Conv2d(inputs, 1, 1)
    nn.init.constant_(layer.get_parameter("bias"), _TYPICAL_LOGIT)
    return layer
