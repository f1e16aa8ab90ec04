"""A video, a panorama, a bag or a webcam as the world of a simulated head."""

import math
from contextlib import suppress
from functools import cached_property
from itertools import product

import numpy as np

from saliency_ros.bags.topics import Wanted
from saliency_ros.cameras.lens import Lens, Points
from saliency_ros.cameras.pinhole import Calibration, Pinhole
from saliency_ros.cameras.resize import as_bgr, resized
from saliency_ros.cameras.sphere import Equirectangular, rotation
from saliency_ros.errors import InputError
from saliency_ros.media.frames import Frame, Source
from saliency_ros.media.sources import open_source
from saliency_ros.media.writers.overlay import Picture
from saliency_ros.messages.camera_info import is_rectified, read_calibration
from saliency_ros.simulation.reel import Reel
from saliency_ros.simulation.settings import FootageSettings
from saliency_ros.simulation.surroundings import Surroundings, layout_of
from saliency_ros.simulation.window import Window
from saliency_ros.simulation.world import RATE, World, outline, with_windows

_SIDE, _SLOWEST, _FASTEST = 640, 10.0, 30.0
_WIDEST = np.tan(np.radians(30)) * np.array([1, 0.75])
"""The head camera's half sides at z = 1, where the footage has room for them."""
_SHARE = 2 / 3
"""Of smaller footage. The rest is left for the head to turn to."""
_STEEPEST = 60.0
_PANORAMA = 640, 1280
_AHEAD = np.eye(3)


class Footage(World):
    """The head's camera is a window on the footage, and its `reach` keeps that inside."""

    def __init__(self, settings: FootageSettings, topic_option: str = "topic:=") -> None:
        self._name = settings.source
        self._reel: Reel | None = None
        wanted = Wanted(image=settings.topic, spelling=(topic_option, *Wanted.spelling[1:]))
        self._source = source = open_source(settings.source, RATE, wanted)
        first, info = _first_frame(source, settings.source)
        self._config = config = layout_of(settings, dict(source.layout), first)
        calibration = None
        with suppress(InputError):  # Then `camera.field_of_view` stands in, as the notes say.
            topic, setting = getattr(source, "topic", ""), config.camera.rectified
            rectified = is_rectified(topic) if setting == "auto" else bool(setting)
            calibration = read_calibration(info, rectified)[0] if info else None
        around = Surroundings(config, first.shape, calibration)
        self.lens, self.spherical = _head_lens(around.extent), around.spherical
        # Finer detail than the head's camera resolves would only flicker in it.
        if halvings := max(int(math.log2(1.34 * around.focus / self.lens.fx)), 0):
            first = resized(first, (first.shape[0] >> halvings, first.shape[1] >> halvings))
            around = Surroundings(config, first.shape, calibration)
        self._first, self._around = first, around
        self.rate = min(max(source.rate, _SLOWEST), _FASTEST)
        self.reach = _reach(around, self.lens)
        shape = self.lens.height, self.lens.width
        self._window = Window(shape, Pinhole(shape, self.lens), around.locate)

    def advance(self, seconds: float) -> None:
        """See `World`."""
        if self._reel is None:
            self._reel = Reel(self._source, self._first)
        self._reel.advance(seconds)

    def head_view(self, axes: Points) -> Picture:
        """See `World`."""
        return self._window.cut(self._picture, axes)

    def wide_view(self, axes: Points) -> Picture:
        """See `World`."""
        lens, window = self._wide
        scene, rays = window.cut(self._picture, _AHEAD), outline(self.lens) @ axes.T
        if not isinstance(lens, Equirectangular):
            rays[:, 2] = rays[:, 2].clip(0.05)
            return with_windows(scene, [lens.pixels(rays)])
        points, turn = lens.pixels(rays), lens.pixels_around
        points[:, 0] = np.unwrap(points[:, 0], period=turn)
        return with_windows(scene, [points + np.array([each, 0]) for each in (-turn, 0, turn)])

    def panorama(self) -> Picture:
        """See `World`."""
        return self._sphere.cut(self._picture, _AHEAD)

    def notes(self) -> list[str]:
        """See `World`."""
        across, down = np.ptp(self._around.extent, axis=1)
        notes = [
            f"The head looks into {self._name}, taken as {self._config.projection} and "
            f"{across:.0f}° by {down:.0f}°; if that looks wrong, set projection"
        ]
        if self._reel and self._reel.is_slow:
            notes.append(f"{self._name} is too slow to decode, so it plays slowly; scale it down")
        return notes + self._source.notes()

    def close(self) -> None:
        """See `World`."""
        if self._reel:
            self._reel.close()
        self._source.close()

    @property
    def _picture(self) -> Picture:
        return self._reel.picture if self._reel else self._first

    @cached_property
    def _sphere(self) -> Window:
        return Window(_PANORAMA, Equirectangular(_PANORAMA), self._around.locate)

    @cached_property
    def _wide(self) -> tuple[Lens, Window]:
        extent, lens = self._around.extent, None
        sides = np.ptp(extent, axis=1)
        if not self.spherical and np.abs(extent).max() < 70:
            flat = _pinhole(np.tan(np.radians(np.abs(extent).max(axis=1))))
            shape = flat.height, flat.width
            lens = Pinhole(shape, flat)
        else:
            shape = 2 * math.ceil(_SIDE / 2 * sides[1] / sides[0]), _SIDE
        wide = lens or Equirectangular(shape, tuple(sides), tuple(extent.mean(axis=1)))
        return wide, Window(shape, wide, self._around.locate)


def _first_frame(source: Source, name: str) -> tuple[Picture, object]:
    """With a bag's `CameraInfo`, or None."""
    info = None
    for each in source.replay():
        if isinstance(each, Frame):
            return as_bgr(each.image), info
        info = each.message if each.role == "camera_info" else info
    raise InputError("; ".join([f"{name} has no frames", *source.notes()]))


def _pinhole(half_sides: Points) -> Calibration:
    width, height = (2 * round(each) for each in _SIDE / 2 * half_sides / half_sides.max())
    degrees = 2 * math.degrees(math.atan(half_sides[0]))
    return Calibration.from_field_of_view((max(height, 16), max(width, 16)), degrees)


def _head_lens(extent: Points) -> Calibration:
    halves = np.tan(np.radians(np.ptp(extent, axis=1).clip(None, 170) / 2))
    return _pinhole(np.minimum(_SHARE * halves, _WIDEST))


def _reach(around: Surroundings, lens: Calibration) -> Points:
    """As far as the window stays in the picture, which is less at the corners than the sides."""
    middle, sides = around.extent.mean(axis=1), np.ptp(around.extent, axis=1)
    window = 2 * np.degrees(np.arctan([lens.width / 2 / lens.fx, lens.height / 2 / lens.fy]))
    room, rays = np.minimum((sides - window) / 2, [360, _STEEPEST]), outline(lens)
    for share in np.linspace(1, 0.3, 36):
        reach = middle[:, None] + share * room[:, None] * [-1, 1]
        if all(around.shows(rays @ rotation(*each).T).all() for each in product(*reach)):
            break
    if sides[0] == 360:
        reach[0] = -400, 400  # Over a whole turn each way, so that the head seldom has to unwind.
    return np.asarray(reach)
