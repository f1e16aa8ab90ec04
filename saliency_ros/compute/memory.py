"""Hands freed memory back to the system, and spares the collector needless work."""

import ctypes
import gc
import sys
from importlib import import_module
from types import ModuleType

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_REUSED = 32 << 20
"""glibc's limit, which holds a 3840×2160 picture."""


def release_memory() -> None:
    """Call it after dropping a pipeline or its buffers.

    Buffers and tasks refer to each other, and glibc, CuPy and PyTorch each keep what is freed.
    """
    gc.collect()
    if cuda := sys.modules.get("saliency_ros.compute.gpu.cuda"):
        cuda.release_pools()
    ctypes.CDLL(None).malloc_trim(0)


def import_for_good(name: str) -> ModuleType:
    """Imports a module, and hides all that exists by then from the collector.

    Searching the libraries' objects again and again takes a fifth of their import, and pauses
    frames later. Call it before any pipeline is made, since that could then never be freed.
    """
    if name in sys.modules:
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def reuse_freed_memory() -> None:
    """Has each frame's pictures take the memory of the last one's, until `release_memory`.

    glibc otherwise hands it back in between, and fresh pages cost more than decoding a JPEG.
    """
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)


def use_one_heap() -> None:
    """Call it before a long-lived process starts its threads.

    glibc otherwise gives each new thread a heap of its own, whose end it never hands back.
    """
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
