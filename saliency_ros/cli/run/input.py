"""One input of `saliency run`, bag or not, cut to the range asked for."""

import time
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, starmap
from types import SimpleNamespace
from typing import Any

from saliency_ros.bags.source import Input
from saliency_ros.bags.topics import Wanted
from saliency_ros.cameras.reduced import Decoded, needed_side, pixels_of
from saliency_ros.cli.options import load_config
from saliency_ros.config import Config
from saliency_ros.errors import InputError
from saliency_ros.media.frames import EVERYTHING, Frame
from saliency_ros.media.seen_layout import seen_layout
from saliency_ros.media.sources import open_source
from saliency_ros.media.writers.writer import Processed
from saliency_ros.messages.commands import STEERING
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.messages.stream.patience import WAIT_NS
from saliency_ros.schedule.schedule import camera_for

_MOST_HELD = 4


class RunInput:
    """A bad frame ends the run of a file or a folder; in a bag it is counted, as it is live.

    Attributes:
        remarks: What was made of the input's layout.
        length: How many frames to expect, if that is known.
        config: The user's settings over the input's own layout; final once `items` has returned.
    """

    def __init__(self, name: str, arguments: Namespace, config: Config) -> None:
        self.name, self._frames, self._times_ns = name, arguments.frames, arguments.time
        wanted = Wanted(
            image=arguments.topic,
            camera_info=arguments.camera_info,
            depth=arguments.depth,
            detections=arguments.detections,
            namespace=arguments.namespace,
            needs_depth=config.gaze.use_depth,
            needs_tf=bool(config.fixed_frame),
            keeps_tf=arguments.with_inputs or bool(config.balls),
        )
        self.source = open_source(name, arguments.fps, wanted)
        placed = config.balls or {"stimulus", "settings"} & set(self.source.roles.values())
        self._waits = config.gaze.use_depth or config.fixed_frame or placed
        ends = [end for end in (self._frames.stop, self.source.length) if end is not None]
        known = ends and self._times_ns == EVERYTHING
        self.length = min(ends) - self._frames.start if known else None
        self.config, self.remarks = config, list[str]()
        if stated := self.source.layout:
            self.config = load_config(arguments, **stated).model_copy(
                update={"threads": config.threads}
            )
            in_force = self.config.values()
            if other := next((key for key in stated if stated[key] != in_force[key]), None):
                self.remarks.append(
                    f"the input states {other}={stated[other]}, but {in_force[other]} is set; "
                    "leave that setting out if the directions are wrong"
                )

    def items(self) -> Iterator[Frame | Input]:
        """The frames, among a bag's other messages. Refuses at once if there is no frame."""
        self.source.needed_side = needed_side(self.config)
        replay = partial(self.source.replay, self._frames, self._times_ns)
        frames = (item for item in replay() if isinstance(item, Frame))
        first = self._look_at(next(frames, None))
        if not self.source.roles:
            return chain([first], frames)
        return _frames_held_back(replay()) if self._waits else replay()

    def _look_at(self, first: Frame | None) -> Frame:
        if first is None:
            raise self._no_frames()
        if (seen := seen_layout(self.config, pixels_of(first.decoded))) and seen.sure:
            self.config = self.config.from_sources(None, seen.settings, self.config.values())
            self.remarks.append(f"{seen.sign}, so the run used {seen.changes}")
        camera_for(self.config, first.decoded.shape)  # Refuses a shape that cannot be its own.
        return first

    def process(self, stream: CameraStream, frames: Iterator[Frame]) -> Iterator[Processed]:
        """The frames' results. Unless the source is live, one is read while the last is running."""
        waiting: deque[tuple[Frame, dict[str, str]]] = deque()
        began, live = time.perf_counter(), self.source.live

        def arrivals() -> Iterator[tuple[Any, Decoded, int]]:
            nonlocal began
            for frame in frames:
                waiting.append((frame, stream.faults))
                began = time.perf_counter() if live else began
                yield (
                    frame.header or _header(frame),
                    frame.decoded,
                    frame.recorded_ns or frame.stamp_ns,
                )
                if waiting:  # The next frame's look-ups would change them.
                    waiting[-1] = frame, dict(stream.faults)

        for outputs in starmap(stream.process, arrivals()) if live else stream.replay(arrivals()):
            frame, faults = waiting.popleft()
            now = time.perf_counter()
            seconds, began = now - began, now
            yield Processed(frame, outputs, seconds, faults)

    def _no_frames(self) -> InputError:
        if notes := self.source.roles and self.source.notes():
            return InputError("; ".join([f"{self.name} gave no frame", *notes]))
        if self._times_ns != EVERYTHING:
            return InputError(f"{self.name} has no frame in that time, counted from its start")
        return InputError(f"{self.name} has no frame {self._frames.start}")


def _header(frame: Frame) -> Any:
    # Not made by the factory, which would load every message type for nothing.
    seconds, nanoseconds = divmod(frame.stamp_ns, 10**9)
    stamp = SimpleNamespace(sec=seconds, nanosec=nanoseconds)
    return SimpleNamespace(stamp=stamp, frame_id="camera_optical_frame")


def _frames_held_back(items: Iterator[Frame | Input]) -> Iterator[Frame | Input]:
    """Lets a frame's own depth and transforms, which are often recorded after it, go first.

    A command keeps its place among the frames.
    """
    held: deque[list[Any]] = deque()
    for item in items:
        if isinstance(item, Frame):
            held.append([item])
            continue
        waited_since_ns = 0 if item.early else item.recorded.time_ns - WAIT_NS
        while held and ((held[0][0].recorded_ns or 0) < waited_since_ns or len(held) > _MOST_HELD):
            yield from held.popleft()
        if held and item.role in (*STEERING, "settings"):
            held[-1].append(item)
        else:
            yield item
    yield from chain.from_iterable(held)
