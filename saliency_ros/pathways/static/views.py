"""Sets of square views that cover the sphere, and the way back from their maps to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.sphere import Equirectangular, pixel_centres, rotation, view_rays
from saliency_ros.cameras.spherical_picture import Gather, SphericalPicture
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, kernel, rows, u32

CUBE_FACES = ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
"""The yaw and pitch of the front, right, back, left, top and bottom faces."""

_BLENDED = 8
_FADE = 0.15
"""Where the feathers sum to less than this, the views fade out instead of ending in an edge."""


@dataclass(frozen=True)
class ViewSet:
    """Views with the given axes, N×3×3, and field of view in degrees.

    Cubes, six views each, are averaged. Other views overlap and are feathered into each other.
    """

    axes: Points
    field_of_view: float
    cubes: bool

    @classmethod
    def of_cubes(cls, step: float) -> "ViewSet":
        """Multiple Cubic Projection: cubes turned by yaw, then pitch, from 0° to under 90°."""
        turns = np.arange(0, 90 - 1e-6, step)
        cubes = [rotation(yaw, pitch) for yaw in turns for pitch in turns]
        faces = np.array([rotation(*face) for face in CUBE_FACES])
        return cls(np.concatenate([cube @ faces for cube in cubes]), 90, True)

    @classmethod
    def of_rings(cls, rings: Sequence[tuple[float, int]], field_of_view: float) -> "ViewSet":
        """Upright views: for each (pitch, count), so many evenly around.

        Every other view is a mirror image, so that neighbours make different mistakes.
        """
        axes = [
            rotation(360 * index / count, pitch) * [(-1) ** index, 1, 1]
            for pitch, count in rings
            for index in range(count)
        ]
        return cls(np.array(axes), field_of_view, False)

    @property
    def half_side(self) -> float:
        """Of a view's plane at z = 1."""
        return float(np.tan(np.radians(self.field_of_view / 2)))

    def rays(self, shape: tuple[int, int]) -> Iterator[Points]:
        """Each view's H×W×3 rays, squashed to `shape`."""
        straight = view_rays(shape, self.half_side, self.half_side)
        return (straight @ axes.T for axes in self.axes)

    def gather(self, source: SphericalPicture, shape: tuple[int, int]) -> Gather:
        """Cuts the views, at `shape`, out of a picture."""
        return source.gather(self.rays(shape), len(self.axes), shape[1] / 2 / self.half_side)

    def feathers(self, rays: Points) -> Points:
        """N×M: how well each view sees each of M rays, from 1 at its middle to 0 at its edge."""
        return np.asarray((1 - self._on_plane(rays @ self.axes) ** 2).clip(0).prod(axis=-1) ** 2)

    def sources(self, rays: Points) -> Iterator[tuple[NDArray[np.int64], Points, Points]]:
        """For M rays, layers of: the view that sees each, where (from 0 to 1), and its weight."""
        every = np.arange(len(rays))
        for first in range(0, len(self.axes), 6 if self.cubes else len(self.axes)):
            local = rays @ (self.axes[first : first + 6] if self.cubes else self.axes)
            plane = self._on_plane(local)
            if self.cubes:
                chosen = local[..., 2].argmax(axis=0)[None]
                weights = np.full((1, len(rays)), 6 / len(self.axes))
            else:
                feather = self.feathers(rays)
                layers = min(np.count_nonzero(feather, axis=0).max(), _BLENDED)
                chosen = np.argsort(-feather, axis=0)[:layers]
                weights = feather[chosen, every]
                weights /= np.maximum(weights.sum(axis=0), _FADE)
            for views, weight in zip(chosen, weights, strict=True):
                yield first + views, (plane[views, every].clip(-1, 1) + 1) / 2, weight

    def _on_plane(self, local: Points) -> Points:
        return np.asarray(local[..., :2] / (np.maximum(local[..., 2:], 1e-9) * self.half_side))


class BackProjection:
    """Writes the equirectangular `out`, H×W, from the views' maps, N×h×w, in one gather.

    Attributes:
        weights: How much each view counts where they overlap, beside its feather.
    """

    def __init__(self, device: Device, views: ViewSet, out: Array, maps: Array) -> None:
        self._device, self._out, self._maps = device, out, maps
        self.weights = device.mirror((len(maps),))
        self.weights.host[:] = 1
        rays = Equirectangular(out.shape).rays(pixel_centres(out.shape)).reshape(-1, 3)
        last = np.subtract(maps.shape[:0:-1], 1)
        cells, shares, owners = [], [], []
        for view, place, weight in views.sources(rays):
            place = (place * (last + 1) - 0.5).clip(0, last)
            corner = np.minimum(np.floor(place), last - 1)
            owners.append(view)
            cells.append((view * (last[1] + 1) + corner[:, 1]) * (last[0] + 1) + corner[:, 0])
            shares.append(np.column_stack([place - corner, weight]).astype(np.float32))
        self._cells = device.array(np.reshape(cells, (-1, *out.shape)), np.uint32)
        self._owners = device.array(np.reshape(owners, (-1, *out.shape)), np.uint16)
        self._shares = device.array(np.reshape(shares, (-1, *out.shape, 3)))

    def __call__(self) -> None:
        """Runs on the maps as they are now."""
        flat, width = self._maps.reshape(-1), u32(self._maps.shape[2])
        self.weights.upload()
        samples = self._cells, self._shares, self._owners
        self._device.run(_back_project, self._out, flat, width, *samples, self.weights.device)


@kernel
def _back_project(
    out: Array,
    maps: Array,
    width: Scalar,
    cells: Array,
    shares: Array,
    owners: Array,
    weights: Array,
) -> None:
    """`cells` has each sample's top left cell; `shares` how far across and down, and its weight."""
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            total = covered = counted = f32(0)
            for layer in range(len(cells)):
                feather = shares[layer, y, x, 2]
                if feather > 0:
                    top, across = cells[layer, y, x], shares[layer, y, x, 0]
                    bottom, weight = top + width, feather * weights[owners[layer, y, x]]
                    upper = maps[top] + across * (maps[top + u32(1)] - maps[top])
                    lower = maps[bottom] + across * (maps[bottom + u32(1)] - maps[bottom])
                    total += weight * (upper + shares[layer, y, x, 1] * (lower - upper))
                    covered, counted = covered + feather, counted + weight
            out[y, x] = total * covered / max(counted, f32(1e-20))
