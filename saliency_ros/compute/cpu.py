"""The CPU: Numba, OpenCV, SciPy's FFT and ONNX Runtime, with one thread for each task."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import cv2
import numba
import numpy as np
import scipy.fft
from numpy.typing import DTypeLike

from saliency_ros.compute import kernel as language
from saliency_ros.compute.device import Device, Mirror, Network, Shape, Task, gaussian_taps
from saliency_ros.compute.kernel import Array, Kernel

if TYPE_CHECKING:
    from onnx import ModelProto

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}
_INTRINSICS: dict[Callable[..., Any], Any] = {
    language.rows: range,
    language.columns: range,
    language.row_sum: numba.njit(language.row_sum),
    language.row_max: numba.njit(language.row_max),
}


@cache
def _compiled(kernel: Kernel) -> Callable[..., None]:
    inline = numba.njit(forceinline=True, **_OPTIONS)
    function = language.retarget(kernel.function, "cpu", _INTRINSICS, inline)
    compiled: Callable[..., None] = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    return compiled


class _Job:
    def __init__(self, pool: ThreadPoolExecutor, work: Callable[[], None]) -> None:
        self._pool = pool
        self._work = work
        self._future: Future[None] | None = None

    def start(self) -> None:
        self._future = self._pool.submit(self._work)

    def wait(self) -> None:
        future, self._future = self._future, None
        if future is not None:
            future.result()

    def run(self) -> None:
        self._work()


class Cpu(Device):
    """Runs tasks side by side, which at these image sizes beats splitting each step over cores.

    Cores beyond two go to the transforms and networks inside the tasks.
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

    def task(self, work: Callable[[], None]) -> Task:
        return _Job(self._pool, work)

    def run(self, kernel: Kernel, *arguments: Any) -> None:
        _compiled(kernel)(*arguments)

    def resize(self, out: Array, planes: Array, cubic: bool = False) -> None:
        method = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        for target, plane in zip(out, planes, strict=True):
            cv2.resize(plane, target.shape[::-1], target, interpolation=method)

    def blur(self, out: Array, planes: Array, sigma: float) -> None:
        taps = gaussian_taps(sigma)
        for target, plane in zip(out, planes, strict=True):
            cv2.sepFilter2D(plane, -1, taps, taps, target, borderType=cv2.BORDER_REPLICATE)

    def rfft2(self, image: Array) -> Array:
        return scipy.fft.rfft2(image, workers=self._threads_per_task)

    def ifft2(self, spectra: Array) -> Array:
        return scipy.fft.ifft2(
            spectra, norm="forward", overwrite_x=True, workers=self._threads_per_task
        )

    def network(self, model: "ModelProto") -> Network:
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

        def infer(out: Array, images: Array) -> None:
            out[...] = session.run(None, {name: images})[0].reshape(out.shape)

        return infer
