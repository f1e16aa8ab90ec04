"""Gaze data held as tensors on the training device."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from saliency_ros.errors import InputError
from saliency_ros.evaluation.gaze_data import Stimulus, density, fixation_counts, read_gaze
from saliency_ros.geometry.resize import resized
from saliency_ros.io.image_file import read_image

_CANVAS = (384, 512)
_GAZE_CANVAS = (120, 160)
DENSITY, FIXATIONS, LOG_PRIOR = range(3)


@dataclass(frozen=True)
class GazeTensors:
    """Every image, squashed to one canvas.

    Attributes:
        images: uint8 N×3×H×W, BGR.
        gaze: N×3×h×w: the density and the fixations, each of mean 1, and the logarithm of where
            people look on average in that image's data set.
        aspects: Each image's true width over its height.
    """

    images: Tensor
    gaze: Tensor
    aspects: Tensor


@dataclass(frozen=True)
class Lessons:
    """A teacher's N×1×h×w maps and N×C×h×w features of the images."""

    maps: Tensor
    features: Tensor


def load_gaze(folders: Sequence[Path], sigma: float, device: torch.device) -> GazeTensors:
    """Reads image gaze sets, blurring fixations by `sigma` of each image's long side."""
    sets = [read_gaze(folder) for folder in folders]
    count = sum(map(len, sets))
    data = GazeTensors(
        torch.empty((count, 3, *_CANVAS), dtype=torch.uint8, device=device),
        torch.empty((count, 3, *_GAZE_CANVAS), device=device),
        torch.empty(count, device=device),
    )
    start = 0
    with ThreadPoolExecutor() as pool, tqdm(total=count, desc="reading", disable=None) as bar:
        for stimuli in sets:
            samples = pool.map(partial(_read_sample, sigma=sigma), stimuli)
            for index, (image, gaze, aspect) in enumerate(samples, start):
                data.images[index], data.aspects[index] = image.to(device).permute(2, 0, 1), aspect
                data.gaze[index, :LOG_PRIOR] = gaze
                bar.update()
            of_set = data.gaze[start : start + len(stimuli)]
            of_set[:, LOG_PRIOR] = _log_prior(of_set[:, DENSITY].mean(0))
            start += len(stimuli)
    return data


def _read_sample(stimulus: Stimulus, sigma: float) -> tuple[Tensor, Tensor, float]:
    if stimulus.spans is not None:
        raise InputError(f"training takes gaze on images, and {stimulus.path} is a video")
    image = read_image(stimulus.path)
    height, width = image.shape[:2]
    counts = fixation_counts(stimulus.points, image.shape, _GAZE_CANVAS)
    if not counts.any():
        raise InputError(f"no fixation lies inside {stimulus.path}; x and y are in its pixels")
    counts /= counts.mean()
    pixels = sigma * max(height, width)
    sigma_x, sigma_y = pixels * _GAZE_CANVAS[1] / width, pixels * _GAZE_CANVAS[0] / height
    blurred = cv2.GaussianBlur(counts, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
    gaze = torch.tensor(np.stack([blurred, density(counts, 0.8)]), dtype=torch.float32)
    return torch.tensor(resized(image, _CANVAS)), gaze, width / height


def _log_prior(mean_density: Tensor) -> Tensor:
    """Smoothed and made symmetric, so that even a small set's mean holds no content."""
    smooth = density(mean_density.double().cpu().numpy(), 8.0)
    smooth = smooth + smooth[:, ::-1]
    return torch.tensor(np.log(smooth / smooth.mean() + 0.1))
