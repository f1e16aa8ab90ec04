"""The face pathway's map: one Gaussian for each face."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, inline, kernel, rows
from saliency_ros.config import Config
from saliency_ros.fusion.modulation import centre, modulate
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    HEIGHT,
    MARKS,
    MAX_FACES,
    WIDTH,
    Detections,
)

SOFT_SHARE, SOFT_MARGINS = 0.3, 80
"""A soft sigma is this share of the face's width, plus the frame's long side over so many."""


class FaceMap:
    """Writes Mᶠ to `out` for faces found in a frame of `shape`, at half its resolution.

    The thesis' Gaussians are wide, modulated, and cut at the face's ellipse. The others are soft:
    narrow, whole and unmodulated, since the network ranks the faces, and a sphere has no centre.
    """

    def __init__(self, device: Device, config: Config, out: Array, shape: tuple[int, int]) -> None:
        self._device, self._out, self._shape = device, out, shape
        self._sphere = config.projection != "pinhole"
        self._soft = config.model == "learned" or self._sphere
        self._staged = device.mirror((MAX_FACES, MARKS))
        self._gaussians = device.zeros((1 + MAX_FACES, 5))
        self.weights = device.zeros((MAX_FACES,))
        """Each face's modulation."""
        self.mean_confidence = self._gaussians[0, 1:2]
        """γ, as an array of one element on the device."""

    def set_faces(self, faces: Detections) -> None:
        """Stages faces that are on the host."""
        self._staged.host[: len(faces)] = faces[:, :MARKS]
        self._staged.host[len(faces) :, CONFIDENCE] = 0

    def __call__(self, table: Array | None = None) -> None:
        """Draws faces that are on the device, as `keep_best` lists them, or else those staged."""
        if table is None:
            self._staged.upload()
            table = self._staged.device
        run, (height, width) = self._device.run, map(f32, self._shape)
        run(_to_gaussians, self._gaussians, self.weights, table, width, height, self._soft)
        run(_draw, self._out, self._gaussians, f32(3.3 if self._soft else 0.5), self._sphere)


@kernel
def _to_gaussians(
    out: Array, weights: Array, faces: Array, width: Scalar, height: Scalar, soft: bool
) -> None:
    """A row with the faces' count and γ, then each one's centre, sigmas and height."""
    for _ in rows(1):
        for _ in columns(1):
            count = 0
            while count < len(faces) and faces[count, CONFIDENCE] > 0:
                weights[count] = 1
                count += 1
            if count > 1 and not soft:
                modulate(weights, faces, count, width, height)
            total = f32(0)
            for i in range(count):
                x, y = centre(faces, i)
                narrow = f32(SOFT_SHARE) * faces[i, WIDTH] + max(width, height) / f32(SOFT_MARGINS)
                out[1 + i, 0], out[1 + i, 1] = x / f32(2), y / f32(2)
                out[1 + i, 2] = (narrow if soft else faces[i, WIDTH]) / f32(2)
                out[1 + i, 3] = (narrow if soft else faces[i, HEIGHT]) / f32(2)
                out[1 + i, 4] = weights[i] * faces[i, CONFIDENCE]
                total += out[1 + i, 4]
            out[0, 0], out[0, 1] = count, total / f32(max(count, 1))


@kernel
def _draw(out: Array, table: Array, reach: Scalar, sphere: bool) -> None:
    """Gaussians, cut at `reach` sigmas."""
    height, width = f32(out.shape[0]), f32(out.shape[1])
    for y in rows(out.shape[0]):
        shrink = math.sin(f32(math.pi) * (f32(y) + f32(0.5)) / height) if sphere else f32(1)
        for x in columns(out.shape[1]):
            out[y, x] = 0
        for face in range(1, 1 + int(table[0, 0])):
            down = (f32(y) + f32(0.5) - table[face, 1]) / table[face, 3]
            if abs(down) > reach:
                continue
            middle, scale, top = table[face, 0] - f32(0.5), shrink / table[face, 2], table[face, 4]
            around, line = width if sphere else f32(1e9), out[y]
            for x in columns(len(line)):
                apart = abs(f32(x) - middle)
                across = min(apart, around - apart) * scale
                squared = across * across + down * down
                line[x] += top * _bell(squared) if squared <= reach * reach else f32(0)


@inline
def _bell(squared: Scalar) -> Scalar:
    """exp(−squared / 2) within 1e-5 up to 11, in a form that vectorises: a series, to the 16th."""
    t = squared * f32(-1 / 32)
    value = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24))))
    for _ in range(4):
        value *= value
    return value
