"""Writes a report: one HTML file that needs nothing else, filled in by its own script."""

import base64
import json
import tempfile
from pathlib import Path
from typing import Any

from saliency_ros.geometry.resize import fit_long_side
from saliency_ros.io.frames import Frame
from saliency_ros.io.messages import Outputs
from saliency_ros.io.overlay import draw_overlay, draw_panel
from saliency_ros.io.reserved_file import ReservedFile
from saliency_ros.io.video_writer import VideoWriter
from saliency_ros.io.writer import WriterOptions

_LONG_SIDE = 960
_PIECE = 3 << 20  # Browsers limit the length of a string, so the video comes in pieces.
_BYTES_OF_META = 1 << 16


class Report:
    """A `Writer` that streams each frame's row into the page, and adds the video at the end."""

    def __init__(self, path: Path, options: WriterOptions) -> None:
        self._options = options
        template = Path(__file__).with_name("report.html").read_bytes()
        head, _, self._tail = template.partition(b"<!-- data -->")
        self._page = ReservedFile(path)
        self._page.write(head + b'<script id="frames" type="application/json">[')
        self._scratch = tempfile.TemporaryDirectory(prefix=".saliency-", dir=path.parent)
        self._video_path = Path(self._scratch.name, "overlay.mp4")
        self._video = VideoWriter(self._video_path, options.rate, small=True)
        self._separator = b""

    def write(self, frame: Frame, outputs: Outputs, seconds: float) -> None:
        """See `Writer`."""
        result = outputs.result
        picture = (draw_panel if self._options.maps else draw_overlay)(outputs.frame, result)
        if max(picture.shape) > _LONG_SIDE:
            picture = fit_long_side(picture, _LONG_SIDE)
        # No frame compresses to more than a byte a pixel.
        video = self._video.file.length + self._video.bytes_to_finish + picture.size // 3
        self._page.reserve(video * 27 // 20 + len(self._tail) + _BYTES_OF_META)
        shown_at = self._video.write(picture, result.stamp_ns)
        gaze = result.gaze
        row = [
            round(shown_at, 4),
            frame.index,
            gaze and [gaze.id, gaze.cue, round(gaze.score, 2)],
            len(result.faces),
            round(1e3 * seconds, 1),
        ]
        self._page.write(self._separator + _as_script_data(row))
        self._separator = b","

    def close(self) -> None:
        """See `Writer`."""
        with self._page as page, self._scratch:
            self._video.close()
            page.write(b']</script>\n<script id="meta" type="application/json">')
            page.write(_as_script_data(self._options.describe()) + b"</script>\n")
            with self._video_path.open("rb") as video:
                while piece := video.read(_PIECE):
                    page.write(b'<script class="video" type="text/plain">')
                    page.write(base64.b64encode(piece) + b"</script>\n")
            page.write(self._tail)


def _as_script_data(value: Any) -> bytes:
    # With no "<", no name can end the script element.
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c").encode()
