"""Renders flat pictures that stand in space. The world's axes are x right, y down, z forward."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.pinhole import Calibration
from saliency_ros.cameras.sphere import facing

_NEAREST = 0.05


@dataclass(frozen=True, eq=False)
class Card:
    """A BGR or BGRA picture, `width` metres wide, whose right and down are columns of `axes`."""

    picture: NDArray[np.uint8]
    centre: Points
    width: float
    axes: Points

    @classmethod
    def facing_origin(cls, picture: NDArray[np.uint8], centre: ArrayLike, width: float) -> "Card":
        """An upright card that is seen square on from the origin."""
        place = np.asarray(centre, float)
        return cls(picture, place, width, facing(place))

    def to_world(self) -> Points:
        """The matrix from a pixel's (column, row, 1) to its place."""
        height, width = self.picture.shape[:2]
        steps = self.axes[:, :2] * self.width / width
        return np.column_stack([steps, self.centre - steps @ (width - 1, height - 1) / 2])


def render(
    cards: Iterable[Card],
    lens: Calibration,
    axes: Points,
    position: ArrayLike = (0, 0, 0),
    behind: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]:
    """What a camera with these `axes` sees from `position`. Later cards cover earlier ones."""
    view = np.zeros((lens.height, lens.width, 3), np.uint8) if behind is None else behind.copy()
    intrinsics = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    for card in cards:
        to_world = card.to_world()
        to_world[:, 2] -= np.asarray(position, float)
        _draw(view, card.picture, intrinsics @ axes.T @ to_world)
    return view


def _draw(view: NDArray[np.uint8], picture: NDArray[np.uint8], homography: Points) -> None:
    height, width = picture.shape[:2]
    corners = np.array(
        [[0, 0, 1], [width - 1, 0, 1], [width - 1, height - 1, 1], [0, height - 1, 1]]
    )
    outline = _in_front(corners @ homography.T)
    if not len(outline):
        return
    left, top = np.floor(outline.min(axis=0)).clip(0, view.shape[1::-1]).astype(int)
    right, bottom = np.ceil(outline.max(axis=0) + 1).clip(0, view.shape[1::-1]).astype(int)
    behind = view[top:bottom, left:right]
    if not behind.size:
        return
    shifted = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ homography
    size = behind.shape[1::-1]
    if picture.shape[2] == 4:
        warped = cv2.warpPerspective(picture, shifted, size)
        opacity = warped[..., 3].astype(np.float32) / 255
        behind[...] = cv2.blendLinear(warped[..., :3], behind, opacity, 1 - opacity)
    else:
        warped = cv2.warpPerspective(picture, shifted, size, borderMode=cv2.BORDER_REPLICATE)
        inside = np.zeros(behind.shape[:2], np.uint8)
        corners = np.rint(16 * (outline - (left, top))).astype(np.int32)
        cv2.fillConvexPoly(inside, corners, [255], shift=4)
        cv2.copyTo(warped, inside, behind)


def _in_front(corners: Points) -> Points:
    """The part of a homogeneous polygon that lies before the camera, in pixels."""
    kept = []
    for corner, following in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if corner[2] >= _NEAREST:
            kept.append(corner)
        if (corner[2] >= _NEAREST) != (following[2] >= _NEAREST):
            share = (_NEAREST - corner[2]) / (following[2] - corner[2])
            kept.append(corner + share * (following - corner))
    points = np.reshape(kept, (-1, 3))
    return np.asarray(points[:, :2] / points[:, 2:])
