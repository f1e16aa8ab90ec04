"""Random views of the training images, made on the training device."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from saliency_ros.training.data import GazeTensors


@dataclass(frozen=True)
class Views:
    """A batch whose first `len(gaze)` images are near enough the original for its gaze to hold.

    Attributes:
        images: float N×3×H×W, BGR from 0 to 255.
        gaze: As in `GazeTensors`, at a quarter of the size asked for.
    """

    images: Tensor
    gaze: Tensor


def sample_views(
    data: GazeTensors, count: int, wild: int, size: tuple[int, int], gaze_size: tuple[int, int]
) -> Views:
    """`count` views, of which the last `wild` are crops and collages for a teacher to label."""
    tame = count - wild
    chosen = torch.randint(len(data.images), (count,), device=data.images.device)
    aspects = data.aspects[chosen] * size[0] / size[1]
    crops = torch.cat(
        [_crops(aspects[:tame], 0.75, 1.0, 0.05), _crops(aspects[tame:], 0.35, 1.3, 0.2)]
    )
    images = _cut(data.images[chosen].float(), crops, size)
    if wild:
        images[tame:] = _collage(images[tame:])
    return Views(_recolour(images), _cut(data.gaze[chosen[:tame]], crops[:tame], gaze_size))


def degrade(images: Tensor) -> Tensor:
    """What a robot's camera does, each to some images: blur, low light and sensor noise."""
    count, _, height, width = images.shape
    offsets = torch.arange(-4.0, 5.0, device=images.device)
    blurred = _chance(images, 0.2).view(-1, 1)
    planes = images.transpose(0, 1).contiguous()
    for shape in ((1, 9), (9, 1)):  # Unequal widths stand for motion blur.
        sigmas = 0.05 + blurred * _uniform(images, 0.2, 1.8).view(-1, 1)
        taps = torch.softmax(-0.5 * (offsets / sigmas) ** 2, dim=1).view(count, 1, *shape)
        padded = F.pad(planes, [shape[1] // 2] * 2 + [shape[0] // 2] * 2, "replicate")
        planes = F.conv2d(padded, taps, groups=count)
    light = 1 - _chance(images, 0.15) * _uniform(images, 0.3, 0.88)
    noise = _chance(images, 0.25) * _uniform(images, 0, 12) * light.sqrt()
    grain = torch.randn((count, 3, height, width), device=images.device)
    return (planes.transpose(0, 1) * light + noise * grain).round().clamp(0, 255)


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand((len(like), 1, 1, 1), device=like.device)


def _chance(like: Tensor, probability: float) -> Tensor:
    return (_uniform(like, 0, 1) < probability).float()


def _crops(aspects: Tensor, least: float, most: float, tilt: float) -> Tensor:
    """N×2×3 maps from a view to its image; `aspects` is the image's shape over the view's."""

    def uniform(low: float, high: float) -> Tensor:
        return _uniform(aspects, low, high).flatten()

    extent = uniform(math.log(least), math.log(most)).exp()
    stretch = aspects ** uniform(0.5, 1.0) * uniform(-0.12, 0.12).exp()
    across, down = extent / stretch.clamp(min=1), extent * stretch.clamp(max=1)
    x, y = ((1 - side).abs() * uniform(-1, 1) for side in (across, down))
    across, angle = across * uniform(-1, 1).sign(), uniform(-tilt, tilt)
    cos, sin = angle.cos(), angle.sin()
    entries = [across * cos, -across * sin * 0.75, x, down * sin / 0.75, down * cos, y]
    return torch.stack(entries, dim=1).view(-1, 2, 3)


def _cut(planes: Tensor, crops: Tensor, size: tuple[int, int]) -> Tensor:
    grid = F.affine_grid(crops, [len(planes), 1, *size], align_corners=False)
    return F.grid_sample(planes, grid, padding_mode="reflection", align_corners=False)


def _collage(images: Tensor) -> Tensor:
    """Fades part of another view into half of them, so that unrelated things compete."""
    y = torch.linspace(0, 1, images.shape[2], device=images.device).view(-1, 1)
    x = torch.linspace(0, 1, images.shape[3], device=images.device)
    beyond_x = (x - _uniform(images, 0, 1)).abs() - _uniform(images, 0.2, 0.5)
    beyond_y = (y - _uniform(images, 0, 1)).abs() - _uniform(images, 0.2, 0.7)
    mask = (-20 * torch.maximum(beyond_x, beyond_y)).clamp(0, 1) * _chance(images, 0.5)
    return torch.lerp(images, images.roll(1, 0), mask)


def _recolour(images: Tensor) -> Tensor:
    grey = images.mean(1, keepdim=True)
    saturation = _uniform(images, 0.7, 1.3) * (1 - _chance(images, 0.06))
    balance = torch.cat([_uniform(images, 0.93, 1.07) for _ in range(3)], dim=1)
    images = (torch.lerp(grey, images, saturation) * balance * _uniform(images, 0.8, 1.15)) / 255
    return 255 * images.clamp(0, 1) ** _uniform(images, -0.25, 0.25).exp()
