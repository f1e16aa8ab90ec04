"""Where people look, whatever is there."""

import numpy as np
from numpy.typing import NDArray


def centre_prior(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The thesis' Mᶜ: a centred Gaussian whose sigma is a quarter of the width."""
    height, width = shape
    y, x = np.ogrid[:height, :width]
    squared = (x - (width - 1) / 2) ** 2 + (y - (height - 1) / 2) ** 2
    return np.asarray(np.exp(-squared / (2 * (width / 4) ** 2)))
