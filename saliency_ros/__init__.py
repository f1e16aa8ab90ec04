"""Visual attention for robots: frames in; saliency, people, regions and a gaze target out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from saliency_ros.attention.detections import Detection
    from saliency_ros.cameras.pinhole import Calibration
    from saliency_ros.config import Config
    from saliency_ros.errors import SaliencyError
    from saliency_ros.pathways.pathway import Pathway
    from saliency_ros.pipeline import Pipeline
    from saliency_ros.result import Event, Face, Person, Region, Result

__version__ = "0.3.0"
__all__ = [
    "Calibration",
    "Config",
    "Detection",
    "Event",
    "Face",
    "Pathway",
    "Person",
    "Pipeline",
    "Region",
    "Result",
    "SaliencyError",
]

# These libraries' idle threads would spin, for a millisecond a frame. They read this as they load.
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

_HOMES = {
    "Calibration": "cameras.pinhole",
    "Config": "config",
    "Detection": "attention.detections",
    "Event": "result",
    "Face": "result",
    "Pathway": "pathways.pathway",
    "Person": "result",
    "Pipeline": "pipeline",
    "Region": "result",
    "Result": "result",
    "SaliencyError": "errors",
}


def __getattr__(name: str) -> Any:
    # The Python under `ros2 launch` has neither Numba nor OpenCV.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
