"""Keeps compiled functions on disk, in place of Numba's `cache=True`.

Numba's own cache needs a writable folder even to read, fails on a torn file, and misses a change
to a function or a constant in another file.
"""

import hashlib
import io
import pickle
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba
import numba.cpython.hashing  # It defines symbols that compiled code may name.
import numpy as np
from numba.core import caching, event, serialize
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext
from numba.core.runtime import rtsys

from saliency_ros import cache_folders
from saliency_ros.interrupts import exit_if_interrupted


def cached(dispatcher: Any, compiler_version: str = "") -> Any:
    """Gives the cache to what `numba.njit` or `numba.cuda.jit` returned, and returns that."""
    dispatcher._cache = _Cache(dispatcher, compiler_version)
    return dispatcher


def kernel_folders() -> list[Path]:
    """Where kernels are looked for. They are written to the first that allows it."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR)]
    return [Path(__file__).parents[1] / "__pycache__", cache_folders.user_folder()]


class _Cache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature and processor, which zlib's checksum shows to be whole."""

    def __init__(self, dispatcher: Any, compiler_version: str) -> None:
        self._dispatcher = dispatcher
        self._versions = compiler_version, numba.__version__, np.__version__

    def load_overload(self, signature: Any, context: Any) -> Any:
        exit_if_interrupted()
        if isinstance(context, CPUContext):
            rtsys.initialize(context)  # `refresh` would load the whole compiler, and SciPy.
        else:
            context.refresh()
        name, stamp = self._identify(signature)
        for _, content in cache_folders.copies(name, kernel_folders()):
            if content.startswith(stamp):
                with suppress(zlib.error, ImportError):  # Torn, or of a module that has moved.
                    kept = _Unpickler(io.BytesIO(zlib.decompress(content[len(stamp) :]))).load()
                    return _rebuild(context, *kept) if isinstance(kept, tuple) else kept
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        on_cpu = isinstance(compiled, CompileResult)
        if on_cpu and compiled.library.has_dynamic_globals:
            return  # It holds addresses of this process.
        if folder := cache_folders.writable(kernel_folders()):
            name, stamp = self._identify(signature)
            content = zlib.compress(serialize.dumps(compiled._reduce() if on_cpu else compiled), 1)
            with suppress(OSError):  # A full disk costs only the next start's time.
                cache_folders.store(folder / name, stamp + content)

    def _identify(self, signature: Any) -> tuple[str, bytes]:
        """The file's name, and a digest of all that the compiler reads."""
        function = self._dispatcher.py_func
        processor = self._dispatcher.targetctx.codegen().magic_tuple()
        variant = _digest(signature, processor, sys.implementation.cache_tag).hex()[:16]
        fields = [getattr(argument, "fields", None) for argument in signature]
        sources = _ingredients(self._dispatcher, (), set())
        stamp = _digest(self._versions, fields, *sources)
        return f"{function.__module__}.{function.__qualname__}.{variant}.nbc", stamp


def _rebuild(context: CPUContext, library: Any, function: Any, *rest: Any) -> Any:
    """Leaves the bitcode unread until another function is compiled against it.

    Numba would parse it to list its symbols, which takes most of the load. Only those that are
    called from outside need listing, so it is given empty functions of their names.
    """
    name, kind, (machine_code, bitcode) = library
    entries = (
        function.llvm_func_name,
        function.llvm_cpython_wrapper_name,
        function.llvm_cfunc_wrapper_name,
    )
    names = llvm.parse_assembly("".join(f'define void @"{e}"() {{ret void}}' for e in entries))
    library = name, kind, (machine_code, names.as_bitcode())
    result = CompileResult._rebuild(context, library, function, *rest)
    result.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
    return result


class _Unpickler(pickle.Unpickler):
    """Does not import the parts of Numba that were compiled in, one of which imports SciPy.

    Each function's environment names a module for its globals, which only object mode reads.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_rebuild_env":
            return found
        return lambda home, *rest: found("numba" if home.startswith("numba.") else home, *rest)


def _digest(*things: object) -> bytes:
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return hashlib.sha256(repr(things).encode()).digest()


def _ingredients(thing: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """A function's code and options, and those of all that it names, wherever that is defined."""
    function = thing if isinstance(thing, ModuleType) else getattr(thing, "py_func", thing)
    parts: list[object] = []
    if isinstance(function, FunctionType):
        if function not in seen:
            seen.add(function)
            yield sorted(getattr(thing, "targetoptions", {}).items())
            codes = _codes(function.__code__)
            for code in codes:
                constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
                yield code.co_code, code.co_names, code.co_varnames, constants
            names = tuple(name for code in codes for name in code.co_names)
            parts += [*map(function.__globals__.get, names), function.__defaults__]
            parts += [cell.cell_contents for cell in function.__closure__ or ()]
    elif isinstance(thing, ModuleType):
        yield thing.__name__
        is_library = thing.__name__.partition(".")[0] in ("numba", "numpy", "math")
        if not is_library and (thing, names) not in seen:
            seen.add((thing, names))
            parts += map(vars(thing).get, names)
    else:
        yield thing, getattr(thing, "_fields", None)
    for part in parts:
        yield from _ingredients(part, names, seen)


def _codes(code: CodeType) -> list[CodeType]:
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *(inner for each in nested for inner in _codes(each))]


class _Interruptible(event.Listener):  # type: ignore[misc]
    """Ends a compilation between two of its passes. Python's signals reach one thread only."""

    def on_start(self, _: Any) -> None:
        exit_if_interrupted()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:run_pass", _Interruptible())
