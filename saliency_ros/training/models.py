"""The compact network and its teacher. Each takes BGR from 0 to 255 and gives logits."""

from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from saliency_ros.errors import ModelError

_TYPICAL_LOGIT = -4.0


def _pretrained(name: str, **options: Any) -> Any:
    import timm

    try:
        return timm.create_model(name, pretrained=True, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(f"timm cannot give {name!r}: {str(error).splitlines()[0]}") from error


def _normaliser(backbone: Any) -> nn.Conv2d:
    """BGR from 0 to 255 to what the backbone expects, as one fixed layer."""
    mean, spread = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
    layer = nn.Conv2d(3, 3, 1)
    weight = torch.diag(1 / (255 * spread)).flip(1)[..., None, None]
    layer.load_state_dict({"weight": weight, "bias": -mean / spread})
    return layer.requires_grad_(False)


def _pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def _separable(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ReLU(),
        nn.Conv2d(inputs, inputs, size, padding=size // 2, groups=inputs, bias=False),
        nn.BatchNorm2d(inputs),
        *_pointwise(inputs, outputs),
        nn.ReLU(),
    )


def _head(inputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, 1, 1)
    nn.init.constant_(layer.get_parameter("bias"), _TYPICAL_LOGIT)
    return layer


def _doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0, mode="bilinear")


class CompactNetwork(nn.Module):
    """A mobile backbone under a top-down decoder. The output has a quarter of the input's size."""

    FEATURES = 128
    _WIDTHS = (16, 48, FEATURES, 192)
    """At strides 4, 8, 16 and 32."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.backbone = _pretrained(backbone, features_only=True, out_indices=(1, 2, 3, 4))
        self.normalise = _normaliser(self.backbone)
        fine, middle, coarse, top = self._WIDTHS
        channels = self.backbone.feature_info.channels()
        self.lateral = nn.ModuleList(map(_pointwise, channels, self._WIDTHS))
        # What is salient depends on what else is in view.
        self.scene = nn.Conv2d(top, top, 1)
        self.surround = _separable(top, top, 7)
        self.from_top = _separable(top, coarse, 7)
        self.at_coarse = _separable(coarse, coarse, 5)
        self.from_coarse = _separable(coarse, middle, 5)
        self.from_middle = _separable(middle, fine, 5)
        self.head = nn.Sequential(_separable(fine, fine, 5), _head(fine))

    def with_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the decoder's features at stride 16."""
        levels = self.backbone(self.normalise(images))
        fine, middle, coarse, top = (f(x) for f, x in zip(self.lateral, levels, strict=True))
        top = top + self.surround(top) + self.scene(F.relu(top).mean((2, 3), keepdim=True))
        coarse = coarse + _doubled(self.from_top(top))
        coarse = coarse + self.at_coarse(coarse)
        middle = middle + _doubled(self.from_coarse(coarse))
        return self.head(fine + _doubled(self.from_middle(middle))), coarse

    def forward(self, images: Tensor) -> Tensor:
        """The logits."""
        return self.with_features(images)[0]


class Teacher(nn.Module):
    """A vision transformer under a convolutional decoder."""

    def __init__(self, backbone: str, size: tuple[int, int]) -> None:
        super().__init__()
        self.backbone = _pretrained(backbone, img_size=size, drop_path_rate=0.1)
        self.normalise = _normaliser(self.backbone)
        depth, self.channels = len(self.backbone.blocks), self.backbone.embed_dim
        self._tapped = [depth * quarter // 4 - 1 for quarter in (1, 2, 3, 4)]
        self.decoder = nn.Sequential(
            nn.Dropout2d(0.1),
            _pointwise(4 * self.channels, 256),
            _separable(256, 128, 5),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            _separable(128, 64, 5),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            _separable(64, 32, 5),
            _head(32),
        )

    def with_features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the last layer's tokens as an image."""
        layers = self.backbone.forward_intermediates(
            self.normalise(images), indices=self._tapped, norm=True, intermediates_only=True
        )
        return self.decoder(torch.cat(layers, dim=1)), layers[-1]

    def forward(self, images: Tensor) -> Tensor:
        """The logits."""
        return self.with_features(images)[0]
