"""Chooses the device that the `device` setting asks for."""

import logging
from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar

from saliency_ros.compute.cpu import Cpu
from saliency_ros.compute.device import Device
from saliency_ros.errors import DeviceError

_log = logging.getLogger(__name__)
_Built = TypeVar("_Built")


def on_device(name: str, threads: int, warm_up: Callable[[Device], _Built]) -> _Built:
    """Returns `warm_up(device)` for the device named; `auto` is a GPU on which that succeeds."""
    if name == "cpu":
        return warm_up(Cpu(threads))
    reasons = []
    try:
        for index in _gpu_indices(name):
            try:
                return warm_up(_open_gpu(index))
            except Exception as error:  # The driver and three libraries each raise their own.
                reasons.append(f"cuda:{index} does not work: {_first_line(error)}")
    except Exception as error:
        reasons.append(f"no GPU is usable: {_first_line(error)}")
    if name != "auto":
        raise DeviceError(f"device {name}: {reasons[0]}")
    built = warm_up(Cpu(threads))
    _log.info("Running on the CPU, because %s", "; ".join(reasons))
    return built


def _gpu_indices(name: str) -> range:
    for module in ("cupy", "numba_cuda", "torch"):
        if find_spec(module) is None:
            raise DeviceError(f"{module} is not installed (the 'gpu' extra brings it)")
    from saliency_ros.compute.cuda import gpu_count

    if name == "auto":
        return range(gpu_count())
    index = int(name.removeprefix("cuda:"))
    if index >= gpu_count():
        raise DeviceError(f"this machine has {gpu_count()}, numbered from 0")
    return range(index, index + 1)


def _open_gpu(index: int) -> Device:
    from saliency_ros.compute.cuda import Cuda

    return Cuda(index)


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
