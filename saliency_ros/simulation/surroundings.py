"""Works out which direction each pixel of some footage shows."""

from typing import Any

import numpy as np

from saliency_ros.cameras.fisheye import usual_centre
from saliency_ros.cameras.lens import Lens, Points
from saliency_ros.cameras.pinhole import Calibration, Pinhole
from saliency_ros.cameras.resize import fit_long_side
from saliency_ros.cameras.sphere import Equirectangular, pixel_centres, rotation
from saliency_ros.cameras.spherical import SphericalCamera, has_aspect
from saliency_ros.config import Config
from saliency_ros.errors import InputError
from saliency_ros.media.seen_layout import seen_layout
from saliency_ros.media.writers.overlay import Picture
from saliency_ros.simulation.settings import LAYOUT, FootageSettings
from saliency_ros.simulation.window import NOWHERE

_DARK, _BAND = 16, 3.9


def layout_of(settings: FootageSettings, stated: dict[str, Any], picture: Picture) -> Config:
    """The user's settings, over what the file states, over what its picture shows."""
    defaults = FootageSettings().values()
    given = {
        name: value
        for name, value in settings.values().items()
        if name.startswith(LAYOUT) and value != defaults[name]
    }
    config = Config.from_sources(None, given, {"projection": _likely_projection(picture)} | stated)
    if (seen := seen_layout(config, picture)) and seen.sure:
        return Config.from_sources(None, seen.settings, config.values())
    return config


def _likely_projection(picture: Picture) -> str:
    """A guess is harmless here, since it is named, and a wrong one is plain to see."""
    if has_aspect(picture.shape, 2) or has_aspect(picture.shape, 16 / 9):
        grey = fit_long_side(picture, 256).max(axis=2)
        radius = grey.shape[1] / 4
        x, y = np.moveaxis(pixel_centres(grey.shape), -1, 0)
        out = np.hypot(x % (2 * radius) - radius, y - usual_centre(grey.shape) * len(grey)) / radius
        left = x < 2 * radius
        lit = all(np.median(grey[(out < 1) & side]) > 2 * _DARK for side in (left, ~left))
        if lit and np.quantile(grey[out > 1.2], 0.9) < _DARK:
            return "dual_fisheye"
    wide = has_aspect(picture.shape, 2) or picture.shape[1] > _BAND * picture.shape[0]
    return "equirectangular" if wide else "pinhole"


class Surroundings:
    """Pictures of one `shape`, laid round the head. Rays are level, with z straight ahead.

    Attributes:
        spherical: Whether a 360° camera took them.
        extent: The least and the greatest yaw, and then pitch, that they show, in degrees.
        focus: Their pixels to a radian.
    """

    def __init__(
        self, config: Config, shape: tuple[int, ...], calibration: Calibration | None = None
    ) -> None:
        self._size, self.spherical = np.array(shape[1::-1], float), config.projection != "pinhole"
        self._lens: Lens
        if self.spherical:
            camera = SphericalCamera(config, shape)
            self._lens, self._mount, self._sees = camera.lens, camera.mount, camera.lens.sees
            self.focus = camera.lens.pixels_around / (2 * np.pi)
        else:
            lens = calibration or Calibration.from_field_of_view(shape, config.camera.field_of_view)
            self._lens, self.focus = Pinhole(shape, lens), lens.scaled(shape).fx
            self._mount = rotation(roll=config.camera.rotation)
            # Beyond the corners, a distortion's polynomial may fold back into the picture.
            corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * self._size
            least = self._lens.rays(corners)[:, 2].min()
            self._sees = lambda rays: rays[:, 2] >= least
        self.extent = self._measure()

    def locate(self, level: Points) -> Points:
        """The image coordinates of N×3 unit rays, or `NOWHERE`."""
        rays = level @ self._mount
        seen, pixels = self._sees(rays), np.full((len(rays), 2), NOWHERE)
        if seen.any():
            found = self._lens.pixels(rays[seen])
            inside = ((found >= 0) & (found <= self._size)).all(axis=1, keepdims=True)
            pixels[seen] = np.where(inside, found.clip(0.5, self._size - 0.5), NOWHERE)
        return pixels

    def shows(self, level: Points) -> Any:
        """Which of N×3 unit rays are in the picture."""
        return self.locate(level)[:, 0] != NOWHERE

    def _measure(self) -> Points:
        grid = 360, 720
        rays = Equirectangular(grid).rays(pixel_centres(grid).reshape(-1, 2))
        seen = self.shows(rays).reshape(grid)
        # A fisheye's corners reach much further round than its sides.
        across, down = (seen.any(0), seen.any(1)) if self.spherical else (seen[180], seen[:, 360])
        rows, columns = np.flatnonzero(down), np.flatnonzero(across)
        if not (len(rows) and len(columns)):
            raise InputError("the footage shows nothing straight ahead; check its calibration")
        yaws, pitches = [columns.min(), columns.max() + 1], [rows.max() + 1, rows.min()]
        return np.array([np.divide(yaws, 2) - 180, 90 - np.divide(pitches, 2)])
