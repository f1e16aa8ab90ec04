from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from saliency_ros import SaliencyError
from saliency_ros.messages.stream.transforms import TransformTree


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


def tree_of(*seconds):
    """The eye's x is the time of its sample."""
    tree = TransformTree()
    for each in seconds:
        tree.add(message("odom", "eye", each, (each, 0, 0)), static=False)
    return tree


def x_at(tree, seconds):
    return pytest.approx(tree.pose("eye", "odom", round(seconds * 1e9))[0, 3])


@pytest.mark.parametrize("late", [[49.5], [45], [45, 45.1], [3], [0, 0]])
def test_late_samples_erase_nothing(late):
    tree = tree_of(49, 50, *late)
    assert x_at(tree, 49.25) == 49.25
    if late[0] > 40:
        assert x_at(tree, late[0] + 0.05) == late[0] + 0.05


def test_the_tree_gets_over_a_loop_and_a_sample_from_the_future():
    assert x_at(tree_of(50, 50.1, 5, 5.1), 5.05) == 5.05
    assert x_at(tree_of(5, 5.1, 9000, 5.2), 5.15) == 5.15


def test_when_the_images_go_back_a_little_the_future_is_forgotten():
    tree = tree_of(4, 6, 8)
    tree.add(message("odom", "eye", 4, (-1, 0, 0)), static=False)
    tree.rewind(4 * 10**9)
    tree.add(message("odom", "eye", 7, (-4, 0, 0)), static=False)
    assert x_at(tree, 6) == -3


def test_a_frame_that_changes_its_parent_keeps_its_past():
    tree = tree_of(1, 2)
    tree.add(message("odom", "hand", 0, (10, 0, 0)), static=True)
    tree.add(message("hand", "eye", 3, (1, 0, 0)), static=False)
    assert [x_at(tree, each) for each in (1.5, 2.5, 3)] == [1.5, 2, 11]


def test_a_stamp_of_zero_asks_for_the_latest_common_time():
    tree = tree_of(1, 5)
    for seconds in (1, 2):
        tree.add(message("eye", "lens", seconds, (0, 1, 0)), static=False)
    assert tree.pose("lens", "odom", 0)[:3, 3] == pytest.approx([2, 1, 0])


def test_it_ignores_what_tf2_ignores_and_names_what_it_lacks():
    tree = tree_of(5, 5.1)
    tree.add(message("odom", "eye", 5.2, turn=(0, 0, 0, 0)), static=False)
    for parent in ("eye", ""):
        tree.add(message(parent, "eye", 0), static=True)
    tree.add(message("a", "b", 0), static=True)
    tree.add(message("b", "a", 0), static=True)
    for frames, seconds, cause in (
        (("eye", "odom"), 5.15, "from 5.00 to 5.10 s"),
        (("eye", "map"), 5, "does not join"),
        (("a", "odom"), 5, "loop"),
    ):
        with pytest.raises(SaliencyError, match=cause):
            tree.pose(*frames, round(seconds * 1e9))


def test_frames_that_trackers_have_given_up_make_room_for_new_ones():
    tree = TransformTree()
    tree.add(message("base", "eye", 0), static=True)
    for second in range(1, 10_100):
        tree.add(message("eye", f"face_{second}", second, (1, 0, 0)), static=False)
    assert tree.pose(f"face_{second}", "base", 0)[0, 3] == 1
