from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from saliency_ros import SaliencyError
from saliency_ros.io.transforms import TransformTree


def message(parent, child, seconds, shift=(0, 0, 0), turn=(0, 0, 0, 1)):
    stamp = Fields(sec=int(seconds), nanosec=round(seconds % 1 * 1e9))
    transform = Fields(
        translation=Fields(**dict(zip("xyz", shift, strict=True))),
        rotation=Fields(**dict(zip("xyzw", turn, strict=True))),
    )
    header = Fields(stamp=stamp, frame_id=parent)
    return Fields(transforms=[Fields(header=header, child_frame_id=child, transform=transform)])


def matrix(turn, shift):
    return np.block([[turn.as_matrix(), np.reshape(shift, (3, 1))], [np.zeros(3), 1]])


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_poses_across_branches_match_scipy(seed, share):
    rng, tree = np.random.default_rng(seed), TransformTree()
    turns, shifts = Rotation.from_quat(rng.normal(size=(4, 4))), rng.normal(size=(4, 3))
    quaternions = turns.as_quat() * rng.choice([-1, 1], (4, 1))
    tree.add(message("odom", "base", 11, shifts[1], quaternions[1]), static=False)
    tree.add(message("/odom", "/base", 10, shifts[0], quaternions[0]), static=False)
    tree.add(message("base", "eye", 0, shifts[2], quaternions[2]), static=True)
    tree.add(message("odom", "dock", 3, shifts[3], quaternions[3]), static=True)
    base = matrix(Slerp([0, 1], turns[:2])(share), shifts[0] + share * (shifts[1] - shifts[0]))
    truth = np.linalg.inv(matrix(turns[3], shifts[3])) @ base @ matrix(turns[2], shifts[2])
    assert tree.pose("eye", "dock", round((10 + share) * 1e9)) == pytest.approx(truth, abs=1e-6)


def test_it_looks_a_little_ahead_and_names_what_it_lacks():
    tree = TransformTree()
    for seconds in (50, 50.1, 5, 5.1):  # A bag has looped.
        tree.add(message("odom", "eye", seconds, (seconds, 0, 0)), static=False)
    tree.add(message("odom", "eye", 5.12, turn=(0, 0, 0, 0)), static=False)
    tree.add(message("a", "b", 0), static=True)
    tree.add(message("b", "a", 0), static=True)
    assert tree.pose("eye", "odom", 5_150_000_000)[0, 3] == pytest.approx(5.15)
    for frames, seconds, cause in (
        (("eye", "odom"), 50, "from 5.00 to 5.10 s"),
        (("eye", "map"), 5, "does not join"),
        (("a", "odom"), 5, "loop"),
    ):
        with pytest.raises(SaliencyError, match=cause):
            tree.pose(*frames, seconds * 10**9)
