"""Panoramas whose right answer is known, made without the package's own geometry."""

from functools import cache

import cv2
import numpy as np
from photographs import photograph
from scenes import portrait
from scipy.spatial.transform import Rotation


def axes(yaw, pitch, roll=0):
    return Rotation.from_euler("YXZ", [yaw, pitch, roll], degrees=True).as_matrix()


def direction(yaw, pitch):
    return axes(yaw, pitch)[:, 2]


def degrees_between(a, b):
    return np.degrees(
        np.arccos(np.clip(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b), -1, 1))
    )


@cache
def grid(width):
    east = (np.arange(width) + 0.5) * 2 * np.pi / width - np.pi
    south = (np.arange(width // 2)[:, None] + 0.5) * 2 * np.pi / width - np.pi / 2
    parts = np.cos(south) * np.sin(east), np.sin(south) + 0 * east, np.cos(south) * np.cos(east)
    return np.dstack(parts).astype(np.float32)


def look_up(panorama, rays):
    height, width = panorama.shape[:2]
    x = (np.arctan2(rays[..., 0], rays[..., 2]) / (2 * np.pi) + 0.5) * width - 0.5
    y = ((np.arcsin(rays[..., 1].clip(-1, 1)) / np.pi + 0.5) * height - 0.5).clip(0, height - 1)
    return cv2.remap(panorama, np.float32(x), np.float32(y), 1, borderMode=cv2.BORDER_WRAP)


def seen_by(panorama, camera_axes):
    """What a camera with these axes sees of a level panorama."""
    return look_up(panorama, grid(panorama.shape[1]) @ np.float32(camera_axes.T))


def as_fisheyes(panorama, turns=(0, 0), field_of_view=195):
    side = len(panorama)
    y, x = (np.indices((side, side)) + 0.5) * 2 / side - 1
    angle, around = np.hypot(x, y) * np.radians(field_of_view / 2), np.arctan2(y, x)
    halves = []
    for facing, turn in zip((1, -1), np.radians(turns), strict=True):
        across, down = np.sin(angle) * np.cos(around - turn), np.sin(angle) * np.sin(around - turn)
        picture = look_up(panorama, np.dstack([facing * across, down, facing * np.cos(angle)]))
        halves.append(picture * (np.hypot(x, y) <= 1)[..., None])
    return np.hstack(halves)


def pasted(panorama, picture, yaw, pitch, degrees):
    """`panorama` with a square, upright `picture` that is `degrees` wide."""
    side = max(round(1.3 * degrees * panorama.shape[1] / 360), 2)
    picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    local = grid(panorama.shape[1]) @ np.float32(axes(yaw, pitch))
    near = local[..., 2] > np.cos(np.radians(degrees))
    plane = local[near][:, :2] / local[near][:, 2:] / np.float32(np.tan(np.radians(degrees / 2)))
    places, inside = (plane + 1) * side / 2 - 0.5, np.abs(plane).max(axis=1) < 1
    near[near] = inside
    columns = np.resize(places[inside], (-(-inside.sum() // 1000), 1000, 2))
    values = cv2.remap(picture, columns, None, 1, borderMode=cv2.BORDER_REPLICATE)
    result = panorama.copy()
    result[near] = values.reshape(-1, 3)[: inside.sum()]
    return result


def with_face(panorama, yaw, pitch, degrees=3.0):
    """With a head whose face is `degrees` wide."""
    frame, (x, y) = portrait()
    return pasted(panorama, frame[y - 115 : y + 115, x - 115 : x + 115], yaw, pitch, 2.5 * degrees)


@cache
def room(width=1920):
    """A cube with an ordinary photograph, and no face, on each side."""
    panorama = np.zeros((width // 2, width, 3), np.uint8)
    sides = {"coffee": (0, 0), "rocket": (90, 0), "stereo_motorcycle": (180, 0), "brick": (270, 0)}
    for name, place in (sides | {"grass": (0, -90), "moon": (0, 90)}).items():
        panorama = pasted(panorama, photograph(name), *place, 90.5)
    return panorama
