"""Numbers the people and things of a run for its report, and picks their thumbnails."""

import base64
import math
from dataclasses import dataclass
from itertools import count

import cv2

from saliency_ros.cameras.camera import Box
from saliency_ros.cameras.resize import fit_long_side
from saliency_ros.media.writers.cutouts import cut_out
from saliency_ros.messages.outputs import Outputs

_LASTING_SECONDS, _FORGOTTEN_SECONDS = 1.0, 60.0
_THUMBNAIL_SIDE, _MOST_RETAKES = 96, 4
THUMBNAILS = {"person": 1000, "thing": 400}
"""The most that one report holds, retakes included."""

_Key = tuple[int, int]
"""When ids last started from 1, and an id."""


@dataclass
class _Entry:
    number: int
    named_at: float = 0.0
    seen_at: float | None = None
    seconds_seen: float = 0.0
    kind: str = ""
    clarity: float = 0.0
    takes: int = 0


class Roster:
    """Keeps only what has been seen lately, so its memory does not grow with the run."""

    def __init__(self) -> None:
        self._entries: dict[_Key, _Entry] = {}
        self._numbers, self._thumbnails_left = count(), dict(THUMBNAILS)
        self._time = 0.0

    def number(self, outputs: Outputs, id_: int, time: float) -> int:
        """That of an id of this frame, in view or not."""
        key = outputs.since_ns, id_
        entry = self._entries.pop(key, None) or _Entry(next(self._numbers))
        self._entries[key], entry.named_at = entry, time
        return entry.number

    def see(self, outputs: Outputs, time: float) -> tuple[list[int], list[list[object]]]:
        """The numbers of those in view, and the rows that are new or better.

        A row is a number, an id, `person` or a cue, and a JPEG in base64 or None.
        """
        result, numbers, rows = outputs.result, [], []
        things = [
            *result.regions,
            *([result.gaze] if result.gaze and outputs.sees_the_target() else []),
        ]
        shown = {each.id: ("thing", each.cue, each.box, 1) for each in things}
        for person in result.people:  # A face says more than a body of any size.
            box, worth = (person.face.box, 1000) if person.face else (person.box, 1)
            shown[person.id] = "person", "person", box, worth
        for id_, (kind, label, box, worth) in shown.items():
            numbers.append(self.number(outputs, id_, time))
            entry = self._entries[outputs.since_ns, id_]
            if entry.seen_at == self._time:
                entry.seconds_seen += time - self._time
            entry.seen_at = time
            clarity = worth * math.sqrt(box[2] * box[3])
            if _needs_a_row(entry, kind, clarity):
                picture = self._thumbnail(outputs, box, kind)
                rows.append([entry.number, id_, label, picture])
                entry.kind, entry.takes = kind, entry.takes + 1
                entry.clarity = clarity if picture else math.inf
        self._time = time
        while self._entries:  # They are in the order in which they were last named.
            key, oldest = next(iter(self._entries.items()))
            if time - oldest.named_at < _FORGOTTEN_SECONDS:
                break
            del self._entries[key]
        return numbers, rows

    def _thumbnail(self, outputs: Outputs, box: Box, kind: str) -> str | None:
        if not self._thumbnails_left[kind]:
            return None
        self._thumbnails_left[kind] -= 1
        picture = cut_out(outputs.picture, outputs.camera, box, zoom_out=1.4, least=32)
        small = fit_long_side(picture, _THUMBNAIL_SIDE)
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
        return base64.b64encode(jpeg.tobytes()).decode()


def _needs_a_row(entry: _Entry, kind: str, clarity: float) -> bool:
    if kind == "thing":
        return not entry.kind and entry.seconds_seen >= _LASTING_SECONDS
    return entry.kind != kind or (entry.takes <= _MOST_RETAKES and clarity > 1.4 * entry.clarity)
