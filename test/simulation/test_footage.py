"""A head's window on footage, against plain formulas for each kind of camera."""

import threading
from contextlib import closing
from itertools import product

import cv2
import numpy as np
import pytest
from bags import at, camera, info, raw, write_bag
from scipy.spatial.transform import Rotation

from saliency_ros.errors import InputError
from saliency_ros.head.description import Description
from saliency_ros.head.settings import HeadSettings
from saliency_ros.media.frames import Frame, Source
from saliency_ros.simulation import reel
from saliency_ros.simulation.footage import Footage
from saliency_ros.simulation.play import COMMAND_AT, Play
from saliency_ros.simulation.settings import FootageSettings
from saliency_ros.simulation.urdf import CAMERA_FRAME, urdf


def colour(rays):
    """A world in which every direction has its own colour, with a step of half a degree."""
    return 140 + 110 * rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def grid(height, width):
    return np.meshgrid(np.arange(width) + 0.5 - width / 2, np.arange(height) + 0.5 - height / 2)


def flat(height, width, focus):
    return np.dstack([*grid(height, width), np.full((height, width), focus)])


def equirectangular(height, width):
    east, south = np.multiply(grid(height, width), 2 * np.pi / width)
    level = np.cos(south)
    return colour(np.dstack([level * np.sin(east), np.sin(south), level * np.cos(east)]))


def dual_fisheye(side):
    x, y = grid(side, side)
    radius = np.hypot(x, y)
    angle = radius / (side / 2) * np.radians(195 / 2)
    front = np.dstack([x / radius * np.sin(angle), y / radius * np.sin(angle), np.cos(angle)])
    inside = (radius <= side / 2)[..., None]
    return np.hstack([colour(front) * inside, colour(front * (-1, 1, -1)) * inside])


def turned(yaw, pitch):
    return Rotation.from_euler("YX", [yaw, pitch], degrees=True).as_matrix()


def footage(tmp_path, picture, **settings):
    cv2.imwrite(str(path := tmp_path / "a.png"), np.rint(picture).astype(np.uint8))
    return Footage(FootageSettings.from_sources(None, {"source": str(path), **settings}))


def worst_error(world, yaw, pitch):
    axes, lens = turned(yaw, pitch), world.lens
    truth = colour(flat(lens.height, lens.width, lens.fx) @ axes.T)
    return np.abs(world.head_view(axes) - truth).max()


FOCUS = 160 / np.tan(np.radians(30))
KINDS = {
    "pinhole": (colour(flat(180, 320, FOCUS)), {}),
    "portrait": (colour(flat(400, 320, FOCUS)), {}),
    "large": (colour(flat(1080, 1920, 6 * FOCUS)), {}),
    "sideways": (np.rot90(colour(flat(320, 200, FOCUS))), {"camera.rotation": 90}),
    "sphere": (equirectangular(256, 512), {}),
    "band": (equirectangular(96, 768), {}),
    "dual_fisheye": (dual_fisheye(300), {}),
    "fisheyes_over_a_bar": (np.pad(dual_fisheye(320), ((0, 40), (0, 0), (0, 0))), {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_pixel_shows_its_own_direction_wherever_the_head_can_turn(tmp_path, kind):
    picture, settings = KINDS[kind]
    world = footage(tmp_path, picture, **settings)
    assert world.spherical == (kind in list(KINDS)[4:])
    assert np.ptp(world.reach, axis=1).min() > 8
    yaws = [0, 85, 178, *world.reach[0]] if world.spherical else world.reach[0]
    assert max(worst_error(world, *each) for each in product(yaws, world.reach[1])) < 3


def test_a_360_source_gives_a_level_panorama_and_a_window_across_its_seam(tmp_path):
    world = footage(tmp_path, dual_fisheye(300))
    panorama = world.panorama()
    assert np.abs(panorama - equirectangular(*panorama.shape[:2])).max() < 3
    row = world.wide_view(turned(180, 0))[160].astype(float) / equirectangular(320, 640)[160]
    assert row[[10, 320, 630], 0] == pytest.approx([1, 0.6, 1], abs=0.03)


def test_beyond_the_picture_it_is_grey(tmp_path):
    world = footage(tmp_path, KINDS["pinhole"][0])
    assert (world.head_view(turned(180, 0)) == 64).all()


def test_a_setting_beats_the_guess(tmp_path):
    world = footage(tmp_path, colour(flat(160, 320, FOCUS)), projection="pinhole")
    assert worst_error(world, 5, 2) < 3 and "pinhole" in world.notes()[0]


def test_a_bag_gives_its_lens_and_one_of_two_cameras_must_be_named(tmp_path):
    images = [raw(np.rint(colour(flat(120, 160, 80))).astype(np.uint8), at(0))] * 2
    lens = info(80, k=[80, 0, 79.5, 0, 80, 59.5, 0, 0, 1])
    entries = [*camera(images), ("/cam/camera_info", at(1), lens), *camera(images, "/b/image_raw")]
    bag = str(write_bag(tmp_path / "bag", entries))
    with pytest.raises(InputError, match="topic:="):
        Footage(FootageSettings(source=bag))
    with closing(Footage(FootageSettings(source=bag, topic="/cam/image_raw"))) as world:
        assert world.reach[0, 1] > 10 and worst_error(world, *world.reach[:, 1]) < 3


def test_the_head_reads_its_reach_from_the_urdf():
    text = urdf(HeadSettings(), np.array([[-10, 30], [-5, 20]]))
    found = Description(text).settings(HeadSettings(), CAMERA_FRAME)
    limits = [found[f"{joint}.{end}"] for joint in ("pan", "tilt") for end in ("min", "max")]
    assert np.degrees(limits) == pytest.approx([-30, 10, -20, 5])
    assert [found[f"camera.{each}"] for each in ("yaw", "pitch", "roll")] == pytest.approx(
        [0, 0, 0], abs=1e-6
    )


class Counter(Source):
    """Ten frames a second, each as bright as its number."""

    rate, passes = 10.0, 0

    def __init__(self, length, fault=None):
        self.length, self.fault = length, fault

    def frames(self, start=0):
        self.passes += 1
        for index in range(self.length):
            yield Frame(index, index * 10**8, np.full((16, 16, 3), index, np.uint8))
        if self.fault:
            raise self.fault


def played(source, count, step=0.1):
    threads, shown = threading.active_count(), []
    with closing(reel.Reel(source, np.zeros((16, 16, 3), np.uint8))) as playing:
        for _ in range(count):
            while not playing._queue.full() and playing._thread.is_alive():
                playing._thread.join(0.001)  # So that the machine's speed does not count.
            playing.advance(step)
            shown.append(int(playing.picture[0, 0, 0]))
    assert threading.active_count() == threads
    return shown


def test_a_short_clip_goes_to_and_fro_at_its_own_pace_and_is_decoded_once():
    assert played(source := Counter(4), 11) == [0, 1, 2, 3, 2, 1, 0, 1, 2, 3, 2]
    assert source.passes == 1
    assert played(Counter(9), 4, step=0.2) == [1, 3, 5, 7]
    assert played(Counter(1), 3) == [0, 0, 0]


def test_a_long_clip_starts_again(monkeypatch):
    monkeypatch.setattr(reel, "_MOST_BYTES", 2000)
    assert played(Counter(4), 7) == [0, 1, 2, 3, 0, 1, 2]


def test_a_source_that_fails_says_so():
    with pytest.raises(InputError, match="unplugged"):
        played(Counter(2, InputError("unplugged")), 5)


def test_the_play_has_an_arrival_and_a_moving_thing_before_its_command():
    play, ahead, views = Play(), np.eye(3), {}
    for seconds in (0.0, 2.7, 2.9, 4.6, COMMAND_AT):
        play.advance(seconds - play.seconds)
        views[seconds] = play.head_view(ahead).astype(int)

    def changed(first, second):
        return np.flatnonzero(np.abs(views[first] - views[second]).max(axis=(0, 2)) > 30)

    assert changed(0.0, 2.7).min() > 400 and not len(changed(2.7, 2.9))
    assert 180 < changed(2.9, 4.6).mean() < 320 and not len(changed(2.9, COMMAND_AT))
