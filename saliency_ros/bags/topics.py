"""Finds a camera's topics in a recording. Nothing is guessed where several would fit."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from saliency_ros.bags.recording import Recording
from saliency_ros.errors import InputError
from saliency_ros.messages.commands import STEERING, changed_settings
from saliency_ros.messages.image_message import TRANSPORTS, as_image_message, is_depth, is_infrared
from saliency_ros.messages.types import make

Role = str
"""image, camera_info, depth, depth_info, bias, tf, tf_static, settings, or one of `STEERING`."""

_COMMANDS = STEERING | {"bias": ("saliency/bias", ("sensor_msgs/Image",))}


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The topics that the user has named, and what else must be found, or is kept if it is.

    Attributes:
        namespace: That of the node whose commands are replayed.
        spelling: What the user types before each of the first five.
    """

    image: str = ""
    camera_info: str = ""
    depth: str = ""
    detections: str = ""
    namespace: str = ""
    needs_depth: bool = False
    keeps_depth: bool = False
    needs_tf: bool = False
    keeps_tf: bool = False
    spelling: tuple[str, ...] = (
        "--topic ",
        "--camera-info ",
        "--depth ",
        "--detections ",
        "--namespace ",
    )


def first_message(recording: Recording, topic: str) -> Any:
    """A topic's first message, or None if that is damaged."""
    with suppress(InputError, StopIteration):
        return as_image_message(make, next(recording.messages([topic])).read())


def choose_topics(recording: Recording, wanted: Wanted) -> dict[str, Role]:
    """The topics to read, and what each is for."""
    first, choose = cache(partial(first_message, recording)), partial(_choose, recording)
    image_flag, info_flag, depth_flag, *_ = wanted.spelling
    pictures = _of_kind(recording, *TRANSPORTS.values())
    as_depth = [name for name in pictures if first(name) and is_depth(first(name))]
    depths = [name for name in as_depth if not is_infrared(name)]
    cameras = [name for name in pictures if name not in as_depth and not _is_ours(name)]
    cameras = cameras or [name for name in as_depth if is_infrared(name)]
    if depths and not (cameras or wanted.image):
        raise InputError(
            f"{recording.path} has no camera topic, only depth; to take that as a picture, "
            f"choose {_choices(image_flag, depths)}"
        )
    image = choose(image_flag, "camera", wanted.image, pictures, cameras)
    roles = _steering(recording, wanted, node_namespace(recording, wanted, image))
    placed = bool({"stimulus", "settings"} & set(roles.values()))

    infos = _of_kind(recording, "sensor_msgs/CameraInfo")

    def frame_of(topic: str) -> str:
        return str(first(topic).header.frame_id) if first(topic) else ""

    def infos_of(topic: str) -> list[str]:
        base, frame = _without_transport(topic.removesuffix("/compressedDepth")), frame_of(topic)
        return _named(infos, base.rpartition("/")[0] + "/camera_info") or [
            name for name in infos if frame and frame_of(name) == frame and not _is_ours(name)
        ]

    fitting = infos_of(image)
    if wanted.camera_info or fitting:
        info = choose(info_flag, "CameraInfo", wanted.camera_info, infos, fitting or infos)
        roles[info] = "camera_info"

    if wanted.needs_depth or (wanted.keeps_depth and len(depths) == 1):
        depth = choose(depth_flag, "depth", wanted.depth, pictures, depths)
        roles[depth] = "depth"
        if len(own := infos_of(depth)) == 1:
            roles.setdefault(own[0], "depth_info")
    unaligned = wanted.needs_depth and frame_of(depth) != frame_of(image)
    if wanted.needs_tf or wanted.keeps_tf or unaligned or placed:
        transforms = _transforms(recording, image)
        if wanted.needs_tf and not transforms:
            raise InputError(f"fixed_frame is set, but {recording.path} holds no transforms")
        roles |= transforms
    return roles | {image: "image"}


def node_namespace(recording: Recording, wanted: Wanted, image: str) -> str:
    """That of the recorded node: the one named, or the innermost that holds the images too."""
    found = {name.rpartition("/saliency/")[0] for name in recording.topics}
    around = [each for each in found if image.startswith(f"{each}/")]
    return (wanted.namespace or max(around, key=len, default="")).strip("/")


def unused_steering(recording: Recording, wanted: Wanted, roles: dict[str, Role]) -> Iterator[str]:
    """A line for each topic that may have steered this camera's node, and is not replayed."""
    for role, (name, kinds) in STEERING.items():
        if role in roles.values() or wanted.namespace:
            continue
        for topic in _of_kind(recording, *kinds):
            if role == "detections" and not _is_ours(topic):
                yield f"{topic} is not used; to use it, add {_choices(wanted.spelling[3], [topic])}"
            elif topic.endswith(f"/{name}"):
                choice = _choices(wanted.spelling[4], [topic.removesuffix(f"/{name}") or "/"])
                yield f"{topic} is not used; to use it, add {choice}"


def _steering(recording: Recording, wanted: Wanted, namespace: str) -> dict[str, Role]:
    topics = {
        role: _named(_of_kind(recording, *kinds), f"{namespace}/{name}")
        for role, (name, kinds) in _COMMANDS.items()
    }
    if wanted.detections:
        allowed = _of_kind(recording, *STEERING["detections"][1])
        what = wanted.spelling[3], "detections", wanted.detections
        topics["detections"] = [_choose(recording, *what, allowed, allowed)]
    events = _named(_of_kind(recording, "rcl_interfaces/ParameterEvent"), "parameter_events")
    for message in recording.messages(events):
        with suppress(InputError):
            if changed_settings(message.read(), namespace):
                topics["settings"] = events
                break
    return {topic: role for role, found in topics.items() for topic in found}


def _transforms(recording: Recording, image: str) -> dict[str, Role]:
    # Another robot's tree, in a namespace of its own, may use the same names for its frames.
    topics = _of_kind(recording, "tf2_msgs/TFMessage")
    ours = [name for name in topics if image.startswith(name.rpartition("/")[0] + "/")]
    return {name: "tf_static" if name.endswith("tf_static") else "tf" for name in ours or topics}


def _without_transport(topic: str) -> str:
    base, _, last = topic.rpartition("/")
    return base if last != "raw" and last in TRANSPORTS else topic


def _choices(flag: str, topics: list[str]) -> str:
    return " or ".join(flag + shlex.quote(topic) for topic in topics)


def _is_ours(topic: str) -> bool:
    return topic.split("/")[-2:-1] == ["saliency"] or topic.startswith("/humans/")


def _of_kind(recording: Recording, *kinds: str) -> list[str]:
    return sorted(name for name, topic in recording.topics.items() if topic.kind in kinds)


def _named(topics: list[str], name: str) -> list[str]:
    return [topic for topic in topics if topic.strip("/") == name.strip("/")]


def _choose(
    recording: Recording, flag: str, what: str, name: str, allowed: list[str], fitting: list[str]
) -> str:
    spellings = [name, *(f"{name}/{transport}" for transport in TRANSPORTS)]
    found = [topic for each in spellings for topic in _named(allowed, each)] if name else fitting
    if found and (name or len(found) == 1):
        return found[0]
    if name:
        problem = f"no {what} topic {name!r}"
    else:
        problem = f"{len(fitting)} {what} topics" if fitting else f"no {what} topic"
    listed = ", ".join(f"{topic} ({kind})" for topic, (kind, _) in recording.topics.items())
    remedy = f"choose {_choices(flag, fitting)}" if fitting else f"it holds {listed:.400}"
    raise InputError(f"{recording.path} has {problem}; {remedy}")
