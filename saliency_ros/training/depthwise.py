"""Depthwise convolutions for training on a CPU.

PyTorch has no fast gradient there for wide or strided ones, and spends half of a step on them.
"""

from typing import Any

import numba
import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn


def quicken(module: nn.Module) -> None:
    """Gives each such layer of `module` the faster gradient. Its weights keep their names."""
    for layer in module.modules():
        depthwise = type(layer) is nn.Conv2d and layer.groups > 1
        if depthwise and (layer.kernel_size != (3, 3) or layer.stride != (1, 1)):
            layer.__class__ = _Depthwise


class _Depthwise(nn.Conv2d):
    def forward(self, images: Tensor) -> Tensor:
        if not self.training or images.is_cuda or self.bias is not None:
            return super().forward(images)
        return _Convolve.apply(images, self.weight, self.stride[0])  # type: ignore[no-any-return,no-untyped-call]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(images, weight)
        context.stride = stride
        pad = weight.shape[2] // 2
        return F.conv2d(images, weight.to(images.dtype), None, stride, pad, 1, len(weight))

    @staticmethod
    def backward(context: Any, wanted: Tensor) -> tuple[Tensor, Tensor, None]:
        (images, weight), stride = context.saved_tensors, context.stride
        channels, _, size, _ = weight.shape
        exact = wanted.float().contiguous(memory_format=torch.channels_last)
        like = exact if stride > 1 else wanted  # With a stride, bfloat16 is the slower.
        spare = [(side - 1) % stride for side in images.shape[2:]]
        back = F.conv_transpose2d(
            like, weight.to(like.dtype), None, stride, size // 2, spare, channels
        )
        sums = torch.zeros(size, size, channels)
        seen, exact = (x.detach().float().permute(0, 2, 3, 1).contiguous() for x in (images, exact))
        _correlate(sums.numpy(), seen.numpy(), exact.numpy(), stride)
        return back.to(images.dtype), sums.permute(2, 0, 1)[:, None], None


@numba.njit(fastmath=True)
def _correlate(sums: Any, images: Any, wanted: Any, stride: int) -> None:
    """For arrays whose channels come last."""
    size, _, channels = sums.shape
    count, height, width, _ = images.shape
    line = np.empty(width * channels, np.float32)
    for n, i, j in np.ndindex(count, size, size):
        down, right = i - size // 2, j - size // 2
        first = max((stride - 1 - right) // stride, 0)
        stop = min((width - 1 - right) // stride + 1, wanted.shape[2])
        line[:] = 0
        for y in range(wanted.shape[1]):
            if not 0 <= y * stride + down < height:
                continue
            seen, asked = images[n, y * stride + down].ravel(), wanted[n, y].ravel()
            # Without a stride, a whole row is one run of memory.
            runs, run = (1, (stop - first) * channels) if stride == 1 else (stop - first, channels)
            for x in range(first, first + runs):
                a, b = seen[(x * stride + right) * channels :], asked[x * channels :]
                for k in range(run):
                    line[k] += a[k] * b[k]
        for x in range(width if stride == 1 else 1):
            for k in range(channels):
                sums[i, j, k] += line[x * channels + k]
