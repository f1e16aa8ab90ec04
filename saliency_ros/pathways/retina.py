"""The retina: luminance, optional photoreceptor compression, and the linear filters after it."""

import math

import numpy as np
from numpy.typing import NDArray

from saliency_ros.compute.device import Device, gaussian_taps
from saliency_ros.compute.kernel import Array, columns, f32, kernel, rows

PHOTORECEPTOR_SIGMA = 0.318
HORIZONTAL_SIGMA = 0.96
MAGNOCELLULAR_SIGMA = 0.62

Frequencies = NDArray[np.float64]
"""In cycles per pixel."""


def gaussian_gain(sigma: float, fx: Frequencies, fy: Frequencies) -> NDArray[np.float64]:
    """The frequency response of a sampled Gaussian blur."""
    taps = gaussian_taps(sigma)
    offsets = np.arange(len(taps)) - len(taps) // 2
    along_x, along_y = (np.cos(2 * np.pi * f[..., None] * offsets) @ taps for f in (fx, fy))
    return np.asarray(along_x * along_y)


def parvocellular_gain(fx: Frequencies, fy: Frequencies) -> NDArray[np.float64]:
    """The frequency response of P − H. Being linear, it is folded into the Gabor filters."""
    photoreceptors = gaussian_gain(PHOTORECEPTOR_SIGMA, fx, fy)
    return photoreceptors * (1 - gaussian_gain(HORIZONTAL_SIGMA, fx, fy))


class Photoreceptors:
    """Turns a BGR frame into luminance from 0 to 255, as one 1×H×W plane."""

    def __init__(self, device: Device, shape: tuple[int, int], compression: bool) -> None:
        self._device = device
        self._luminance = device.zeros((1, *shape))
        self._local_mean = device.zeros((1, *shape)) if compression else None

    def __call__(self, frame: Array) -> Array:
        """The luminance of a uint8 H×W×3 frame."""
        self._device.run(_luminance, self._luminance[0], frame.reshape(len(frame), -1))
        if self._local_mean is not None:
            sigma = math.hypot(PHOTORECEPTOR_SIGMA, HORIZONTAL_SIGMA)
            self._device.blur(self._local_mean, self._luminance, sigma)
            self._device.run(_compress, self._luminance[0], self._local_mean[0])
        return self._luminance


@kernel
def _luminance(out: Array, bgr: Array) -> None:
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            out[y, x] = (
                f32(0.114) * f32(bgr[y, 3 * x])
                + f32(0.587) * f32(bgr[y, 3 * x + 1])
                + f32(0.299) * f32(bgr[y, 3 * x + 2])
            )


@kernel
def _compress(luminance: Array, local_mean: Array) -> None:
    for y in rows(luminance.shape[0]):
        for x in columns(luminance.shape[1]):
            value, mean = luminance[y, x], local_mean[y, x]
            knee = f32(0.1) + f32(410) * mean / (mean + f32(105))
            luminance[y, x] = (f32(255) + knee) * value / (value + knee)
