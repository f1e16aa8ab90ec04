"""Scenes whose right answer is known."""

import cv2
import numpy as np
from photographs import photograph

from saliency_ros import Config, Pipeline
from saliency_ros.pathways.motion.filters import CELL

FRAME_NS = 33_333_333
EVERY_FRAME = {"rates__static": 0, "rates__dynamic": 0, "rates__face": 0}


def pipeline(**settings):
    """On the CPU unless told otherwise; `a__b` stands for `a.b`."""
    named = {name.replace("__", "."): value for name, value in settings.items()}
    return Pipeline(Config.load(overrides={"device": "cpu"} | named))


def scenery(name="stereo_motorcycle", size=(900, 680)):
    return cv2.resize(photograph(name), size, interpolation=cv2.INTER_CUBIC)


def view(scene, x, y, size=(640, 480), degrees=0.0, zoom=1.0):
    """The window of `scene` whose top left corner is at (x, y), turned about its centre."""
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, zoom)
    matrix[:, 2] += x, y
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(scene, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT)


def with_patch(frame, x, y, side=64):
    """`frame` with a square of gravel centred on (x, y)."""
    frame = frame.copy()
    left, top = round(x) - side // 2, round(y) - side // 2
    frame[top : top + side, left : left + side] = photograph("gravel")[:side, :side]
    return frame


def with_noise(frame, sigma, rng):
    return np.clip(np.rint(frame + rng.normal(0, sigma, frame.shape)), 0, 255).astype(np.uint8)


def portrait():
    """The astronaut at 640×480, and the centre of her face."""
    frame = cv2.copyMakeBorder(photograph("astronaut")[:480], 0, 0, 64, 64, cv2.BORDER_CONSTANT)
    return frame, (289, 120)


def on_the_face(point):
    """Whether a point of `portrait` lies on the face, as the centre of a profile box does."""
    return np.abs(np.subtract(point, portrait()[1])).max() < 32


def last_result(model, frames, interval_ns=FRAME_NS):
    model.reset()
    return [model.process(frame, index * interval_ns) for index, frame in enumerate(frames)][-1]


def peak(saliency):
    y, x = np.unravel_index(saliency.argmax(), saliency.shape)
    return np.array([x, y])


def speed_of(model):
    """The working part of a flat camera's dynamic pathway."""
    return model.schedule.layout.work["dynamic"]


def measured_flow(first, second, **settings):
    """The H×W×2 flow from `first` to `second`, with no camera compensation."""
    size = max(first.shape)
    settings |= {"model": "thesis", "pathways": "dynamic", "motion__fixed_camera": True}
    model = pipeline(working_size=size, **settings)
    last_result(model, [second, first])  # The estimator looks back in time.
    cells = np.moveaxis(speed_of(model).estimator.flow, 0, -1)
    flow = CELL * cv2.resize(cells, None, fx=CELL, fy=CELL)
    return flow[: first.shape[0], : first.shape[1]]
