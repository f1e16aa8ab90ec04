"""The thesis' measures of how faces draw gaze. All lengths are in one unit, usually degrees."""

import numpy as np
from numpy.typing import NDArray

_OUTLINE = np.linspace(0, 2 * np.pi, 360, endpoint=False)


def dispersion(points: NDArray[np.float64], viewers: NDArray[np.int64]) -> float:
    """The sum of squared distances over ordered pairs of the N viewers, over N².

    Where a viewer has several fixations, a pair's distance is the mean over their fixations.
    """
    _, viewer, counts = np.unique(viewers, return_inverse=True, return_counts=True)
    means = np.stack([np.bincount(viewer, axis) for axis in points.T], axis=1) / counts[:, None]
    own_spread = np.bincount(viewer, ((points - means[viewer]) ** 2).sum(axis=1)) / counts
    return float(2 * means.var(axis=0).sum() + 2 * own_spread.mean() * (1 - 1 / len(counts)))


def distance_to_faces(
    points: NDArray[np.float64], boxes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """From each point to the nearest ellipse inscribed in a box; 0 inside one."""
    nearest = np.full(len(points), np.inf)
    for box in boxes:
        radii = box[2:] / 2
        offsets = points - box[:2] - radii
        outline = radii * np.column_stack([np.cos(_OUTLINE), np.sin(_OUTLINE)])
        distances = np.linalg.norm(offsets[:, None] - outline, axis=2).min(axis=1)
        nearest = np.minimum(nearest, distances * (((offsets / radii) ** 2).sum(axis=1) > 1))
    return nearest
