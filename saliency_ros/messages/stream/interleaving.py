"""Notices when two cameras publish on one topic."""

from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.reduced import Decoded, pixels_of
from saliency_ros.media.writers.overlay import Picture

_REMEMBERED, _WATCHED, _RETURNS = 8, 30, 2
_ALIKE, _UNLIKE = 0.95, 0.6
"""Correlations between thumbnails, which a change of exposure leaves alone."""
_THUMBNAIL = 8, 6


class Interleaving:
    """One camera may cut to a new frame, size or scene, but does not keep cutting back."""

    def __init__(self, topic: str = "image") -> None:
        self._topic, self._evidence = topic, ""
        self._names: deque[str] = deque(maxlen=_REMEMBERED)
        self._looks = np.zeros((_REMEMBERED, _THUMBNAIL[0] * _THUMBNAIL[1]), np.float32)
        self._returns: deque[bool] = deque(maxlen=_WATCHED)

    def see(self, frame_id: str, picture: Decoded) -> str:
        """`hear`, for a frame. Two cameras of one kind may differ only in what they show."""
        look = _look(pixels_of(picture))
        likeness = self._looks @ look
        self._looks[1:], self._looks[0] = self._looks[:-1], look
        cut_back = likeness[0] < _UNLIKE and likeness.max() > _ALIKE
        return self.hear(f"{frame_id!r:.60} at {picture.shape[1]}×{picture.shape[0]}", cut_back)

    def hear(self, name: str, cut_back: bool = False) -> str:
        """Takes what tells the next message's camera. Returns any cause and remedy."""
        evidence = "two scenes" if cut_back else ""
        if name in self._names and name != self._names[-1]:
            evidence = " and ".join(sorted([name, self._names[-1]]))
        self._names.append(name)
        self._returns.append(bool(evidence))
        self._evidence = evidence or self._evidence
        if sum(self._returns) < _RETURNS:
            return ""
        return (
            f"two cameras seem to share the {self._topic} topic, since {self._evidence} take "
            "turns; give each camera its own topics and node"
        )


def _look(picture: Picture) -> NDArray[np.float32]:
    """A thumbnail of mean 0 and length 1, or zeros if the picture is blank."""
    few = picture[:: max(len(picture) // 24, 1), :: max(picture.shape[1] // 32, 1)]
    channel = np.atleast_3d(few)[..., 0].astype(np.float32)
    look = cv2.resize(channel, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
    look -= look.sum() / look.size
    return np.asarray(look / max(float(look @ look) ** 0.5, 1.0), np.float32)
