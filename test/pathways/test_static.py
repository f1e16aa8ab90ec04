import cv2
import numpy as np
import oracle
import pytest
from scenes import peak, pipeline, scenery


def static_map(image, **settings):
    return pipeline(model="thesis", pathways="static", **settings).process(image).maps["static"]


@pytest.mark.parametrize(
    ("name", "size"),
    [("astronaut", (640, 480)), ("stereo_motorcycle", (640, 427)), ("coffee", (361, 640))],
)
def test_matches_the_float64_formulas(name, size):
    image = scenery(name, size)
    assert oracle.correlation(static_map(image), oracle.static_map(image)) >= 0.99


def test_matches_them_with_another_bank_and_compression():
    image = scenery("coffee", (640, 480))
    fast = static_map(image, static__orientations=4, static__bands=3, retina__compression=True)
    plain = oracle.static_map(image, orientations=4, bands=3, compression=True)
    assert oracle.correlation(fast, plain) >= 0.99
    assert oracle.correlation(static_map(image), plain) < 0.97


@pytest.mark.parametrize(("others", "odd"), [(90, 0), (0, 45), (30, 120), (90, 60)])
@pytest.mark.parametrize("place", [(200, 160), (440, 340)])
def test_a_turned_bar_is_the_peak(others, odd, place):
    image = np.full((480, 640), 110, np.uint8)
    for x in range(80, 600, 60):
        for y in range(40, 480, 60):
            angle = np.radians(odd if (x, y) == place else others)
            half = 16 * np.array([np.cos(angle), np.sin(angle)])
            ends = [np.rint([x, y] + sign * half).astype(int) for sign in (-1, 1)]
            cv2.line(image, *ends, 230, 4, cv2.LINE_AA)
    assert np.hypot(*(peak(static_map(image)) - place)) < 20


def test_a_faint_scene_is_not_taken_for_noise():
    image = scenery("astronaut", (640, 480))
    dim = np.rint(image / 6).astype(np.uint8)
    assert oracle.correlation(static_map(dim), static_map(image)) > 0.98
