"""Signs of life, on a portrait whose mouth, head and camera are moved by known amounts."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from photographs import photograph

from saliency_ros import Config
from saliency_ros.compute.cpu import Cpu
from saliency_ros.frame import Frame
from saliency_ros.pathways.signs import CHANGED, CHANGING, SPEAKING, Watcher
from saliency_ros.schedule.schedule import camera_for

PORTRAIT, MIDDLE, MOUTH, SIDE = photograph("astronaut"), (225, 120), (224, 146), 100
X, Y = np.meshgrid(*[np.arange(512, dtype=np.float32)] * 2)


def pulled(centre, reach, down):
    """The portrait with what lies about `centre` moved down."""
    hold = np.exp(-((((X - centre[0]) ** 2 + (Y - centre[1]) ** 2) / reach**2) ** 2))
    return cv2.remap(PORTRAIT, X, Y - np.float32(down) * hold, cv2.INTER_LINEAR)


SCENES = {
    "picture": lambda t: PORTRAIT,
    "speaks": lambda t: pulled((MOUTH[0], MOUTH[1] + 6), 20, 4 * np.sin(25 * t)),
    "nods": lambda t: pulled(MIDDLE, 75, 8 * np.sin(9 * t)),
}


def watched(scene, pace, sphere=False, rate=30):
    """The signs over a second, and the watcher. On a sphere the face crosses the seam."""
    shape, scale = ((960, 1920), 3) if sphere else ((480, 640), 1)
    camera = camera_for(Config(projection="equirectangular" if sphere else "pinhole"), shape)
    picture, rng, signs = camera.picture(Cpu()), np.random.default_rng(0), []
    watcher = Watcher(SimpleNamespace(camera=camera, picture=picture), _boxes)
    for index in range(rate):
        t = index / rate
        x, y = shape[1] / 2 + pace * (t - 0.5), shape[0] / 2
        warp = cv2.getRotationMatrix2D(MIDDLE, pace * t / 30, 0.6)
        warp[:, 2] += np.subtract((x, y), MIDDLE)
        image = cv2.warpAffine(SCENES[scene](t), warp, shape[::-1], borderMode=cv2.BORDER_REFLECT)
        image = cv2.add(image, rng.integers(0, 8, (*shape, 1), np.uint8).repeat(3, 2))
        picture.load(np.roll(image, 960, axis=1) if sphere else image)
        side, middle = 0.6 * SIDE / scale, (np.array([x, y]) + rng.normal(0, 1, 2)) / scale
        middle[0] = (middle[0] + 320 * sphere) % 640
        box = [*(middle - side / 2), side, side, 9, 0, *[0] * 6, -0.15, 0.26, 0.15, 0.26]
        frame = Frame(image, index, 1 / rate if index else None, camera, Config())
        signs.append(watcher(frame, {"faces": np.array([box])})["signs"][0])
    return np.array(signs), watcher


def _boxes(tables):
    return tables["faces"]


@pytest.mark.parametrize(
    ("pace", "sphere", "rate"), [(0, False, 30), (200, False, 30), (100, False, 10), (90, True, 30)]
)
@pytest.mark.parametrize("scene", SCENES)
def test_only_a_moving_mouth_speaks_and_only_a_picture_never_changes(scene, pace, sphere, rate):
    signs, _ = watched(scene, pace, sphere, rate)
    assert signs[-1, SPEAKING] > 0.6 if scene == "speaks" else signs[:, SPEAKING].max() < 0.3
    assert (signs[:, CHANGING] == CHANGED).any() == (scene != "picture")


def test_nothing_is_kept_of_a_head_that_has_gone():
    _, watcher = watched("picture", 0, rate=2)
    assert watcher._known["reference"].any()
    for _ in range(7):
        watcher(SimpleNamespace(interval=0.1, glance=None), {"faces": np.zeros((0, 16))})
    assert not any(watcher._known[field].any() for field in ("reference", "last", "box"))
