"""The face pathway, with the detector that the settings choose."""

import logging
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.flat import FlatCamera
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Device, Mirror, Network
from saliency_ros.compute.kernel import Array
from saliency_ros.config import Config
from saliency_ros.errors import ModelError
from saliency_ros.pathways.carried import CarriedBoxes
from saliency_ros.pathways.faces.boxes import Detector
from saliency_ros.pathways.faces.builtin import Builtin
from saliency_ros.pathways.faces.closer import HINT_SCORE, CloserLook
from saliency_ros.pathways.faces.download import (
    background_download,
    cache_path,
    cached_yunet,
    kept_yunet,
)
from saliency_ros.pathways.faces.spherical import SectorSearch, sector_zones
from saliency_ros.pathways.faces.viola_jones import Cascades, ViolaJones
from saliency_ros.pathways.faces.yunet import YuNet, load_yunet
from saliency_ros.pathways.finds import FACE, Arrivals, Finder, Finds, Sight, shipped_finder
from saliency_ros.pathways.pathway import BOX_COLUMNS, Pathway, Run, Stage
from saliency_ros.pathways.signs import SIGN_COLUMNS, Watcher

_log = logging.getLogger(__name__)
_LANDMARKS = ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left")


class Faces(Pathway):
    """Its map is drawn from its boxes, whose `kind` is 1 for a profile.

    Attributes:
        detector_name: The one in use.
    """

    name = "face"
    has_map = False
    tables: ClassVar = {
        "faces": (*BOX_COLUMNS, *(f"{at}_{x}" for at in _LANDMARKS for x in "xy")),
        "signs": SIGN_COLUMNS,
    }
    boxes = "faces"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        settings = config.faces
        self.min_score = settings.min_score
        self._failure = ""
        self.yunet_file: Path | None = None
        if settings.detector == "yunet":
            self.yunet_file = Path(settings.model) if settings.model else self._find_yunet()
        self._stands_in = settings.detector == "yunet" and not self.yunet_file
        self.detector_name = "builtin" if self._stands_in else settings.detector
        if self._stands_in:
            _log.warning("%s", self.fallback)
        if self.detector_name == "viola_jones":
            self._cascades = Cascades(settings.cascade)
            return
        yunet = load_yunet(self.yunet_file) if self.yunet_file else None

        @cache
        def network(device: Device, ours: bool) -> Network:
            return device.network(shipped_finder().model if ours or not yunet else yunet)

        self._network = network

    def describe(self) -> dict[str, str | None]:
        """See `Pathway`."""
        return {"face_detector": self.detector_name, "face_detector_fallback": self.fallback}

    def lay_out(self, stage: Stage) -> Run:
        """See `Pathway`."""
        return _watched(stage, self._search(stage))

    def _search(self, stage: Stage) -> Run:
        device, run = stage.device, Run()
        if self.detector_name == "viola_jones":
            cascades = ViolaJones(self._cascades, stage.site.picture.pixels.host)
            faces = CarriedBoxes(
                self.name, lambda frame: cascades.detections(frame.interval is None)
            )
            return Run(on_host=lambda frame: {"faces": faces(frame)})
        hint_score, sight = min(HINT_SCORE, self.min_score), None
        reduced = cast(FlatCamera, stage.camera).is_reduced
        if not self.yunet_file:
            sight = self._sight(stage, run)
            wide = Finds(
                device, sight.finds, FACE, stage.camera.map_shape, hint_score, guesses=reduced
            )
            run.closing.append(wide)
            detector = partial(self._on, device, as_it_is=True)
            return CloserLook(stage, detector, wide.shortlist, sight).added_to(run)
        yunet = self._on(device, stage.pixels, hint_score if reduced else self.min_score)
        run.work["face"] = yunet.on_device
        if not reduced:
            faces = CarriedBoxes(self.name, lambda _: yunet.shortlist.found())
            run.boxes = yunet.shortlist.tables.device[0]
            return replace(run, report=lambda frame: {"faces": faces(frame)})
        if self.config.model == "learned" and "static" in self.config.pathways:
            sight = self._sight(stage, run)
        return CloserLook(stage, partial(self._on, device), yunet.shortlist, sight).added_to(run)

    def _sight(self, stage: Stage, run: Run) -> Sight:
        """The static pathway's if that is on this device; otherwise `run` gets one of its own.

        The two pathways then run together, unless faces were given a rate of their own.
        """
        config, sight = self.config, None
        if "static" in config.pathways and config.rates.face in ("auto", config.rates.static):
            run.beat, sight = "static", cast(Sight | None, stage.site.offers.get("static"))
        if not sight:
            finder = Finder(stage.device, self._network(stage.device, True), stage.pixels)
            sight = Sight.of(stage.device, finder, finder.finds, stage.camera.map_shape, config)
            run.work["face, finds"] = sight.work
        if run.beat and config.model == "learned":
            run.is_unsure = Arrivals(sight)
        return sight

    def lay_out_on_sphere(self, stage: Stage) -> Run:
        """See `Pathway`."""
        picture, stage.site.shares_picture = cast(SphericalPicture, stage.site.picture), True
        detector = partial(self.detector, stage.device)
        search = SectorSearch(stage.device, detector, self.min_score, picture, stage.camera)
        return _watched(stage, Run(on_host=lambda frame: {"faces": search(frame)}))

    @classmethod
    def usual_rate(cls, config: Config) -> float:
        """See `Pathway`."""
        return 6

    @classmethod
    def can_lag(cls, config: Config) -> bool:
        """See `Pathway`. Viola-Jones runs on the host."""
        return config.faces.detector != "viola_jones"

    @classmethod
    def zones(cls, config: Config, grid: tuple[int, int]) -> NDArray[np.float32]:
        """See `Pathway`."""
        return sector_zones(grid)

    @property
    def fallback(self) -> str | None:
        """Why the detector is not the one asked for, and the remedy."""
        if not self._stands_in:
            return None
        return (
            f"{self._failure or background_download.state}, so the built-in network finds the "
            f"faces, less exactly. Without a network, copy YuNet to {cache_path()}"
        )

    def _find_yunet(self) -> Path | None:
        if background_download.allowed:
            if not (path := kept_yunet()):
                background_download.start()
            return path
        try:
            return cached_yunet()
        except ModelError as error:
            self._failure = str(error)
            return None

    def detector(self, device: Device, frame: Mirror, score_offset: float = 0) -> Detector:
        """A detector that reads `frame`. `score_offset` is added to a network's least score."""
        if self.detector_name == "viola_jones":
            return ViolaJones(self._cascades, frame.host)
        return self._on(device, frame.device, max(self.min_score + score_offset, 0.1))

    def _on(
        self, device: Device, frame: Array, min_score: float, as_it_is: bool = False
    ) -> YuNet | Builtin:
        network = self._network(device, not self.yunet_file)
        if self.yunet_file:
            return YuNet(device, network, frame, min_score)
        return Builtin(device, Finder(device, network, frame, as_it_is), frame.shape[:2], min_score)


def _watched(stage: Stage, run: Run) -> Run:
    return replace(run, afterwards=Watcher(stage, lambda tables: tables["faces"]))
