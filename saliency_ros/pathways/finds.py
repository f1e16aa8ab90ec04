"""From our network's second output to boxes of people and faces."""

import math
from collections import deque
from functools import cache
from typing import NamedTuple

from saliency_ros.compute.device import Device, Network, Work
from saliency_ros.compute.kernel import Array, Scalar, columns, f32, kernel, rows
from saliency_ros.compute.sampling import clamp
from saliency_ros.config import Config
from saliency_ros.frame import Frame
from saliency_ros.networks.network_file import (
    FACE_CHANNELS,
    FINDS,
    FINDS_STRIDE,
    PERSON_CHANNELS,
    SaliencyNetwork,
)
from saliency_ros.networks.weights import load_network
from saliency_ros.pathways.faces.boxes import (
    CONFIDENCE,
    FACE_OVERLAP,
    HITS_PER_PROBABILITY,
    MARKS,
    WIDTH,
    Shortlist,
)
from saliency_ros.pathways.network_input import NetworkInput


class Kind(NamedTuple):
    """People or faces.

    Attributes:
        lift: Added to the logit. The network's score also foretells how well its box fits, and so
            runs low; this brings it to the scale of YuNet's.
        overlap: The most of a box that may lie in a better one.
    """

    channels: slice
    lift: float
    overlap: float


PERSON, FACE = Kind(PERSON_CHANNELS, 1.4, 0.7), Kind(FACE_CHANNELS, 1.3, FACE_OVERLAP)
_FAINTEST = 0.01
BENEFIT_OF_THE_DOUBT = 0.4
"""The share of `people.min_score` that is enough for someone who was just seen."""

_MOST_DOUBTS = 3
"""So many runs are brought forward for someone who may be walking in."""


@cache
def shipped_finder() -> SaliencyNetwork:
    """The shipped network with the finds as its only output."""
    network = load_network("")
    return SaliencyNetwork(network.only(FINDS), network.size)


def finds_for(device: Device, count: int, shape: tuple[int, int]) -> Array:
    """Room for the finds of `count` pictures, which the network takes at `shape`."""
    return device.zeros((count, FACE_CHANNELS.stop, *(side // FINDS_STRIDE for side in shape)))


class Finder:
    """Runs the `shipped_finder` on a uint8 H×W×3 frame, at the size it knows or `as_it_is`."""

    def __init__(
        self, device: Device, network: Network, frame: Array, as_it_is: bool = False
    ) -> None:
        shape = frame.shape[:2] if as_it_is else shipped_finder().size.for_image(frame.shape)
        self._network, self._input = network, NetworkInput(device, frame, shape)
        self.finds = finds_for(device, 1, shape)

    def __call__(self) -> None:
        """Fills `finds`."""
        self._network(self.finds, self._input()[None])


class Finds:
    """Lists the things of one kind in `finds`, in the pixels of pictures of `shape`.

    With `guesses`, a list that would be short is filled up with a few far under `min_score`.
    """

    def __init__(
        self,
        device: Device,
        finds: Array,
        kind: Kind,
        shape: tuple[int, int],
        min_score: float,
        *,
        guesses: bool = False,
    ) -> None:
        self._device, self._finds = device, finds
        count, _, down, across = finds.shape
        fields = kind.channels.stop - kind.channels.start + 1
        least = HITS_PER_PROBABILITY * min_score * guesses
        self.shortlist = Shortlist(device, (count, fields, down * across), kind.overlap, least)
        self._first = kind.channels.start
        self._cell = device.array([shape[1] / across, shape[0] / down])
        odds = _FAINTEST if guesses else min_score / max(1 - min_score, 1e-9)
        self._scoring = device.array([kind.lift, math.log(odds)])

    def __call__(self) -> None:
        """Runs on the finds as they are now."""
        boxes = self.shortlist.candidates
        self._device.run(_decode, boxes, self._finds, self._first, self._cell, self._scoring)
        self.shortlist.choose()


class Sight(NamedTuple):
    """A flat frame's finds and people, and the work that leaves both on the device."""

    work: Work
    finds: Array
    people: Shortlist

    @classmethod
    def of(
        cls, device: Device, network: Work, finds: Array, shape: tuple[int, int], config: Config
    ) -> "Sight":
        """For work that fills `finds` from a frame of `shape`."""
        people = Finds(device, finds, PERSON, shape, BENEFIT_OF_THE_DOUBT * config.people.min_score)

        def work() -> None:
            network()
            people()

        return cls(work, finds, people.shortlist)


class Arrivals:
    """A `Run.is_unsure`: there may be one more person than lately, but it is too soon to say."""

    def __init__(self, sight: Sight) -> None:
        self._people = sight.people
        self._counts: deque[int] = deque(maxlen=3)
        self._doubts = 0

    def __call__(self, frame: Frame) -> bool:
        """For the people who have just been found."""
        if frame.interval is None:
            self._counts.clear()
        scores = self._people.found()[:, CONFIDENCE] / HITS_PER_PROBABILITY
        more = len(scores) > max(self._counts, default=len(scores))
        unsure = more and bool(scores[-1] < frame.config.people.min_score)
        self._doubts = self._doubts + 1 if unsure else 0
        if not 0 < self._doubts < _MOST_DOUBTS:
            self._counts.append(len(scores))
        return unsure


@kernel
def _decode(boxes: Array, finds: Array, first: Scalar, cell: Array, scoring: Array) -> None:
    """Each cell's box and marks, or no confidence if it scores too low."""
    across = finds.shape[3]
    for picture in rows(len(boxes)):
        for i in columns(boxes.shape[2]):
            y, x = i // across, i % across
            logit = finds[picture, first, y, x] + scoring[0]
            boxes[picture, CONFIDENCE, i] = 0
            if logit >= scoring[1]:
                hits = f32(HITS_PER_PROBABILITY) / (f32(1) + math.exp(-logit))
                boxes[picture, CONFIDENCE, i] = hits
                for axis in range(2):
                    offset = finds[picture, first + 1 + axis, y, x]
                    side = math.exp(clamp(finds[picture, first + 3 + axis, y, x], f32(-2), f32(5)))
                    start = f32(y if axis else x) + f32(0.5) + (offset - f32(0.5)) * side
                    boxes[picture, axis, i] = start * cell[axis]
                    boxes[picture, WIDTH + axis, i] = side * cell[axis]
                    for mark in range(axis, boxes.shape[1] - MARKS, 2):
                        place = finds[picture, first + 5 + mark, y, x] - offset
                        boxes[picture, MARKS + mark, i] = clamp(place, f32(-0.5), f32(0.5))
