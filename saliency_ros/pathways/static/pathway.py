"""The static pathway that `model` chooses. On a panorama it is always the network."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.sphere import Equirectangular, pixel_centres
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Device, Network, Work
from saliency_ros.compute.select import is_large, prepare_for
from saliency_ros.config import Config
from saliency_ros.frame import Frame
from saliency_ros.networks.network_file import FINDS, GAZE
from saliency_ros.networks.weights import SHIPPED, load_network
from saliency_ros.pathways.carried import CarriedBoxes
from saliency_ros.pathways.faces.boxes import Detections
from saliency_ros.pathways.finds import Arrivals, Finder, Sight, finds_for, shipped_finder
from saliency_ros.pathways.heads import heads_of, upper_bodies
from saliency_ros.pathways.pathway import BOX_COLUMNS, Follower, Pathway, Run, Stage, Tables
from saliency_ros.pathways.signs import SIGN_COLUMNS, Watcher
from saliency_ros.pathways.static.network import NetworkPathway
from saliency_ros.pathways.static.people import SpherePeople, SteadyPeople
from saliency_ros.pathways.static.presets import PRESETS, choose_preset
from saliency_ros.pathways.static.salgan360 import Branch, SalGan360
from saliency_ros.pathways.static.thesis import GaborPathway

_WHOLE_PANORAMA = 0.02
"""How well it sees a place, where a view at its middle has 1."""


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
        run = Run(works, droop=self._file.droop, is_unsure=Arrivals(sight))
        people = CarriedBoxes(
            self.name, lambda _: sight.people.found(), partial(upper_bodies, stage.camera)
        )
        return _with_people(run, stage, people)

    def lay_out_on_sphere(self, stage: Stage) -> Run:
        """See `Pathway`."""
        device, settings = stage.device, stage.config.panorama
        preset, source = choose_preset(settings), cast(SphericalPicture, stage.site.picture)
        in_turns = self.name in stage.paced and not preset.views.cubes
        static = SalGan360(
            device,
            self._network(device),
            self._file.size,
            preset=preset,
            joint=self._joint,
            in_turns=in_turns,
            with_prior=settings.equator_prior,
            source=source,
            visible=device.array(stage.camera.visible(stage.map.shape)),
            out=stage.map,
        )
        run = Run({**static.branches}, [static.finish], report=self._nobody)
        if in_turns:
            run.zones = tuple(run.work)
            run.begin = lambda frame: static.trust(frame.duty(self.name).current)
        if not self._learned:
            return run
        if not (finds := static.finds):
            patch = (PRESETS["realtime"].view_side,) * 2
            preset = preset if in_turns else PRESETS["realtime"]
            views = preset.views
            finds = [finds_for(device, len(views.axes), patch)]
            gather, network = views.gather(source, patch), self._network(device, finder=True)
            if in_turns:
                for index, name in enumerate(run.zones[:-1]):
                    its = [finds[0][index : index + 1]]
                    finder = Branch(device, network, gather, its, shape=patch, first=index)
                    run.work[name] = partial(_both, run.work[name], finder)
            else:
                run.work["people"] = Branch(device, network, gather, finds, shape=patch)
        people = SpherePeople(stage, finds[0], preset.views)
        run.closing.append(people.on_device)
        return _with_people(run, stage, people)

    @classmethod
    def usual_rate(cls, config: Config) -> float:
        """See `Pathway`. Whoever chooses a slower preset wants all of it."""
        settings = config.panorama
        thorough = settings.preset != "realtime" or settings.step
        return 0 if config.projection != "pinhole" and thorough else 6

    @classmethod
    def can_lag(cls, config: Config) -> bool:
        """See `Pathway`."""
        return True

    @classmethod
    def zones(cls, config: Config, grid: tuple[int, int]) -> NDArray[np.float32] | None:
        """See `Pathway`. Each view is one, and the whole panorama is the last."""
        views = choose_preset(config.panorama).views
        if views.cubes:
            return None
        feathers = views.feathers(Equirectangular(grid).rays(pixel_centres(grid)).reshape(-1, 3))
        everywhere = np.full((1, *grid), _WHOLE_PANORAMA)
        return np.concatenate([feathers.reshape(-1, *grid), everywhere], dtype=np.float32)

    @classmethod
    def follower(cls, camera: Camera) -> Follower:
        """See `Pathway`."""
        return SteadyPeople(camera)

    def _nobody(self, _: Frame) -> Tables:
        return {name: np.zeros((0, len(columns))) for name, columns in self.tables.items()}


def _both(first: Work, second: Work) -> None:
    first()
    second()


def _with_people(run: Run, stage: Stage, found: Callable[[Frame], Detections]) -> Run:
    watcher = Watcher(stage, lambda tables: heads_of(tables["people"], stage.camera))
    return replace(run, report=lambda frame: {"people": found(frame)}, afterwards=watcher)
