"""A frozen vision transformer with a small decoder fitted on gaze.

It sees each training image once, and its maps and features are then cropped along with the image.
That is what makes distillation affordable on a CPU.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn
from tqdm import tqdm

from saliency_ros.training.data import GazeTensors, Lessons
from saliency_ros.training.depthwise import quicken
from saliency_ros.training.layers import (
    head,
    normaliser,
    pointwise,
    precision,
    pretrained,
    separable,
)
from saliency_ros.training.loop import Run
from saliency_ros.training.losses import as_maps, gaze_loss
from saliency_ros.training.optimiser import Optimiser
from saliency_ros.training.recipe import TeacherSettings

FEATURES = 96
"""Principal components of the last layer's tokens that the student learns to give."""

_CHUNK, _PATCH = 4, 14


class Teacher(nn.Module):
    """`tokens` takes BGR from 0 to 255, and `decoder` turns them into logits."""

    def __init__(self, settings: TeacherSettings, *, bfloat16: bool) -> None:
        super().__init__()
        self.halved = bfloat16
        self.size = (settings.width * 3 // 4, settings.width)
        self.backbone: Any = pretrained(
            settings.backbone, img_size=self.size, dynamic_img_size=True
        )
        depth = len(self.backbone.blocks)
        self._layers = [depth * quarter // 4 - 1 for quarter in range(5 - settings.layers, 5)]
        self.normalise = normaliser(self.backbone)
        self.decoder = nn.Sequential(
            nn.Dropout2d(0.15),
            pointwise(settings.layers * self.backbone.embed_dim, 96),
            separable(96, 48, 5),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            separable(48, 16, 5),
            head(16),
        )

    @torch.no_grad()
    def tokens(self, images: Tensor) -> Tensor:
        """Layers a quarter of the depth apart, up to the last, as images."""
        scale = math.sqrt(math.prod(self.size) / math.prod(images.shape[2:]))
        size = [_PATCH * round(side * scale / _PATCH) for side in images.shape[2:]]
        seen = self.normalise(F.interpolate(images.float(), size, mode="bilinear"))
        with precision(images, self.halved):
            layers = self.backbone.forward_intermediates(
                seen, indices=self._layers, norm=True, intermediates_only=True
            )
        return torch.cat(layers, dim=1)


def teach(
    teacher: Teacher,
    settings: TeacherSettings,
    data: GazeTensors,
    run: Run,
    photographs: Tensor | None = None,
) -> Lessons:
    """Fits the teacher's decoder, and returns its lessons on `data`, then on `photographs`."""
    teacher.to(data.images.device).eval()

    def look(images: Tensor) -> Iterator[Tensor]:
        for chunk in tqdm(images.split(_CHUNK), desc="teacher's features", mininterval=1):
            yield teacher.tokens(chunk).half()

    tokens = run.remember("tokens", lambda: torch.cat([*look(data.images)])).to(data.images.device)
    tokens = tokens.contiguous(memory_format=torch.channels_last)
    decoder = teacher.decoder.train()
    quicken(decoder)
    optimiser = Optimiser(decoder, settings.learning_rate, 0, settings.steps)
    size = (2 * tokens.shape[2], 2 * tokens.shape[3])

    def step(index: int) -> Tensor:
        chosen = torch.randint(len(tokens), (settings.batch,), device=tokens.device)
        seen, gaze = (
            tokens.permute(0, 2, 3, 1)[chosen].permute(0, 3, 1, 2),
            F.interpolate(data.gaze[chosen], size, mode="area"),
        )
        if index % 2:
            seen, gaze = seen.flip(3), gaze.flip(3)
        with precision(seen, teacher.halved):
            logits = decoder(seen.bfloat16() if teacher.halved else seen.float())
        return optimiser.descend(gaze_loss(as_maps(logits, size), gaze), index)

    run.fit("teacher", settings.steps, {"decoder": decoder, "optimiser": optimiser.adam}, step)
    decoder.eval()
    last_layer = slice(-teacher.backbone.embed_dim, None)
    components = _principal_components(tokens[:, last_layer])

    @torch.no_grad()
    def digest() -> Tensor:
        chunks = chain(tokens.split(_CHUNK), () if photographs is None else look(photographs))
        lessons = [
            (F.pixel_unshuffle(decoder(chunk).sigmoid(), 2), components(chunk[:, last_layer]))
            for chunk in map(Tensor.float, chunks)
        ]
        return torch.cat([torch.cat(both, 1).half() for both in lessons])

    # A map has four pixels to a token, so one tensor holds both.
    maps, features = run.remember("lessons", digest).to(tokens.device).split([4, FEATURES], 1)
    return Lessons(F.pixel_shuffle(maps, 2), features)


def _principal_components(tokens: Tensor) -> Callable[[Tensor], Tensor]:
    samples = tokens[:, :, ::3, ::3].movedim(1, -1).flatten(0, 2).float()
    axes = torch.linalg.eigh(samples.T.cov()).eigenvectors[:, -FEATURES:].T
    return partial(F.conv2d, weight=axes[..., None, None], bias=-axes @ samples.mean(0))
