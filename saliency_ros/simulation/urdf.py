"""Describes the simulated head as a robot would, so that `head_node` learns its limits."""

import numpy as np

from saliency_ros.cameras.lens import Points
from saliency_ros.head.settings import HeadSettings

ROOM_FRAME, CAMERA_FRAME = "room", "camera_optical_frame"


def urdf(head: HeadSettings, reach: Points) -> str:
    """For a `World`'s reach. By REP 103 a rising pan turns left, and a rising tilt looks down."""
    links = ROOM_FRAME, "pan_link", "tilt_link", CAMERA_FRAME
    joints = [
        f'<joint name="{joint.joint}" type="revolute"><parent link="{parent}"/>'
        f'<child link="{child}"/><axis xyz="{axis}"/>'
        f'<limit lower="{-most}" upper="{-least}" velocity="{joint.speed}" effort="1"/></joint>'
        for joint, parent, child, axis, (least, most) in zip(
            head.joints, links, links[1:], ("0 0 1", "0 1 0"), np.radians(reach), strict=False
        )
    ]
    camera = (
        f'<joint name="camera_joint" type="fixed"><parent link="{links[2]}"/>'
        f'<child link="{links[3]}"/><origin rpy="{-np.pi / 2} 0 {-np.pi / 2}"/></joint>'
    )
    parts = [*(f'<link name="{each}"/>' for each in links), *joints, camera]
    return "\n".join(['<robot name="simulated_head">', *parts, "</robot>"])
