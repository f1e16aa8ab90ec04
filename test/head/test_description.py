"""The head that a URDF describes, against that URDF's own forward kinematics."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from heads import CAMERA, JOINTS, START, controller, limit, plain_head, standing, urdf
from scipy.spatial.transform import Rotation
from stage import degrees_between

from saliency_ros.head.controller import HeadController
from saliency_ros.head.settings import HeadSettings

QUARTER, WIDE = np.pi / 2, limit(-3, 3, 1)
HEADS = {
    "tilt about z, as on TIAGo": [
        (JOINTS[0], "revolute", (0.18, 0, 1), (0, 0, 0), (0, 0, 1), WIDE),
        (JOINTS[1], "revolute", (0.005, 0, 0.1), (QUARTER, 0, 0), (0, 0, 1), WIDE),
        ("mount", "fixed", (0.09, 0.08, 0), (-QUARTER, 0, 0), (0, 0, 0), ""),
        ("camera", "fixed", (0, 0.02, 0), (-QUARTER, 0, -QUARTER), (0, 0, 0), ""),
    ],
    "hanging, facing left, with a camera askew on its side": [
        ("mast", "fixed", (0, 0.1, 1.3), (np.pi, 0, 1.2), (0, 0, 0), ""),
        (JOINTS[0], "continuous", (0.1, 0, 0), (0, 0, 0), (0, 0, 2), ""),
        (JOINTS[1], "revolute", (0.14, 0.03, 0.05), (0, 0, 0), (0, -1, 0), WIDE),
        ("mount", "fixed", (0.05, 0.02, -0.1), (QUARTER, 0.3, 0.2), (0, 0, 0), ""),
        ("camera", "fixed", (0, 0, 0), (-QUARTER, 0, -QUARTER), (0, 0, 0), ""),
    ],
}


def camera_pose(chain, angles):
    place, turn = np.zeros(3), Rotation.identity()
    for name, _, xyz, rpy, axis, _ in chain:
        place, turn = place + turn.apply(xyz), turn * Rotation.from_euler("xyz", rpy)
        if name in JOINTS:
            turn *= Rotation.from_rotvec(axis / np.linalg.norm(axis) * angles[JOINTS.index(name)])
    return place, turn


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize("settings", [{}, {"tilt__zero": 0.2}, {"camera__frame_axes": "body"}])
def test_one_move_faces_a_near_point(name, settings):
    chain, start, head = HEADS[name], (0.3, -0.2), controller(**settings)
    point, ahead = np.array([0.25, -0.15, 0.5]), (0, 0, 1)
    if "camera__frame_axes" in settings:
        chain = [*chain[:-1], ("camera", "fixed", (0, 0, 0), (0, 0, 0), (0, 0, 0), "")]
        point, ahead = point[::-1], (1, 0, 0)
    head.on_description(urdf(chain))
    standing(head, start).on_target(START, point, START, CAMERA)
    (before, turned), (after, turn) = (
        camera_pose(chain, e) for e in (start, head.step(START).angles)
    )
    assert degrees_between(turn.apply(ahead), before + turned.apply(point) - after) < 0.05
    home = camera_pose(chain, (head.settings.pan.home, 0))[1].apply(ahead)
    assert abs(np.arctan2(home[1], home[0])) < 0.25 and not head.description_fault


def test_what_the_user_gave_beats_it(capsys):
    chain = plain_head(pan_axis=(0, 0, -1))
    soft = '<safety_controller k_velocity="1" soft_lower_limit="-0.4" soft_upper_limit="0.9"/>'
    chain[1] = (*chain[1][:5], limit(-0.5, 0.6, 1000) + soft)
    given = {"pan.max": 1.57, "pan.min": -0.3}
    head = HeadController(HeadSettings.from_sources(None, given), given)
    head.on_description(urdf(chain))
    pan, tilt = head.settings.joints
    assert (pan.sign, pan.min, pan.max, pan.speed) == (-1, -0.3, 1.57, 0.8)
    assert (tilt.sign, tilt.min, tilt.max, tilt.speed) == (1, -0.4, 0.6, 1.5)
    assert head.frames.camera == CAMERA and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "not a URDF"),
        ("<robot name='r'><joint/></robot>", "not a URDF"),
        (urdf(plain_head()).replace(JOINTS[0], "neck_yaw"), "neck_yaw"),
        (urdf(plain_head(pan_axis=(0, 0, 0))), "no direction"),
        (urdf(plain_head(pan_axis=(1, 0, 0))), "upright"),
        (urdf(plain_head(pan=(1, -1, 1))), "above its max"),
        (urdf(plain_head(pan=("nan", 1, 1))), "pan.min"),
        (urdf([plain_head()[i] for i in (1, 0, 2)]), "swapped"),
        (urdf(plain_head()).replace('parent link="base_link', f'parent link="{CAMERA}'), "loop"),
        (urdf(plain_head()).replace(f"{-QUARTER} 0.0 {-QUARTER}", "0 0 0"), "frame_axes"),
    ],
    ids=lambda each: each[:12],
)
def test_a_description_that_cannot_be_used_is_named_and_changes_nothing(text, named):
    head = controller()
    head.on_description(text)
    assert named in head.description_fault and head.settings == HeadSettings()


@pytest.mark.parametrize("name", ["tiago", "stretch", "two_servos"])
def test_the_shipped_heads_are_valid_settings(name):
    document = yaml.safe_load((Path(__file__).parents[2] / f"config/head_{name}.yaml").read_text())
    assert (
        HeadSettings.from_sources(None, document["/**/head"]["ros__parameters"]) != HeadSettings()
    )
