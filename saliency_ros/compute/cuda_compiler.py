"""Turns a kernel into a CUDA kernel. Compiling needs numba-cuda but no GPU."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda as _cuda

from saliency_ros.compute import kernel as language
from saliency_ros.compute.device import Shape
from saliency_ros.compute.kernel import Kernel, Scalar, f32

cuda: Any = _cuda

_WARP = 32
_ALL_LANES = 0xFFFFFFFF
_TILE = (32, 4)
_REDUCTION_BLOCK = (512, 1)
_WARPS = _REDUCTION_BLOCK[0] // _WARP
_MAX_GRID_ROWS = 65535

_inline = cuda.jit(device=True, forceinline=True, fastmath=True)


def _rows(count: int) -> range:
    first = cuda.blockIdx.y * cuda.blockDim.y + cuda.threadIdx.y
    return range(first, count, cuda.gridDim.y * cuda.blockDim.y)


def _columns(count: int) -> range:
    first = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    return range(first, count, cuda.gridDim.x * cuda.blockDim.x)


def _across_block(combine: Callable[[Scalar, Scalar], Scalar]) -> Any:
    combine = _inline(combine)

    def reduce(value: Scalar) -> Scalar:
        total = f32(value)
        for distance in (16, 8, 4, 2, 1):
            total = combine(total, cuda.shfl_xor_sync(_ALL_LANES, total, distance))
        of_warp = cuda.shared.array(_WARPS, np.float32)
        cuda.syncthreads()  # An earlier reduction may still be reading it.
        of_warp[cuda.threadIdx.x // _WARP] = total
        cuda.syncthreads()
        total = of_warp[0]
        for warp in range(1, _WARPS):
            total = combine(total, of_warp[warp])
        return total

    return _inline(reduce)


_INTRINSICS: dict[Any, Any] = {
    language.rows: _inline(_rows),
    language.columns: _inline(_columns),
    language.row_sum: _across_block(lambda a, b: a + b),
    language.row_max: _across_block(lambda a, b: max(a, b)),
    language.thread: cuda,
}


def for_cuda(kernel: Kernel) -> Callable[..., None]:
    """The kernel's function, with its loops spread over CUDA threads."""
    return language.retarget(kernel.function, "cuda", _INTRINSICS, _inline)


def launch_shape(kernel: Kernel, out: Shape) -> tuple[Shape, Shape]:
    """The grid and the block for a kernel whose first argument has shape `out`."""
    if kernel.reduces:
        return (1, min(out[0], _MAX_GRID_ROWS)), _REDUCTION_BLOCK
    tiles_down = math.ceil(math.prod(out[:-1]) / _TILE[1])
    return (math.ceil(out[-1] / _TILE[0]), min(tiles_down, _MAX_GRID_ROWS)), _TILE
