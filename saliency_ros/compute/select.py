"""Chooses the devices that the settings ask for."""

import logging
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from saliency_ros import cache_folders
from saliency_ros.compute.cpu import Cpu
from saliency_ros.compute.device import Device
from saliency_ros.config import Config
from saliency_ros.errors import DeviceError, SaliencyError, first_line

if TYPE_CHECKING:
    from onnx import ModelProto

_log = logging.getLogger(__name__)


class Placement(NamedTuple):
    """The device of the fusion, and of each stage that runs in this process."""

    fusion: Device
    stages: Mapping[str, Device]

    @property
    def uses_a_gpu(self) -> bool:
        """For anything."""
        return any(device.name != "cpu" for device in (self.fusion, *self.stages.values()))


class Devices:
    """The device called `name`, shared by each of `stages` that names none.

    `auto` is each GPU in turn, for as long as it works, and then the CPU.

    Attributes:
        cpu: Everything on the CPU.
    """

    def __init__(self, name: str, stages: Mapping[str, str], threads: int) -> None:
        self._name, self._stages, self._said = name, stages, ""
        self._opened: dict[str, Device] = {"cpu": Cpu(threads)}
        self.cpu = Placement(self._opened["cpu"], dict.fromkeys(stages, self._opened["cpu"]))
        self._failures: list[str] = []
        self._absence, self._choices = "", [name]
        if name == "auto":
            try:
                self._choices = [*(f"cuda:{index}" for index in range(gpu_count())), "cpu"]
            except DeviceError as error:
                self._absence, self._choices = str(error), ["cpu"]
        self._named_gpus = sorted({name, *stages.values()} - {"", "auto", "cpu"})
        for each in self._named_gpus:
            _require(each)

    @property
    def placement(self) -> Placement:
        """The present choice."""
        first = self._open(self._choices[0])
        return Placement(
            first, {s: self._open(on) if on else first for s, on in self._stages.items()}
        )

    @property
    def on_trial(self) -> bool:
        """Whether the present choice is a GPU that nobody asked for by name."""
        return len(self._choices) > 1

    def give_up(self, error: Exception) -> None:
        """Goes on to the next choice after `error`, or raises one if there is none."""
        if self.on_trial:
            self._failures.append(f"{self._choices.pop(0)} does not work: {first_line(error)}")
        elif self._named_gpus and not isinstance(error, SaliencyError):
            gpus = " or ".join(self._named_gpus)
            raise DeviceError(f"device {gpus} does not work: {first_line(error)}") from error
        else:
            raise error

    def announce(self) -> None:
        """Says what `auto` has settled on, and why, whenever that changes."""
        choice = self._choices[0]
        if self._name == "auto" and choice != self._said:
            self._said, reasons = choice, [*self._failures, self._absence]
            reasons.append("its maps of a photograph agree with the CPU's" * self.on_trial)
            level = logging.WARNING if self._failures else logging.INFO
            where = choice if self.on_trial else "the CPU"
            _log.log(level, "Running on %s, because %s", where, "; ".join(filter(None, reasons)))

    def describe(self) -> dict[str, Any]:
        """The devices' names, under the names of their settings, and why any was passed over."""
        stages = {stage: on or self._choices[0] for stage, on in self._stages.items()}
        failures = {"device_fallback": "; ".join(self._failures)} if self._failures else {}
        return {"device": self._choices[0], "devices": stages} | failures

    def _open(self, name: str) -> Device:
        if name not in self._opened:
            self._opened[name] = _open_gpu(int(name.removeprefix("cuda:")))
        return self._opened[name]


def gpu_count() -> int:
    """How many GPUs there are. With none, a `DeviceError` says why."""
    for module in ("cupy", "numba_cuda"):
        if find_spec(module) is None:
            raise DeviceError(
                f"no GPU is usable: {module} is not installed (the 'gpu' extra brings it)"
            )
    if folder := cache_folders.writable([cache_folders.user_folder()]):  # The home may not be.
        os.environ.setdefault("CUPY_CACHE_DIR", str(folder / "cupy"))
    else:
        os.environ.setdefault("CUPY_CACHE_IN_MEMORY", "1")
    try:
        from saliency_ros.compute.gpu import cuda

        return cuda.gpu_count()
    except Exception as error:  # The driver and both libraries each raise their own.
        raise DeviceError(f"no GPU is usable: {first_line(error)}") from error


def is_large(model: "ModelProto") -> bool:
    """Whether a GPU runs it in PyTorch. SalGAN has 32 million parameters, and our network 3."""
    return sum(math.prod(tensor.dims) for tensor in model.graph.initializer) > 20_000_000


def prepare_for(model: "ModelProto", config: Config) -> None:
    """Imports PyTorch if it may be needed, before CuPy can load other CUDA libraries than its."""
    if (
        is_large(model)
        and find_spec("cupy")
        and (config.device, config.devices.static) != ("cpu", "")
    ):
        with suppress(ModuleNotFoundError):
            import_module("torch")


def _require(name: str) -> None:
    try:
        count = gpu_count()
    except DeviceError as error:
        raise DeviceError(f"device {name}: {error}") from error
    if int(name.removeprefix("cuda:")) >= count:
        raise DeviceError(f"device {name}: this machine has {count}, numbered from 0")


def _open_gpu(index: int) -> Device:
    from saliency_ros.compute.gpu.cuda import Cuda

    return Cuda(index)
