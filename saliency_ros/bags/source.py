"""A recording as a source of frames."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from saliency_ros.bags.recording import Message, Recording
from saliency_ros.bags.storage import END_OF_TIME
from saliency_ros.bags.topics import (
    Role,
    Wanted,
    choose_topics,
    first_message,
    node_namespace,
    unused_steering,
)
from saliency_ros.cameras.resize import as_bgr
from saliency_ros.errors import InputError
from saliency_ros.media.frames import DEFAULT_RATE, EVERYTHING, Frame, Source
from saliency_ros.messages.commands import STEERING, changed_settings
from saliency_ros.messages.image_message import (
    MOST_REORDERED,
    ImageDecoder,
    as_depth_image,
    as_image_message,
    is_depth,
    video_codec,
)
from saliency_ros.messages.stamps import nanoseconds
from saliency_ros.messages.types import make

_LEAD_IN_NS = 10 * 10**9
_MOST_REASONS = 8
_INFOS = "camera_info", "depth_info"
_LASTING = "tf_static", "bias", "settings"
_NO_PICTURE = "the video gave no picture, as before a key frame"


class Input(NamedTuple):
    """A message on one of the camera's topics. One that is `early` precedes the range asked for.

    However they were recorded, depth is an `Image` and video is a `CompressedImage`. Settings are
    the changed values by name, and a command that cannot be read is None.
    """

    role: Role
    recorded: Message
    message: Any
    early: bool = False


class BagSource(Source):
    """A `Source` that also gives the calibration, depth and transforms between its frames.

    Attributes:
        looks_like_depth: Whether the pictures, though chosen, are in one of depth's encodings.
    """

    def __init__(self, path: Path, wanted: Wanted | None = None) -> None:
        self.recording = recording = Recording(path)
        wanted = wanted or Wanted()
        try:
            self.roles: dict[str, Role] = choose_topics(recording, wanted)
        except InputError:
            recording.close()
            raise
        self.topic = next(name for name, role in self.roles.items() if role == "image")
        self._namespace = node_namespace(recording, wanted, self.topic)
        self._unused = list(unused_steering(recording, wanted, self.roles))
        first = first_message(recording, self.topic)
        self.looks_like_depth = bool(first and is_depth(first))
        self.length: int = recording.topics[self.topic].length
        seconds = (recording.end_ns - recording.start_ns) / 1e9
        self.rate = min(max((self.length - 1) / seconds, 1), 1000) if seconds > 0 else DEFAULT_RATE
        self.skipped: dict[str, Counter[str]] = {}

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """See `Source`."""
        for each in self.replay(slice(start, None)):
            if isinstance(each, Frame):
                yield replace(each, decoded=as_bgr(each.image))

    def replay(
        self, frames: slice = EVERYTHING, times_ns: slice = EVERYTHING
    ) -> Iterator[Input | Frame]:
        """Each message, and after an image its frame. Times count from the start of the bag."""
        self.skipped.clear()
        images = ImageDecoder(chosen=self.looks_like_depth, needed_side=self.needed_side)
        decoder = _FrameDecoder(self._skip, images)
        start, stop, index = frames.start or 0, frames.stop or END_OF_TIME, -1
        for recorded, early in self._messages(times_ns):
            role = self.roles[recorded.topic]
            index += role == "image" and not early
            if index >= stop:
                break
            early = early or (start > 0 and index < start)
            if early and role in STEERING:  # Ids start from 1 in the range.
                continue
            try:
                message = self._read(role, recorded)
            except InputError as error:
                if not early:
                    self._skip(str(error), recorded.topic)
                if role not in STEERING:
                    continue
                message = None
            yield (given := Input(role, recorded, message, early))
            if role == "image":
                yield from decoder.decode(given, index)
        else:
            if times_ns == EVERYTHING and (lost := self.length - max(index + 1, start)) > 0:
                self._skip("lost in a damaged part of the file", count=lost)
        yield from decoder.finish()

    def _read(self, role: Role, recorded: Message) -> Any:
        message = as_image_message(make, recorded.read())
        if role == "settings":
            return changed_settings(message, self._namespace)
        return as_depth_image(make, message) if role == "depth" else message

    def _skip(self, reason: str, topic: str = "", count: int = 1) -> None:
        """Counts messages that could not be used; frames, unless another topic is named."""
        reasons = self.skipped.setdefault(topic or self.topic, Counter())
        reasons[reason if reason in reasons or len(reasons) < _MOST_REASONS else "other"] += count

    def notes(self) -> list[str]:
        """What is wrong with the recording, and what was skipped."""
        skips = [
            f"skipped {count} on {topic}: {reason}"
            for topic, reasons in self.skipped.items()
            for reason, count in reasons.items()
        ]
        return [*self.recording.faults, *skips, *self._unused]

    def close(self) -> None:
        """See `Source`."""
        self.recording.close()

    def _messages(self, times_ns: slice) -> Iterator[tuple[Message, bool]]:
        """Those in the range, after the early ones that a node running all along would know."""
        recording = self.recording
        start_ns = min(recording.start_ns + (times_ns.start or 0), END_OF_TIME)
        stop_ns = min(recording.start_ns + (times_ns.stop or END_OF_TIME), END_OF_TIME)
        lead_in_ns = max(start_ns - _LEAD_IN_NS, 0)
        others = self.roles.keys() - {self.topic}
        infos = [name for name in others if self.roles[name] in _INFOS]
        lasting = {name for name in others if self._is_latched(name)}
        if video_codec(first_message(recording, self.topic)):
            lasting.add(self.topic)
        early = chain(
            # Drivers send a calibration just after its image, too late for the first.
            *(islice(recording.messages([name]), 1) for name in sorted(infos)),
            recording.messages(lasting, 0, lead_in_ns),
            recording.messages(others | lasting, lead_in_ns, start_ns),
        )
        yield from ((message, True) for message in early)
        yield from ((each, False) for each in recording.messages(self.roles, start_ns, stop_ns))

    def _is_latched(self, topic: str) -> bool:
        role, length = self.roles[topic], self.recording.topics[topic].length
        return role in _LASTING or (role in _INFOS and length < self.length / 2)


class _FrameDecoder:
    """Gives every image message's frame, or a reason, though video may hold a picture back."""

    def __init__(self, skip: Callable[[str], None], decoder: ImageDecoder) -> None:
        self._skip, self._decoder = skip, decoder
        self._awaited: dict[int, tuple[Input, int]] = {}

    def decode(self, given: Input, index: int) -> Iterator[Frame]:
        try:
            pictures = self._decoder.unpack(given.message)
        except InputError as error:
            return self._give_up(given, str(error))
        self._awaited[id(given.message.header)] = given, index
        if len(self._awaited) > MOST_REORDERED:
            self._give_up(self._awaited.pop(next(iter(self._awaited)))[0], _NO_PICTURE)
        yield from self._frames(pictures)

    def finish(self) -> Iterator[Frame]:
        with suppress(InputError):
            yield from self._frames(self._decoder.flush())
        for given, _ in self._awaited.values():
            self._give_up(given, _NO_PICTURE)

    def _frames(self, pictures: list[Any]) -> Iterator[Frame]:
        for picture in pictures:
            given, index = self._awaited.pop(id(picture.header), (None, 0))
            if given is None or given.early:
                continue
            try:
                image = self._decoder.for_the_model(picture)
            except InputError as error:
                self._skip(str(error))
                continue
            header, recorded_ns = picture.header, given.recorded.time_ns
            stamp_ns = nanoseconds(header.stamp) or recorded_ns
            yield Frame(index, stamp_ns, image, header=header, recorded_ns=recorded_ns)

    def _give_up(self, given: Input, reason: str) -> None:
        if not given.early:
            self._skip(reason)
