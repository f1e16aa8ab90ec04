"""Kernels: plain Python loops that compile for a CPU and for a GPU.

A kernel writes to its first argument, and loops over `rows(n)` and, inside that, `columns(m)`.
On a CPU both are `range`. On a GPU each thread takes its own share of both, so iterations must not
depend on each other. In a `reduction` the threads of one block share a row: each folds its own
columns, then `row_sum` or `row_max` gives all of them the row's total.

The first argument's shape sets the GPU's threads. A kernel in which one thread fills several planes
takes one of them first, as `plane`, for its shape alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

Array = Any
"""A NumPy array on a CPU, a CuPy array on a GPU."""

Scalar = Any
"""A number inside a kernel."""

f32: Callable[[Any], Scalar] = np.float32
"""Wraps each constant in a kernel, because a bare one turns the arithmetic into float64."""

u32: Callable[[Any], Scalar] = np.uint32
"""Likewise for whole numbers. An unsigned index also skips the test for a negative one."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def rows(count: int) -> range:
    """The outer indices that this thread works on."""
    return range(count)


def columns(count: int) -> range:
    """The inner indices that this thread works on."""
    return range(count)


def row_sum(value: Scalar) -> Scalar:
    """The sum of `value` over the threads that share a row."""
    return value


def row_max(value: Scalar) -> Scalar:
    """The maximum of `value` over the threads that share a row."""
    return value


thread: Any = ModuleType("thread")
"""`thread.local.array(shape, dtype)` is private scratch space of constant size."""
thread.local = ModuleType("local")
thread.local.array = np.empty


@dataclass(frozen=True, eq=False)
class Kernel:
    """A function that `Device.run` compiles and runs."""

    function: Callable[..., None]
    reduces: bool


def kernel(function: Callable[..., None]) -> Kernel:
    """Marks a loop with one GPU thread for each element of its first argument."""
    return Kernel(function, reduces=False)


def reduction(function: Callable[..., None]) -> Kernel:
    """Marks a loop with one GPU block for each row of its first argument."""
    return Kernel(function, reduces=True)


def inline(function: _Function) -> _Function:
    """Marks a function that kernels may call."""
    function.__dict__["inline"] = True
    return function


@inline
def greater(first: Scalar, second: Scalar) -> Scalar:
    """`max` of two float32s, in the form in which a CPU takes a whole loop's many at a time."""
    return max(first, second)


def retarget(
    function: Any,
    target: str,
    intrinsics: Mapping[Any, Any],
    compile_inline: Callable[[Any], Any],
) -> FunctionType:
    """Copies `function` so that the intrinsics and inline functions it names are the target's."""
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        called = scope.get(name)
        if not isinstance(called, FunctionType | ModuleType):
            continue
        if called in intrinsics:
            scope[name] = intrinsics[called]
        elif "inline" in vars(called):
            scope[name] = compile_inline(retarget(called, target, intrinsics, compile_inline))
    copy = FunctionType(function.__code__, scope)
    # Numba names its cache file after this, and the targets must not share one.
    copy.__qualname__ = f"{function.__qualname__}_{target}"
    return copy
