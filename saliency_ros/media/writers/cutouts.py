"""Cuts things out of the full-size frame."""

import math

import numpy as np

from saliency_ros.cameras.camera import Box, Camera
from saliency_ros.cameras.resize import as_bgr, resized
from saliency_ros.cameras.sphere import facing, sample, view_rays
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.media.writers.overlay import Picture

_OUTLINE = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)])
_LONGEST_VIEW = 512
_WIDEST_ANGLE = math.radians(60)


def cut_out(
    picture: Picture, camera: Camera, box: Box, zoom_out: float = 1.0, least: int = 1
) -> Picture:
    """An upright BGR picture of `zoom_out` times a box, and of at least `least` pixels a side.

    An ordinary camera's keeps the frame's own pixels. A panorama's is an undistorted view.
    """
    if isinstance(camera, SphericalCamera):
        return as_bgr(_view(picture, camera, box, zoom_out, least))
    spans = []
    for start, size, whole in zip(box[:2], box[2:], picture.shape[1::-1], strict=True):
        length = min(max(round(size * zoom_out), least), whole)
        first = min(max(start - (length - size) // 2, 0), whole - length)
        spans.append(slice(first, first + length))
    return as_bgr(camera.stand_up(picture[spans[1], spans[0]]))


def in_a_square(picture: Picture, side: int) -> Picture:
    """Scaled to fit, and centred on black."""
    height, width = (max(round(side * n / max(picture.shape[:2])), 1) for n in picture.shape[:2])
    top, left = (side - height) // 2, (side - width) // 2
    square = np.zeros((side, side, 3), np.uint8)
    square[top : top + height, left : left + width] = resized(picture, (height, width))
    return square


def _view(
    picture: Picture, camera: SphericalCamera, box: Box, zoom_out: float, least: int
) -> Picture:
    level = camera.lens.rays(box[:2] + _OUTLINE * box[2:]) @ camera.mount.T
    axes = facing(level[len(level) // 2])
    local = level @ axes
    angles = np.abs(np.arctan2(local[:, :2], np.abs(local[:, 2:]))).max(axis=0)
    focus = camera.lens.pixels_around / math.tau
    halves = np.maximum(np.tan(np.minimum(zoom_out * angles, _WIDEST_ANGLE)), least / 2 / focus)
    width, height = np.ceil(halves * min(2 * focus, _LONGEST_VIEW / halves.max())).astype(int)
    return sample(picture, camera.pixels(view_rays((height, width), *halves) @ axes.T))
