import numpy as np
import pytest
from sphere import axes

from saliency_ros import Config
from saliency_ros.cameras.sphere import view_rays
from saliency_ros.cameras.spherical import SphericalCamera
from saliency_ros.cameras.view_pixels import view_pixels


@pytest.mark.parametrize("projection", ["equirectangular", "dual_fisheye"])
def test_a_view_is_exact_in_every_direction_and_cheap_in_most(projection):
    camera, counts = SphericalCamera(Config(projection=projection), (960, 1920)), []
    shape, halves = (120, 160), (0.2, 0.15)
    for yaw, pitch in [(0, 0), (30, -20), (-45, 40), (90, 0), (78.6, 0), (180, 5), (10, 89)]:

        def pixels(rays, turn=axes(yaw, pitch)):  # noqa: B008
            counts.append(rays[..., 0].size)
            return camera.pixels(rays @ turn.T)

        exact = camera.pixels(view_rays(shape, *halves) @ axes(yaw, pitch).T)
        assert np.abs(view_pixels(pixels, shape, halves) - exact).max() < 0.07
    assert max(counts[:3]) < 120 * 160 / 10 and 120 * 160 in counts
