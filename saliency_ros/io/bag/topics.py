"""Finds a camera's topics in a recording. Nothing is guessed where several would fit."""

import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

from saliency_ros.errors import InputError
from saliency_ros.io.bag.recording import Recording
from saliency_ros.io.image_message import is_depth

Role = Literal["image", "camera_info", "depth", "bias", "tf", "tf_static"]


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The topics that the user has named, and what else must be found, or is kept if it is.

    Attributes:
        spelling: What the user types before the name of the image, calibration and depth topics.
    """

    image: str = ""
    camera_info: str = ""
    depth: str = ""
    needs_depth: bool = False
    keeps_depth: bool = False
    needs_tf: bool = False
    keeps_tf: bool = False
    spelling: tuple[str, str, str] = ("--topic ", "--camera-info ", "--depth ")


def first_message(recording: Recording, topic: str) -> Any:
    """A topic's first message, or None if that is damaged."""
    with suppress(InputError, StopIteration):
        return next(recording.messages([topic])).read()


def choose_topics(recording: Recording, wanted: Wanted) -> dict[str, Role]:
    """The topics to read, and what each is for."""
    first, choose = cache(partial(first_message, recording)), partial(_choose, recording)
    image_flag, info_flag, depth_flag = wanted.spelling
    pictures = _of_kind(recording, "sensor_msgs/Image", "sensor_msgs/CompressedImage")
    depths = [name for name in pictures if first(name) and is_depth(first(name))]
    cameras = [name for name in pictures if name not in depths and not _is_ours(name)]
    image = choose(image_flag, "camera", wanted.image, pictures, cameras)
    roles: dict[str, Role] = dict.fromkeys(
        _named(_of_kind(recording, "sensor_msgs/Image"), "saliency/bias"), "bias"
    )

    infos = _of_kind(recording, "sensor_msgs/CameraInfo")
    beside = image.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
    frame = first(image) and first(image).header.frame_id
    fitting = _named(infos, beside) or [
        name
        for name in infos
        if frame and first(name) and first(name).header.frame_id == frame and not _is_ours(name)
    ]
    if wanted.camera_info or fitting:
        info = choose(info_flag, "CameraInfo", wanted.camera_info, infos, fitting or infos)
        roles[info] = "camera_info"

    if wanted.needs_depth or (wanted.keeps_depth and len(depths) == 1):
        roles[choose(depth_flag, "depth", wanted.depth, pictures, depths)] = "depth"
    if wanted.needs_tf or wanted.keeps_tf:
        transforms = _transforms(recording, image)
        if wanted.needs_tf and not transforms:
            raise InputError(f"fixed_frame is set, but {recording.path} holds no transforms")
        roles |= transforms
    return roles | {image: "image"}


def _transforms(recording: Recording, image: str) -> dict[str, Role]:
    # Another robot's tree, in a namespace of its own, may use the same names for its frames.
    topics = _of_kind(recording, "tf2_msgs/TFMessage")
    ours = [name for name in topics if image.startswith(name.rpartition("/")[0] + "/")]
    return {name: "tf_static" if name.endswith("tf_static") else "tf" for name in ours or topics}


def _is_ours(topic: str) -> bool:
    return topic.split("/")[-2:-1] == ["saliency"]


def _of_kind(recording: Recording, *kinds: str) -> list[str]:
    return sorted(name for name, topic in recording.topics.items() if topic.kind in kinds)


def _named(topics: list[str], name: str) -> list[str]:
    return [topic for topic in topics if topic.strip("/") == name.strip("/")]


def _choose(
    recording: Recording, flag: str, what: str, name: str, allowed: list[str], fitting: list[str]
) -> str:
    found = (_named(allowed, name) or _named(allowed, f"{name}/compressed")) if name else fitting
    if found and (name or len(found) == 1):
        return found[0]
    if name:
        problem = f"no {what} topic {name!r}"
    else:
        problem = f"{len(fitting)} {what} topics" if fitting else f"no {what} topic"
    choices = " or ".join(flag + shlex.quote(topic) for topic in fitting)
    listed = ", ".join(f"{topic} ({kind})" for topic, (kind, _) in recording.topics.items())
    remedy = f"choose {choices}" if fitting else f"it holds {listed:.400}"
    raise InputError(f"{recording.path} has {problem}; {remedy}")
