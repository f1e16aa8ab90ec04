"""SalGAN's generator with random weights, which costs exactly what the published one does."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from saliency_ros.networks.salgan import SHAPES

_PIXEL_SPREAD = 60.0


def write_stand_in(path: Path) -> None:
    """Writes an `.npz` in the authors' layout, scaled so that no layer fades or explodes."""
    rng = np.random.default_rng(0)
    arrays: list[NDArray[np.float32]] = []
    for shape in SHAPES:
        spread = math.sqrt(2 / math.prod(shape[1:])) / (1 if arrays else _PIXEL_SPREAD)
        arrays += [spread * rng.standard_normal(shape, np.float32), np.zeros(shape[0], np.float32)]
    np.savez(path, *arrays)
