"""A CUDA GPU: CuPy arrays, numba-cuda kernels and PyTorch networks, replayed as CUDA graphs."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import torch  # isort: skip  # Before CuPy, which would otherwise load other CUDA libraries first.
import cupy
import cupyx
import cupyx.scipy.fft
import numpy as np
from cupy.cuda import runtime
from numpy.typing import DTypeLike

from saliency_ros.compute import sampling
from saliency_ros.compute.cuda_compiler import cuda, for_cuda, launch_shape
from saliency_ros.compute.device import Device, Mirror, Network, Shape, Task, Work, gaussian_taps
from saliency_ros.compute.kernel import Array, Kernel
from saliency_ros.compute.torch_network import for_inference

if TYPE_CHECKING:
    from onnx import ModelProto

_OPENED: set[int] = set()


def gpu_count() -> int:
    """How many GPUs there are. With none, CUDA raises an error that says why."""
    return int(runtime.getDeviceCount())


def release_pools() -> None:
    """Frees the unused memory that CuPy and PyTorch hold."""
    for index in _OPENED:
        with cupy.cuda.Device(index):
            cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_pinned_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


@cache
def _compiled(kernel: Kernel, gpu: int) -> Any:
    """Once for each GPU, since Numba compiles for the one that is current at the first call."""
    return cuda.jit(cache=True, fastmath=True)(for_cuda(kernel))


class _PinnedMirror(Mirror):
    def upload(self) -> None:
        self._copy(self.device.data.ptr, self.host.ctypes.data, runtime.memcpyHostToDevice)

    def download(self) -> None:
        self._copy(self.host.ctypes.data, self.device.data.ptr, runtime.memcpyDeviceToHost)

    def _copy(self, to: int, source: int, direction: int) -> None:
        # CuPy's own copies refuse to be recorded, lest the host memory be gone at the replay.
        stream = cupy.cuda.get_current_stream().ptr
        runtime.memcpyAsync(to, source, self.host.nbytes, direction, stream)


class _Graph:
    """Recorded work. A replay costs one launch, however many kernels and streams it spans."""

    def __init__(self, phases: Sequence[Sequence[Work]], plans: object) -> None:
        self._phases, self._plans = phases, plans  # The graph holds bare pointers into both.
        self._streams = [cupy.cuda.Stream(non_blocking=True) for _ in max(phases, key=len)]
        self._torch_stream = torch.cuda.ExternalStream(self._streams[0].ptr)
        # The graph goes on using its temporaries, so nothing else may be given their memory.
        self._temporaries = cupy.cuda.MemoryPool()
        self._graph = torch.cuda.CUDAGraph()
        runtime.deviceSynchronize()
        with cupy.cuda.using_allocator(self._temporaries.malloc):
            self._launch()  # Compiles and plans, which cannot be recorded.
            with torch.cuda.graph(
                self._graph, stream=self._torch_stream, capture_error_mode="relaxed"
            ):
                self._launch()

    def _launch(self) -> None:
        """Forks from the first stream and joins it again, which is what a recording requires."""
        first = self._streams[0]
        for phase in self._phases:
            streams = self._streams[: len(phase)]
            for stream in streams[1:]:
                stream.wait_event(first.record(cupy.cuda.Event(disable_timing=True)))
            for stream, work in zip(streams, phase, strict=True):
                with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                    work()
            for stream in streams[1:]:
                first.wait_event(stream.record(cupy.cuda.Event(disable_timing=True)))

    def start(self) -> None:
        with torch.cuda.stream(self._torch_stream):
            self._graph.replay()

    def wait(self) -> None:
        self._streams[0].synchronize()

    def run(self) -> None:
        self.start()
        self.wait()


class Cuda(Device):
    """One CUDA GPU."""

    xp = cupy
    batch_size = 54

    def __init__(self, index: int) -> None:
        self.name = f"cuda:{index}"
        self._index = index
        _OPENED.add(index)
        self._taps: dict[float, Array] = {}
        # A plan owns scratch memory, so each array that is transformed has its own.
        self._plans: dict[tuple[int, Shape], Any] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        with torch.cuda.device(self._index), cupy.cuda.Device(self._index):
            yield

    def mirror(self, shape: Shape, dtype: DTypeLike = np.float32) -> Mirror:
        return _PinnedMirror(cupyx.zeros_pinned(shape, dtype), self.zeros(shape, dtype))

    def task(self, *phases: Sequence[Work]) -> Task:
        self._plans = {}
        return _Graph(phases, self._plans)

    def run(self, kernel: Kernel, *arguments: Any) -> None:
        grid, block = launch_shape(kernel, arguments[0].shape)
        stream = cuda.external_stream(cupy.cuda.get_current_stream().ptr)
        views = [
            cuda.as_cuda_array(argument, sync=False)
            if isinstance(argument, cupy.ndarray)
            else argument
            for argument in arguments
        ]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # Small grids are intended.
            _compiled(kernel, self._index)[grid, block, stream](*views)

    def resize(self, out: Array, planes: Array, cubic: bool = False) -> None:
        self.run(sampling.resize, out, planes, cubic)

    def blur(self, out: Array, planes: Array, sigma: float) -> None:
        if sigma not in self._taps:
            self._taps[sigma] = self.array(gaussian_taps(sigma))
        self.run(sampling.blur, out, planes, self._taps[sigma])

    def rfft2(self, image: Array) -> Array:
        return cupyx.scipy.fft.rfft2(image, plan=self._plan(image, "R2C"))

    def ifft2(self, spectra: Array) -> Array:
        plan = self._plan(spectra, "C2C")
        return cupyx.scipy.fft.ifft2(spectra, norm="forward", overwrite_x=True, plan=plan)

    def _plan(self, array: Array, kind: str) -> Any:
        key = (array.data.ptr, array.shape)
        if key not in self._plans:
            self._plans[key] = cupyx.scipy.fft.get_fft_plan(array, axes=(-2, -1), value_type=kind)
        return self._plans[key]

    def network(self, model: "ModelProto") -> Network:
        module = for_inference(model, self.name)

        def infer(out: Array, images: Array) -> None:
            with torch.no_grad():
                _as_tensor(out).copy_(module(_as_tensor(images)).reshape(out.shape))

        return infer


def _as_tensor(array: Array) -> torch.Tensor:
    """The same memory, without the stream synchronisation that DLPack would add."""
    return torch.as_tensor(array, device=f"cuda:{array.device.id}")
