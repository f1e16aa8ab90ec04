"""What the head's tests share: a loop with simulated servos, and a robot's geometry and URDF."""

from collections import deque
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from saliency_ros import SaliencyError
from saliency_ros.head.controller import HeadController
from saliency_ros.head.settings import HeadSettings
from saliency_ros.simulation.servos import CYCLE, Servos

START = 1000.0
JOINTS = ["head_pan_joint", "head_tilt_joint"]
CAMERA = "camera_optical_frame"
TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def camera_axes(joints):
    """REP 103: pan about z, which is up; then tilt about y, which is left. In optical axes."""
    return TO_BODY.T @ Rotation.from_euler("ZY", joints).as_matrix() @ TO_BODY


def controller(**settings):
    named = {name.replace("__", "."): value for name, value in settings.items()}
    return HeadController(HeadSettings.from_sources(None, named))


def by_name(angles):
    return dict(zip(JOINTS, angles, strict=True))


def standing(head, angles=(0, 0)):
    """It has heard these angles up to `START`."""
    for now in START + np.linspace(-0.4, 0, 9):
        head.on_joints(now, by_name(angles), now)
    return head


def oracle(truth, noise=0.0):
    rng = np.random.default_rng(0)
    return lambda t, axes: (truth(t) + np.radians(rng.normal(0, noise, 3))) @ axes


def run(
    head, see, seconds, rate=30, latency=0.1, cue=None, late=0.0, signs=1, servos=None, **hooks
):
    """Each moment and the joints then. `see(t, axes)` is the target in the camera, or None.

    Hooks:
        each: Is given the moment, the clock and the servos, on every cycle.
        report: Gives the joint states for a moment and the true angles, as a list of mappings.
        send: Delivers a move at a time, in place of `servos.move`.
    """
    servos, in_flight, log = servos or Servos(), deque(), []
    report, send = hooks.get("report"), hooks.get("send", servos.move)
    standing(head) if report is None else None
    for cycle in range(round(seconds / CYCLE)):
        t, now = cycle * CYCLE, START + cycle * CYCLE
        joints = servos.state(now)[0]
        log.append((t, *(joints * signs)))
        if cycle % 2 == 0:
            for angles in report(t, joints) if report else [by_name(joints)]:
                head.on_joints(now, angles, now)
        if "each" in hooks:
            hooks["each"](t, now, servos)
        takes_a_picture = (cycle * rate) % 100 < rate
        if takes_a_picture and (point := see(t, camera_axes(joints * signs))) is not None:
            in_flight.append((now, head.on_target, point))
        if cue and cycle % 20 == 0 and (point := cue(t)) is not None:
            in_flight.append((now, head.on_cue, point))
        due = cycle % (2 if head.is_commanded else 5) == 0
        while in_flight and in_flight[0][0] + latency <= now + 1e-6:
            stamp, take, point = in_flight.popleft()
            with suppress(SaliencyError) if report else nullcontext():
                take(stamp + late, point, now)
            due = True
        if due and (move := head.step(now)):
            send(move, now)
    return np.array(log)[:, 0], np.array(log)[:, 1:]


def errors(times, joints, truth):
    """Each moment, and the degrees between the camera's axis and `truth(moment)`."""
    axes = Rotation.from_euler("ZY", joints).apply([1, 0, 0]) @ TO_BODY
    places = np.array([truth(t) for t in times])
    across = np.linalg.norm(np.cross(axes, places), axis=1)
    return times, np.degrees(np.arctan2(across, (axes * places).sum(axis=1)))


def top_speed(times, joints):
    """Of either joint, from one sample to the next."""
    return (np.abs(np.diff(joints, axis=0)) / np.diff(times)[:, None]).max()


def transform(parent, child, stamp, place=(0, 0, 0), turn=None, make=SimpleNamespace):
    """A `TransformStamped`'s fields, in a new `make()`."""
    link, turn = make(), (turn or Rotation.identity()).as_quat()
    if make is SimpleNamespace:
        link.header, link.transform = make(stamp=make()), make(translation=make(), rotation=make())
    link.header.frame_id, link.child_frame_id = parent, child
    link.header.stamp.sec, link.header.stamp.nanosec = divmod(round(stamp * 1e9), 10**9)
    for part, values in ((link.transform.translation, place), (link.transform.rotation, turn)):
        for name, value in zip("xyzw", values, strict=False):
            setattr(part, name, float(value))
    return link


def moving_links(stamp, joints, base_yaw=0.0, make=SimpleNamespace):
    """From `odom` down to the tilt link."""
    links = [
        ("odom", "base_link", "z", base_yaw, (0, 0, 0)),
        ("base_link", "pan_link", "z", joints[0], (0, 0, 1)),
        ("pan_link", "tilt_link", "y", joints[1], (0, 0, 0)),
    ]
    return [
        transform(parent, child, stamp, place, Rotation.from_euler(axis, angle), make)
        for parent, child, axis, angle, place in links
    ]


def camera_link(make=SimpleNamespace):
    return transform("tilt_link", CAMERA, 0, turn=Rotation.from_matrix(TO_BODY), make=make)


def urdf(joints):
    """A chain of (name, type, xyz, rpy, axis, further tags). The last link is the camera's."""
    links = ["base_link", *(f"{each[0]}_link" for each in joints[:-1]), CAMERA]
    parts = [f'<link name="{each}"/>' for each in links]
    for (name, kind, xyz, rpy, axis, tags), parent, child in zip(
        joints, links, links[1:], strict=False
    ):
        xyz, rpy, axis = (" ".join(str(float(e)) for e in each) for each in (xyz, rpy, axis))
        parts.append(
            f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{tags}</joint>'
        )
    head = '<?xml version="1.0" encoding="utf-8"?><robot name="r"><ros2_control name="c"/>'
    return f"{head}{''.join(parts)}</robot>"


def limit(lower, upper, velocity):
    return f'<limit lower="{lower}" upper="{upper}" velocity="{velocity}" effort="1"/>'


def plain_head(pan_axis=(0, 0, 1), pan=(-1.0, 1.2, 0.8)):
    """The chain of a head that follows REP 103."""
    optical = (-np.pi / 2, 0, -np.pi / 2)
    return [
        (JOINTS[0], "revolute", (0, 0, 1), (0, 0, 0), pan_axis, limit(*pan)),
        (JOINTS[1], "revolute", (0, 0, 0), (0, 0, 0), (0, 1, 0), limit(-0.5, 0.6, 2)),
        ("camera", "fixed", (0, 0, 0), optical, (0, 0, 0), ""),
    ]
