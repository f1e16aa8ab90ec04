"""The face pathway's map: one Gaussian for each face."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, kernel, rows
from saliency_ros.config import Config
from saliency_ros.pathways.faces.boxes import CONFIDENCE, MAX_FACES, Detections, modulation


class FaceMap:
    """Writes Mᶠ to `out` for faces found in a frame of `shape`, at half its resolution.

    The thesis' Gaussians are wide, modulated, and cut at the face's ellipse. The others are soft:
    narrow, whole and unmodulated, since the network ranks the faces, and a sphere has no centre.
    """

    def __init__(self, device: Device, config: Config, out: Array, shape: tuple[int, int]) -> None:
        self._device, self._out, self._shape = device, out, shape
        self._sphere = config.projection != "pinhole"
        self._soft = config.model == "learned" or self._sphere
        self._table = device.mirror((1 + MAX_FACES, 5))
        self.mean_confidence = self._table.device[0, 1:2]
        """γ, as an array of one element on the device."""

    def set_faces(self, faces: Detections) -> None:
        """Stages a row with the faces' count and γ, then each one's centre, sigmas and height."""
        table = self._table.host
        table[0, :2] = len(faces), 0
        if not len(faces):
            return
        sizes, amplitudes = faces[:, 2:4], faces[:, CONFIDENCE]
        staged = table[1 : 1 + len(faces)]
        staged[:, :2] = (faces[:, :2] + sizes / 2) / 2
        if self._soft:
            staged[:, 2:4] = (0.3 * sizes[:, :1] + max(self._shape) / 80) / 2
        else:
            staged[:, 2:4] = sizes / 2
            amplitudes = amplitudes * modulation(faces[:, :4], self._shape)
        staged[:, 4] = amplitudes
        table[0, 1] = amplitudes.sum() / len(faces)

    def __call__(self) -> None:
        """Draws the staged faces."""
        self._table.upload()
        self._device.run(
            _draw, self._out, self._table.device, f32(3.3 if self._soft else 0.5), self._sphere
        )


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
            for x in columns(out.shape[1]):
                apart = abs(f32(x) + f32(0.5) - table[face, 0])
                across = (min(apart, width - apart) if sphere else apart) * shrink / table[face, 2]
                squared = across * across + down * down
                if squared <= reach * reach:
                    out[y, x] += table[face, 4] * math.exp(f32(-0.5) * squared)
