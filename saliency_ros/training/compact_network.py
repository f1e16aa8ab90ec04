"""The compact network. It takes BGR from 0 to 255."""

from functools import partial
from itertools import pairwise
from typing import Any

import onnx
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from saliency_ros.compute.gpu.onnx_steps import read_steps
from saliency_ros.networks.network_file import FACE_CHANNELS, PERSON_CHANNELS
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
        features = self._understand(levels)
        return self._draw(levels, features), features

    def _understand(self, levels: list[Tensor]) -> Tensor:
        top = self.lateral[3](levels[3])
        top = top + self.surround(top) + self.scene(F.relu(top).mean((2, 3), keepdim=True))
        coarse: Tensor = self.lateral[2](levels[2]) + _doubled(self.from_top(top))
        return coarse + self.at_coarse(coarse)  # type: ignore[no-any-return]

    def _draw(self, levels: list[Tensor], features: Tensor) -> Tensor:
        middle = self.lateral[1](levels[1]) + _doubled(self.from_coarse(features))
        logits: Tensor = self.head(self.lateral[0](levels[0]) + _doubled(self.from_middle(middle)))
        return logits

    def forward(self, images: Tensor) -> Any:
        """The map."""
        return self.with_features(images)[0].sigmoid()


class Finder(nn.Module):
    """A second decoder, which gives the finds that `network_file` describes."""

    _WIDE, _WIDTH = CompactNetwork.FEATURES, 64
    _USUAL_SIDES = ((PERSON_CHANNELS, (1.5, 2.3)), (FACE_CHANNELS, (0.6, 0.8)))
    """Logarithms of cells, from which the boxes start."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        (fine, middle, coarse, top), wide, width = channels, self._WIDE, self._WIDTH
        self.wholes, self.bodies = pointwise(top, wide), pointwise(coarse, wide)
        self.at_bodies = nn.ModuleList(separable(wide, wide, 5) for _ in range(2))
        self.from_bodies, self.parts = separable(wide, width, 3), pointwise(middle, width)
        self.details = nn.Sequential(
            nn.Conv2d(fine, width, 2, 2, bias=False), nn.BatchNorm2d(width)
        )
        self.at_parts = nn.ModuleList(separable(width, width, size) for size in (3, 5))
        last = nn.Conv2d(width, FACE_CHANNELS.stop, 1)
        self.head = nn.Sequential(separable(width, width, 3), last)
        nn.init.normal_(last.weight, std=0.01)
        bias = nn.init.zeros_(last.get_parameter("bias")).data
        for kind, sides in self._USUAL_SIDES:
            bias[kind][:5] = torch.tensor([-4.5, 0, 0, *sides])

    def forward(self, levels: list[Tensor], features: Tensor) -> Any:
        """From the backbone's levels and the first decoder's features."""
        bodies = self.bodies(levels[2]) + features + _doubled(self.wholes(levels[3]))
        for layer in self.at_bodies:
            bodies = bodies + layer(bodies)
        parts = self.parts(levels[1]) + _doubled(self.from_bodies(bodies))
        parts = self.details(levels[0]) + parts
        for layer in self.at_parts:
            parts = parts + layer(parts)
        return self.head(parts)


class JointNetwork(CompactNetwork):
    """The compact network with a `Finder`."""

    def __init__(self, backbone: str, frozen_stages: int) -> None:
        super().__init__(backbone, frozen_stages)
        self.finder = Finder(self.backbone.feature_info.channels())

    def take(self, model: onnx.ModelProto, *, with_finder: bool) -> None:
        """Takes a network file's weights. Without its finder, they are frozen under a new one."""
        weights = {name: torch.tensor(array) for name, array in read_steps(model)[1].items()}
        if not with_finder:
            self._frozen = [part for part in self.children() if part is not self.finder]
        frozen = {layer for part in self._frozen for layer in part.modules()} | {self.normalise}
        for name, layer in list(self.named_modules()):
            if name.startswith("finder") and not with_finder:
                continue
            if isinstance(layer, nn.Conv2d):
                learns = layer not in frozen
                layer.weight = nn.Parameter(weights[f"0.{name}.weight"], learns)
                bias = weights.get(f"0.{name}.bias", weights.get(f"0.{name}.weight_bias"))
                layer.bias = None if bias is None else nn.Parameter(bias, learns)
            elif isinstance(layer, nn.BatchNorm2d) and layer in frozen:
                self.set_submodule(name, getattr(layer, "act", nn.Identity()))  # timm's hold it.

    @torch.no_grad()
    def thaw(self, images: Tensor) -> None:
        """Splits the normalisation out of the weights that were taken, as `images` call for.

        The outputs stay as they were, and the layers learn at the rates at which new ones do.
        """
        leaves = [m for m in self.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
        hooks = [
            norm.register_forward_pre_hook(partial(_unfold, conv))
            for conv, norm in pairwise(leaves)
            if isinstance(norm, nn.BatchNorm2d)
        ]
        self.eval()(images)
        for hook in hooks:
            hook.remove()

    def finds(self, images: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        """The finds, the backbone's levels and the features."""
        levels = self.backbone(self.normalise(images))
        features = self._understand(levels)
        return self.finder(levels, features), levels, features

    def each_part(self, images: Tensor, gazed: int) -> tuple[Tensor, Tensor, Tensor]:
        """The logits and the features of the first `gazed` images, and the finds of the rest."""
        levels = self.backbone(self.normalise(images))
        features = self._understand(levels)
        logits = self._draw([level[:gazed] for level in levels], features[:gazed])
        finds = self.finder([level[gazed:] for level in levels], features[gazed:])
        return logits, features[:gazed], finds

    def forward(self, images: Tensor) -> Any:
        """The map and the finds."""
        finds, levels, features = self.finds(images)
        return self._draw(levels, features).sigmoid(), finds


def _unfold(conv: Any, norm: Any, inputs: tuple[Tensor]) -> Tensor:
    """Gives `conv` filters of unit length and no bias, and `norm` what makes up for that."""
    (folded,), lengths = inputs, conv.weight.flatten(1).norm(dim=1).clamp(min=1e-6)
    bias = 0 if conv.bias is None else conv.bias[:, None, None]
    plain = (folded - bias) / lengths[:, None, None]
    conv.weight /= lengths[:, None, None, None]
    conv.bias = None
    norm.running_var[:], norm.running_mean[:] = torch.var_mean(plain, (0, 2, 3))
    norm.weight[:] = lengths * (norm.running_var + norm.eps).sqrt()
    norm.bias[:] = folded.mean((0, 2, 3))
    return plain  # type: ignore[no-any-return]
