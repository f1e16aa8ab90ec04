"""Compiles functions that always run on the host."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """`function` through Numba, cached, and with its type kept for mypy."""
    return cast(_Function, numba.njit(cache=True, error_model="numpy")(function))
