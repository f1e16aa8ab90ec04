"""Compiles functions that always run on the host."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from saliency_ros.compute.kernel_cache import cached

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """`function` through Numba, cached, and with its type kept for mypy."""
    return cast(_Function, cached(numba.njit(error_model="numpy")(function)))


def inlined(function: _Function) -> _Function:
    """`compiled` for inner loops: copied into its callers, with sums taken in any order."""
    options: dict[str, Any] = {"fastmath": True, "forceinline": True, "error_model": "numpy"}
    return cast(_Function, cached(numba.njit(**options)(function)))
