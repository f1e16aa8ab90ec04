"""A scene composed from the photographs that scikit-image ships."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

_VIEW = (640, 480)
_BALL_RADIUS = 36


def photograph(name: str) -> NDArray[np.uint8]:
    """One of scikit-image's samples as BGR."""
    import skimage.data

    image = getattr(skimage.data, name)()
    image = image[0] if isinstance(image, tuple) else image
    code = cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR
    return np.asarray(cv2.cvtColor(image, code))


class DemoScene:
    """A camera pans from a portrait along a wall of pictures and back, while a ball flies about."""

    PERIOD = 10.0
    """Seconds."""

    def __init__(self) -> None:
        bricks = np.tile(photograph("brick"), (2, 3, 1))[:560, :1400]
        self._wall = (bricks * np.array([0.5, 0.55, 0.65]) + 70).astype(np.uint8)
        for name, x, y, width in (
            ("astronaut", 90, 110, 320),
            ("rocket", 620, 70, 260),
            ("coffee", 1010, 290, 270),
        ):
            picture = photograph(name)
            size = (width, width * picture.shape[0] // picture.shape[1])
            picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
            self._wall[y : y + size[1], x : x + width] = picture
        side = 2 * _BALL_RADIUS
        self._ball = cv2.resize(
            photograph("chelsea")[20:280, 100:360], (side, side), interpolation=cv2.INTER_AREA
        )
        radius = np.hypot(*(np.indices((side, side)) - (side - 1) / 2))
        self._opacity = np.clip(_BALL_RADIUS - radius, 0, 1)[..., None]

    def at(self, seconds: float) -> NDArray[np.uint8]:
        """The camera's 640×480 view."""
        phase = 2 * math.pi * seconds / self.PERIOD
        centre = (700 - 370 * math.cos(phase), 280 + 20 * math.sin(2 * phase))
        view = np.asarray(cv2.getRectSubPix(self._wall, _VIEW, centre))
        x = round(_VIEW[0] / 2 + 120 * math.cos(phase) + 130 * math.sin(3 * phase)) - _BALL_RADIUS
        y = round(_VIEW[1] / 2 + 150 * math.cos(3 * phase)) - _BALL_RADIUS
        behind = view[y : y + 2 * _BALL_RADIUS, x : x + 2 * _BALL_RADIUS]
        behind[...] = behind + self._opacity * (self._ball - behind.astype(float))
        return view
