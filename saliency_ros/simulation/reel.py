"""Plays a source in a loop, and decodes it beside the thread that shows it."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle, pairwise
from queue import Empty, Queue

from saliency_ros.cameras.resize import resized
from saliency_ros.errors import InputError
from saliency_ros.media.frames import Source
from saliency_ros.media.writers.overlay import Picture

_AHEAD, _LONGEST_PAUSE, _MOST_WAITED = 3, 1.0, 2.0
_MOST_BYTES = 400 * 2**20


class Reel:
    """Where decoding would take over half a core, the source plays slowly instead.

    A short clip is kept, and goes to and fro, since at a cut everyone would vanish at once.

    Attributes:
        picture: The present one. All have the size of the first.
    """

    def __init__(self, source: Source, first: Picture) -> None:
        self._source, self.picture = source, first
        self._queue: Queue[tuple[float, Picture] | Exception] = Queue(_AHEAD)
        self._next: tuple[float, Picture] | None = None
        self._owed = self._waited = 0.0
        self._is_long = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._decode, daemon=True)
        self._thread.start()

    @property
    def is_slow(self) -> bool:
        """Whether it has fallen well behind, and will go on doing so."""
        return self._is_long and self._waited > _MOST_WAITED and not self._source.live

    def advance(self, seconds: float) -> None:
        """Goes to the picture that is nearest to so much later. Raises what the source raised."""
        self._owed += seconds
        while upcoming := self._next or self._take():
            if upcoming[0] > self._owed + min(upcoming[0], seconds) / 2:
                self._next = upcoming
                return
            self._owed, self.picture, self._next = self._owed - upcoming[0], upcoming[1], None
        if self._owed > (allowed := 2 / self._source.rate):
            self._owed, self._waited = allowed, self._waited + self._owed - allowed

    def close(self) -> None:
        """Returns once the source is left alone."""
        self._stopping.set()
        with suppress(Empty):
            self._queue.get_nowait()
        self._thread.join()

    def _take(self) -> tuple[float, Picture] | None:
        try:
            taken = self._queue.get_nowait()
        except Empty:
            return None
        if isinstance(taken, Exception):
            raise taken
        return taken

    def _decode(self) -> None:
        try:
            began = time.thread_time()
            for each in self._for_ever():
                spent, began = time.thread_time() - began, time.thread_time()
                if self._stopping.wait(0 if self._source.live else spent):
                    return
                self._queue.put(each)
        except Exception as error:  # It belongs to whoever shows the pictures.
            if not self._stopping.is_set():
                self._queue.put(error)

    def _for_ever(self) -> Iterator[tuple[float, Picture]]:
        """Each picture, after the seconds between the last one and it."""
        most = _MOST_BYTES // self.picture.nbytes
        while True:
            kept: list[tuple[float, Picture]] = []
            count = 0
            for count, each in enumerate(self._once(), 1):
                self._is_long = count > most or self._source.live
                kept = [] if self._is_long else [*kept, each]
                yield each
            if not count:
                raise InputError("the source has no more frames")
            if kept:
                back = [(later[0], each[1]) for later, each in pairwise(reversed(kept))]
                yield from cycle(back + kept[1:] or kept)

    def _once(self) -> Iterator[tuple[float, Picture]]:
        source, last_ns, (height, width) = self._source, None, self.picture.shape[:2]
        for frame in source.frames():
            seconds = 0.0 if last_ns is None else (frame.stamp_ns - last_ns) / 1e9
            seconds = seconds if 0 < seconds <= _LONGEST_PAUSE else 1 / source.rate
            last_ns = frame.stamp_ns
            yield 0.0 if source.live else seconds, resized(frame.image, (height, width))
