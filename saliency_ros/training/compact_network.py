"""The compact network. It takes BGR from 0 to 255 and gives logits."""

import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from saliency_ros.training.layers import head, normaliser, pointwise, pretrained, separable


def _doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0, mode="bilinear")


class CompactNetwork(nn.Module):
    """A mobile backbone under a top-down decoder. The output has a quarter of the input's size."""

    FEATURES = 128
    _WIDTHS = (16, 48, FEATURES, 192)
    """At strides 4, 8, 16 and 32."""

    def __init__(self, backbone: str, frozen_stages: int) -> None:
        super().__init__()
        self.backbone = pretrained(backbone, features_only=True, out_indices=(1, 2, 3, 4))
        self.normalise = normaliser(self.backbone)
        # Generic edges need no tuning, and at high resolution they cost most of a step's time.
        stem = [self.backbone.conv_stem, self.backbone.bn1]
        self._frozen = [*stem, *self.backbone.blocks[:frozen_stages]] if frozen_stages else []
        for layer in self._frozen:
            layer.requires_grad_(False)
        fine, middle, coarse, top = self._WIDTHS
        channels = self.backbone.feature_info.channels()
        self.lateral = nn.ModuleList(map(pointwise, channels, self._WIDTHS))
        # What is salient depends on what else is in view.
        self.scene = nn.Conv2d(top, top, 1)
        self.surround = separable(top, top, 7)
        self.from_top = separable(top, coarse, 7)
        self.at_coarse = separable(coarse, coarse, 5)
        self.from_coarse = separable(coarse, middle, 5)
        self.from_middle = separable(middle, fine, 5)
        self.head = nn.Sequential(separable(fine, fine, 5), head(fine))

    def train(self, mode: bool = True) -> "CompactNetwork":
        """As for any module, except that frozen layers keep their statistics."""
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self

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
