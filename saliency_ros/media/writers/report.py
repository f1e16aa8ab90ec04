"""Writes a report: one HTML file that needs nothing else, filled in by its own script."""

import base64
import json
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from saliency_ros.cameras.resize import fit_long_side
from saliency_ros.media.durable.growing_file import GrowingFile
from saliency_ros.media.writers.roster import Roster
from saliency_ros.media.writers.video_writer import VideoEncoder
from saliency_ros.media.writers.writer import Processed, WriterOptions

_LONG_SIDE = 960
_SECONDS_BETWEEN_RECORDS = 1.0


class Report:
    """A `Writer` that adds an element a frame to a page whose script comes first."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._options, self._video = options, VideoEncoder(options.rate, small=True)
        self._described: dict[str, Any] = {}
        self._described_at, self._roster = 0.0, Roster()
        template = Path(__file__).with_name("report.html").read_bytes()
        self._page = GrowingFile(path, template + self._news())

    def write(self, done: Processed) -> None:
        """See `Writer`."""
        result, picture = done.outputs.result, self._options.draw(done.outputs)
        if max(picture.shape) > _LONG_SIDE:
            picture = fit_long_side(picture, _LONG_SIDE)
        video = self._video.encode(picture, result.stamp_ns)
        gaze, seconds = result.gaze, round(self._video.shown_ns / 1e9, 4)
        numbers, things = self._roster.see(done.outputs, seconds)
        row = [
            seconds,
            done.frame.index,
            gaze
            and [
                gaze.id,
                gaze.cue,
                round(gaze.score, 2),
                self._roster.number(done.outputs, gaze.id, seconds),
            ],
            len(result.faces),
            round(1e3 * done.seconds, 1),
            numbers,
            base64.b64encode(video).decode(),
        ]
        due = time.monotonic() - self._described_at > _SECONDS_BETWEEN_RECORDS
        elements = [_element("frame", row), *(_element("thing", each) for each in things)]
        self._page.append(b"".join(elements) + (self._news() if due else b""))

    def close(self) -> None:
        """See `Writer`."""
        with closing(self._page), suppress(OSError):  # On a full disk, the last record stands.
            self._page.append(self._news() + b"</body>\n</html>\n")

    def _news(self) -> bytes:
        """What has changed in the run's record."""
        before, self._described = self._described, self._options.describe()
        self._described_at = time.monotonic()
        changed = {key: new for key, new in self._described.items() if new != before.get(key)}
        return _element("meta", changed)


def _element(kind: str, value: Any) -> bytes:
    # With no "<", no name can end the script element.
    data = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script class="{kind}" type="application/json">{data}</script>\n'.encode()
