"""The CPU: Numba, OpenCV and ONNX Runtime, with one thread for each pathway."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import cv2
import numba
import numpy as np
from llvmlite.ir import FunctionType
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from saliency_ros.compute import kernel as language
from saliency_ros.compute.device import Device, Mirror, Network, Shape, Task, Work, gaussian_taps
from saliency_ros.compute.kernel import Array, Kernel
from saliency_ros.compute.kernel_cache import cached

if TYPE_CHECKING:
    from onnx import ModelProto

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}


@intrinsic
def _greater(_: Any, first: Any, second: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        kind = values[0].type
        maximum = builder.module.declare_intrinsic(
            "llvm.maxnum", [kind], FunctionType(kind, [kind] * 2)
        )
        return builder.call(maximum, values, fastmath=("fast",))

    return numba.float32(numba.float32, numba.float32), build


_INTRINSICS: dict[Callable[..., Any], Any] = {
    language.greater: _greater,
    language.rows: range,
    language.columns: range,
    language.row_sum: numba.njit(language.row_sum),
    language.row_max: numba.njit(language.row_max),
}


@cache
def _compiled(kernel: Kernel) -> Callable[..., None]:
    inline = numba.njit(forceinline=True, **_OPTIONS)
    function = language.retarget(kernel.function, "cpu", _INTRINSICS, inline)
    compiled: Callable[..., None] = cached(numba.njit(nogil=True, **_OPTIONS)(function))
    return compiled


def run_on_host(kernel: Kernel, *arguments: Any) -> None:
    """Runs a kernel on NumPy arrays, whichever devices are in use."""
    _compiled(kernel)(*arguments)


class _Job:
    def __init__(self, pool: ThreadPoolExecutor, phases: Sequence[Sequence[Work]]) -> None:
        self._pool, self._phases = pool, phases
        # Not one of the pool's threads, since it waits for them.
        self._foreman = ThreadPoolExecutor(1, thread_name_prefix="saliency")
        self._future: Future[None] | None = None

    def start(self) -> None:
        waits = any(len(phase) > 1 for phase in self._phases)
        self._future = (self._foreman if waits else self._pool).submit(self.run)

    def wait(self) -> None:
        future, self._future = self._future, None
        if future is not None:
            future.result()

    def run(self) -> None:
        for phase in self._phases:
            if len(phase) == 1:
                phase[0]()
                continue
            parts = [self._pool.submit(work) for work in phase]
            wait(parts)  # For all of them, even if one fails: they write to shared buffers.
            for part in parts:
                part.result()


class Cpu(Device):
    """Runs pathways side by side, which at these image sizes beats splitting steps over cores.

    Cores beyond two go to the networks inside the pathways.
    """

    name = "cpu"
    xp = np
    batch_size = 1

    def __init__(self, threads: int = 0) -> None:
        if threads:
            cv2.setNumThreads(threads)
        threads = threads or len(os.sched_getaffinity(0))
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="saliency")
        self._threads_per_task = max(1, threads // 2)

    def active(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def mirror(self, shape: Shape, dtype: DTypeLike = np.float32) -> Mirror:
        array = np.zeros(shape, dtype)
        return Mirror(array, array)

    def task(self, *phases: Sequence[Work]) -> Task:
        return _Job(self._pool, phases)

    def only_if(self, flags: Mirror, index: int, work: Work) -> None:
        if flags.host[index]:
            work()

    def run(self, kernel: Kernel, *arguments: Any) -> None:
        run_on_host(kernel, *arguments)

    def resize(self, out: Array, planes: Array, cubic: bool = False) -> None:
        method = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        for target, plane in zip(out, planes, strict=True):
            cv2.resize(plane, target.shape[::-1], target, interpolation=method)

    def blur(self, out: Array, planes: Array, sigma: float) -> None:
        taps = gaussian_taps(sigma)
        for target, plane in zip(out, planes, strict=True):
            cv2.sepFilter2D(plane, -1, taps, taps, target, borderType=cv2.BORDER_REPLICATE)

    def rfft2(self, image: Array) -> Array:
        whole = cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
        return np.ascontiguousarray(whole[:, : image.shape[1] // 2 + 1])

    def ifft2(self, spectra: Array) -> Array:
        for pairs in spectra.view(np.float32).reshape(*spectra.shape, 2):
            cv2.idft(pairs, pairs)
        return spectra

    def network(self, model: "ModelProto") -> Network:
        # Otherwise it reports to its maker, and complains of a home that is read-only.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads_per_task
        options.log_severity_level = 4  # Failures arrive as exceptions.
        # An idle thread that spins takes the core that another task needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        name = session.get_inputs()[0].name

        def infer(out: Array, images: Array, *others: Array) -> None:
            outputs = session.run(None, {name: images})
            for target, values in zip((out, *others), outputs, strict=False):
                target[...] = values.reshape(target.shape)

        return infer
