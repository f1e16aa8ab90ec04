"""The static pathway that `model` chooses. On a panorama it is always the network."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import ClassVar, cast

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Device, Network
from saliency_ros.compute.select import is_large, prepare_for
from saliency_ros.config import Config
from saliency_ros.networks.network_file import FINDS, GAZE
from saliency_ros.networks.weights import SHIPPED, load_network
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.finds import Finder, Sight, finds_for, shipped_finder
from saliency_ros.pathways.heads import heads_of
from saliency_ros.pathways.pathway import BOX_COLUMNS, Follower, Pathway, Run, Stage, Tables
from saliency_ros.pathways.signs import SIGN_COLUMNS, Watcher
from saliency_ros.pathways.static.network import NetworkPathway
from saliency_ros.pathways.static.people import SpherePeople, SteadyPeople
from saliency_ros.pathways.static.presets import PRESETS, choose_preset
from saliency_ros.pathways.static.salgan360 import Branch, SalGan360
from saliency_ros.pathways.static.thesis import GaborPathway


class Static(Pathway):
    """What stands out in a single picture and, under the learned model, the people in it.

    A joint network gives both in one run. Beside any other, the shipped one finds the people.
    """

    name = "static"
    tables: ClassVar = {"people": (*BOX_COLUMNS, "head_x", "head_y"), "signs": SIGN_COLUMNS}
    boxes = "people"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._learned = config.model == "learned"
        self._gabor = not self._learned and config.projection == "pinhole"
        if not self._gabor:
            self._file = file = load_network(config.network.weights)
            has_finds = len(file.model.graph.output) > FINDS and not is_large(file.model)
            # Most of a cube's faces are askew, and people are found only upright.
            askew = config.projection != "pinhole" and choose_preset(config.panorama).views.cubes
            self._joint = self._learned and has_finds and not (askew or file.size.fixed)
            model = file.model if self._joint else file.only(GAZE)
            prepare_for(model, config)

            @cache
            def network(device: Device, finder: bool = False) -> Network:
                return device.network(shipped_finder().model if finder else model)

            self._network = network

    def describe(self) -> dict[str, str | None]:
        """See `Pathway`."""
        weights = Path(self.config.network.weights or SHIPPED)
        return {"static": "gabor" if self._gabor else weights.name}

    def lay_out(self, stage: Stage) -> Run:
        """See `Pathway`."""
        device, pixels = stage.device, stage.pixels
        if self._gabor:
            gabor = GaborPathway(device, self.config, stage.map, pixels)
            return Run({"static": gabor}, report=self._nobody)
        network, size = self._network(device), self._file.size
        work = NetworkPathway(device, network, size, stage.map, pixels, joint=self._joint)
        shape = stage.camera.map_shape
        if self._joint:
            sight = Sight.of(device, work, work.finds[0], shape, self.config)
            works = {"static": sight.work}
        else:
            finder = Finder(device, self._network(device, finder=True), pixels)
            sight = Sight.of(device, finder, finder.finds, shape, self.config)
            works = {"static": work, "people": sight.work}
        stage.site.offers[self.name] = sight
        run = Run(works, droop=self._file.droop)
        return _with_people(run, stage, sight.people.found)

    def lay_out_on_sphere(self, stage: Stage) -> Run:
        """See `Pathway`."""
        device, settings = stage.device, stage.config.panorama
        preset, source = choose_preset(settings), cast(SphericalPicture, stage.site.picture)
        static = SalGan360(
            device,
            self._network(device),
            self._file.size,
            preset=preset,
            joint=self._joint,
            with_prior=settings.equator_prior,
            source=source,
            visible=device.array(stage.camera.visible(stage.map.shape)),
            out=stage.map,
        )
        run = Run({**static.branches}, [static.finish], report=self._nobody)
        if not self._learned:
            return run
        if not (finds := static.finds):
            preset = PRESETS["realtime"]
            views, patch = preset.views, (preset.view_side,) * 2
            finds = [finds_for(device, len(views.axes), patch)]
            gather, network = views.gather(source, patch), self._network(device, finder=True)
            run.work["people"] = Branch(device, network, gather, finds, shape=patch)
        people = SpherePeople(stage, finds[0], preset.views)
        run.closing.append(people.on_device)
        return _with_people(run, stage, people.merged)

    @classmethod
    def follower(cls, camera: Camera) -> Follower:
        """See `Pathway`."""
        return SteadyPeople(camera)

    def _nobody(self) -> Tables:
        return {name: np.zeros((0, len(columns))) for name, columns in self.tables.items()}


def _with_people(run: Run, stage: Stage, found: Callable[[], Detections]) -> Run:
    watcher = Watcher(stage, lambda _, tables: heads_of(tables["people"], stage.camera))
    return replace(run, report=lambda: {"people": found()}, afterwards=watcher)
