"""The face pathway's map: one Gaussian for each face."""

import math

from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, columns, f32, kernel, rows
from saliency_ros.pathways.faces.boxes import CONFIDENCE, MAX_FACES, Detections, modulation


class FaceMap:
    """Writes Mᶠ to `out` for faces found in a frame of `shape`, at half its resolution."""

    def __init__(self, device: Device, out: Array, shape: tuple[int, int]) -> None:
        self._device, self._out, self._shape = device, out, shape
        self._table = device.mirror((1 + MAX_FACES, 5))
        self.mean_confidence = self._table.device[0, 1:2]
        """γ, as an array of one element on the device."""

    def set_faces(self, faces: Detections) -> None:
        """Stages the faces: a row with their count and γ, then a box and an amplitude for each."""
        table = self._table.host
        table[0, :2] = len(faces), 0
        if len(faces):
            amplitudes = faces[:, CONFIDENCE] * modulation(faces[:, :4], self._shape)
            table[1 : 1 + len(faces), :4] = faces[:, :4] / 2
            table[1 : 1 + len(faces), 4] = amplitudes
            table[0, 1] = amplitudes.sum() / len(faces)

    def __call__(self) -> None:
        """Draws the staged faces."""
        self._table.upload()
        self._device.run(_draw, self._out, self._table.device)


@kernel
def _draw(out: Array, table: Array) -> None:
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            out[y, x] = 0
        for face in range(1, 1 + int(table[0, 0])):
            down = (f32(y) + f32(0.5) - table[face, 1]) / table[face, 3] - f32(0.5)
            if abs(down) > f32(0.5):
                continue
            for x in columns(out.shape[1]):
                across = (f32(x) + f32(0.5) - table[face, 0]) / table[face, 2] - f32(0.5)
                squared = across * across + down * down
                if squared <= f32(0.25):
                    out[y, x] += table[face, 4] * math.exp(f32(-0.5) * squared)
