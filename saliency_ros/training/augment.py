"""Random views of the training images, made on the training device."""

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from saliency_ros.training.data import GazeTensors, Pictures

_EXTENTS = (0.62, 1.08)
"""The least and the most of an image's side that a view shows."""

_TILT = 0.1
"""Radians."""


class Views:
    """Random crops, scaled, tilted, mirrored and recoloured.

    Attributes:
        images: float N×3×H×W, BGR from 0 to 255.
    """

    def __init__(self, data: GazeTensors | Pictures, count: int, size: tuple[int, int]) -> None:
        self._chosen = torch.randint(len(data.images), (count,), device=data.images.device)
        self._crops = _crops(data.aspects[self._chosen] * size[0] / size[1])
        self.images = recolour(self.of(data.images, size))

    def of(self, planes: Tensor, size: tuple[int, int]) -> Tensor:
        """The same crops of anything else that is known for each image."""
        grid = F.affine_grid(self._crops, [len(self._crops), 1, *size], align_corners=False)
        chosen = planes[self._chosen].float()
        return F.grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)


def degrade(images: Tensor) -> Tensor:
    """What a robot's camera does, each to some of the images: blur, low light and sensor noise."""
    offsets, blurred = torch.arange(-4.0, 5.0, device=images.device), _some(images, 0.2).flatten()
    images, some = images.clone(), images[blurred]
    for shape in ((1, 9), (9, 1)) if len(some) else ():  # Unequal widths stand for motion blur.
        sigmas = _uniform(some, 0.25, 1.85)
        taps = torch.softmax(-0.5 * (offsets / sigmas) ** 2, dim=3).view(len(some), 1, *shape)
        padded = F.pad(some, [shape[1] // 2] * 2 + [shape[0] // 2] * 2, "replicate")
        some = F.conv2d(padded.transpose(0, 1), taps, groups=len(some)).transpose(0, 1)
    images[blurred] = some
    light = 1 - _some(images, 0.15) * _uniform(images, 0.28, 0.88)
    noise = _some(images, 0.25) * _uniform(images, 0, 12) * light.sqrt()
    return (images * light + noise * torch.randn_like(images[:1])).round_().clamp_(0, 255)


def infrared(images: Tensor) -> Tensor:
    """Makes a few images grey, as a camera with its own lamp sees: dyes fade, corners are dark."""
    mix = torch.cat([_uniform(images, 0, high) for high in (0.3, 0.5, 1.0)], dim=1) + 0.05
    grey = (images * mix).sum(1, keepdim=True) / (255 * mix.sum(1, keepdim=True))
    y, x = (torch.linspace(-1, 1, side, device=images.device) for side in images.shape[2:])
    lamp = 1 / (1 + _uniform(images, 0, 1) * (x * x + y[:, None] ** 2))
    return torch.where(_some(images, 0.06), 255 * grey ** _uniform(images, 0.5, 1.2) * lamp, images)


def _some(like: Tensor, share: float) -> Tensor:
    return _uniform(like, 0, 1) < share


def _uniform(like: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand((len(like), 1, 1, 1), device=like.device)


def _crops(aspects: Tensor) -> Tensor:
    """N×2×3 maps from a view to its image; `aspects` is the image's shape over the view's."""

    def uniform(low: float, high: float) -> Tensor:
        return _uniform(aspects, low, high).flatten()

    extent = uniform(*_EXTENTS)
    stretch = aspects ** uniform(0.5, 1.0) * uniform(-0.12, 0.12).exp()
    across, down = extent / stretch.clamp(min=1), extent * stretch.clamp(max=1)
    x, y = ((1 - side).abs() * uniform(-1, 1) for side in (across, down))
    across, angle = across * uniform(-1, 1).sign(), uniform(-_TILT, _TILT)
    cos, sin = angle.cos(), angle.sin()
    entries = [across * cos, -across * sin * 0.75, x, down * sin / 0.75, down * cos, y]
    return torch.stack(entries, dim=1).view(-1, 2, 3)


def recolour(images: Tensor) -> Tensor:
    """Changes each image's saturation, balance, gain and black level."""
    saturation = _uniform(images, 0.7, 1.3) * (_uniform(images, 0, 1) > 0.06)
    balance = torch.cat([_uniform(images, 0.93, 1.07) for _ in range(3)], dim=1)
    images = torch.lerp(images.mean(1, keepdim=True), images, saturation)
    gain, offset = _uniform(images, 0.75, 1.2), _uniform(images, -15, 20)
    return images.mul_(balance * gain).add_(offset).clamp_(0, 255)
