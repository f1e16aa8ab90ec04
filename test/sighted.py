"""Attention alone, on scripted sightings whose truth is exact."""

from collections import namedtuple
from itertools import groupby

import numpy as np
from stage import LENS

from saliency_ros import Config, Face, Region
from saliency_ros.attention.attention import Attended, Attention, Told
from saliency_ros.attention.sightings import Observation
from saliency_ros.attention.steering import Orders
from saliency_ros.cameras.sphere import rotation
from saliency_ros.schedule.schedule import camera_for
from saliency_ros.simulation.room import towards

Seen = namedtuple("Seen", ["t", *Attended._fields])
RED, BLUE = [40, 40, 200] * 2, [200, 60, 40] * 2


def thing(yaw, score=1.0, cue="static", pitch=0.0, metres=2.0):
    return towards(yaw, pitch, metres), score, cue, None


def face(yaw, score=1.0, facing=1, speaking=0, changing=0, colours=(0,) * 6, **more):
    return *thing(yaw, score, "face", **more)[:3], [facing, speaking, changing, *colours]


def watch(script, seconds, head=lambda t: 0, travel=None, rate=30, tell=None, **settings):
    """What is `Seen` in each frame. With `travel` the camera has poses.

    `tell(t, orders, frames)` gives orders, and may return detections.
    """
    config = Config.load(overrides={k.replace("__", "."): v for k, v in settings.items()})
    sphere = config.projection != "pinhole"
    view = camera_for(config, (960, 1920) if sphere else (480, 640), None)
    attention, frames, before = Attention(), [], rotation(head(0))
    for index in range(round(seconds * rate)):
        t, faces, regions, signs = index / rate, [], [], {}
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotation(head(t)), travel(t) if travel else 0
        for number, (place, score, cue, its_signs) in enumerate(script(t), start=1):
            local = (place - pose[:3, 3]) @ pose[:3, :3]
            ray, side = local / np.linalg.norm(local), 0.18 * LENS.fx / np.linalg.norm(local)
            if not sphere and (ray[2] < 0 or abs(ray[0]) > 0.5):
                continue
            x, y = view.lens.pixels(ray[None])[0]
            box = (round(x - side / 2), round(y - side / 2), round(side), round(side))
            fields = {"id": number, "box": box, "point": (x, y), "direction": tuple(ray)}
            faces += [Face(**fields, score=0.9)] * (cue == "face")
            regions.append(Region(**fields, score=score, cue=cue))
            signs |= {number: its_signs} if its_signs else {}
        turn, before = before.T @ pose[:3, :3], pose[:3, :3]
        blank, orders = np.zeros((2, 2), np.float32), Orders()
        seen = Observation((*faces,), (*regions,), (), signs, blank, view, turn, travel and pose)
        detections = tell and tell(t, orders, frames)
        told = Told(round(t * 1e9), orders, detections or (), {"map": pose})
        frames.append(Seen(t, *attention(seen, 1 / rate if index else None, config, told)))
    return frames


def fixations(frames):
    """Each target's id, with the times of its first and last frame."""
    runs = groupby(frames, key=lambda frame: frame.gaze and frame.gaze.id)
    return [(number, (run := list(group))[0].t, run[-1].t) for number, group in runs]


def target_at(frames, t):
    return next(frame.gaze for frame in frames if frame.t >= t)


def events(frames, *kinds):
    """Each one's kind, id and reason."""
    return [(e.kind, e.id, e.reason) for frame in frames for e in frame.events if e.kind in kinds]


def share_on(frames, number):
    return np.mean([bool(frame.gaze) and frame.gaze.id == number for frame in frames])
