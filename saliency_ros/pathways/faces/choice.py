"""Chooses and loads the face detector."""

import logging
from pathlib import Path

from saliency_ros.compute.device import Device, Mirror, Network
from saliency_ros.config import FaceSettings
from saliency_ros.errors import ModelError
from saliency_ros.pathways.faces.boxes import Detector
from saliency_ros.pathways.faces.download import cached_yunet
from saliency_ros.pathways.faces.viola_jones import Cascades, ViolaJones
from saliency_ros.pathways.faces.yunet import YuNet, load_yunet

_log = logging.getLogger(__name__)


class FaceModel:
    """The detector's files, read once for every device and frame size.

    Attributes:
        name: The detector in use.
        fallback: Why that is not the one asked for, or None.
    """

    def __init__(self, settings: FaceSettings) -> None:
        self.min_score = settings.min_score
        self.name: str = settings.detector
        self.fallback: str | None = None
        self._networks: dict[str, Network] = {}
        self.yunet_file: Path | None = None
        if self.name == "yunet":
            try:
                self.yunet_file = Path(settings.model) if settings.model else cached_yunet()
            except ModelError as error:
                self.name, self.fallback = "viola_jones", str(error)
                _log.warning(
                    "%s, so Viola-Jones finds the faces. It misses more; set faces.model to a "
                    "copy of YuNet to use that.",
                    error,
                )
        if self.yunet_file is not None:
            self._yunet = load_yunet(self.yunet_file)
        else:
            self._cascades = Cascades(settings.cascade, standing_in=self.fallback is not None)

    def detector(self, device: Device, frame: Mirror, score_offset: float = 0) -> Detector:
        """A detector that reads `frame`. `score_offset` is added to YuNet's least score."""
        if self.name == "viola_jones":
            return ViolaJones(self._cascades, frame.host)
        if device.name not in self._networks:
            self._networks[device.name] = device.network(self._yunet)
        return YuNet(
            device,
            self._networks[device.name],
            frame.device,
            max(self.min_score + score_offset, 0.1),
        )
