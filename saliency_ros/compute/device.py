"""What the model may ask of a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from saliency_ros.compute.kernel import Array, Kernel

if TYPE_CHECKING:
    from onnx import ModelProto

Shape = tuple[int, ...]


class Network(Protocol):
    """An ONNX model on a device."""

    def __call__(self, out: Array, images: Array, /, *others: Array) -> None:
        """Writes its first output for N×C×H×W `images`, and any `others`. All are float32."""


Work = Callable[[], None]
"""Launches kernels, transforms and networks on one device."""


class Task(Protocol):
    """Device work that runs beside the caller: on CPU threads, or as one CUDA graph."""

    def start(self) -> None:
        """Starts the work and returns at once."""

    def wait(self) -> None:
        """Returns when the work has finished."""

    def run(self) -> None:
        """Does the work, and returns when it has finished."""


class Mirror:
    """An array that both the host and the device use. On a CPU the two are the same memory."""

    def __init__(self, host: NDArray[Any], device: Array) -> None:
        self.host = host
        self.device = device

    def __getitem__(self, index: int) -> "Mirror":
        return type(self)(self.host[index], self.device[index])

    def upload(self) -> None:
        """Inside a task, copies the host's side to the device."""

    def download(self) -> None:
        """Inside a task, copies the device's side to the host."""


class Device(ABC):
    """A CPU or a GPU. Arrays are C-contiguous, and outputs come first."""

    name: str
    xp: Any
    """NumPy or CuPy."""
    batch_size: int
    """How many images a network should be given at once."""

    def zeros(self, shape: Shape, dtype: DTypeLike = np.float32) -> Array:
        """A new array on this device."""
        return self.xp.zeros(shape, dtype)

    def array(self, values: Any, dtype: DTypeLike = np.float32) -> Array:
        """Host values on this device."""
        return self.xp.asarray(np.ascontiguousarray(values, dtype))

    @abstractmethod
    def active(self) -> AbstractContextManager[Any]:
        """The scope in which to allocate arrays and make tasks."""

    @abstractmethod
    def mirror(self, shape: Shape, dtype: DTypeLike = np.float32) -> Mirror:
        """A zeroed array for passing values between the host and a task."""

    @abstractmethod
    def task(self, *phases: Sequence[Work]) -> Task:
        """Prepares work to be run many times: phases in turn, and the parts of each side by side.

        A GPU runs it now and records what it launches, so each part must do the same thing on every
        call: whatever changes between frames reaches it through a `Mirror`.
        """

    def only_if(self, flags: Mirror, index: int, work: Work) -> None:
        """Inside a task, does work that is harmless but needless while a flag is 0.

        The host or an earlier kernel may set it. A GPU does the work regardless, since it
        replays what it recorded.
        """
        work()

    @abstractmethod
    def run(self, kernel: Kernel, *arguments: Any) -> None:
        """Runs a kernel, compiling it on first use."""

    @abstractmethod
    def resize(self, out: Array, planes: Array, cubic: bool = False) -> None:
        """Resamples N×H×W planes as OpenCV does, bilinearly or bicubically."""

    @abstractmethod
    def blur(self, out: Array, planes: Array, sigma: float) -> None:
        """Convolves N×H×W planes with `gaussian_taps(sigma)`, repeating the border pixel."""

    @abstractmethod
    def rfft2(self, image: Array) -> Array:
        """The half spectrum of a real image."""

    @abstractmethod
    def ifft2(self, spectra: Array) -> Array:
        """The unscaled inverse transforms of N×H×W spectra, which it may overwrite."""

    @abstractmethod
    def network(self, model: "ModelProto") -> Network:
        """Loads an ONNX model with one input."""


@lru_cache(maxsize=64)
def gaussian_taps(sigma: float) -> NDArray[np.float32]:
    """A sampled Gaussian out to three sigmas, summing to 1."""
    radius = int(np.ceil(3 * sigma))
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)
