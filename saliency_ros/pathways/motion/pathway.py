"""The dynamic pathway: what moves, once the camera's own motion is taken out."""

from functools import reduce
from typing import ClassVar, cast

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.spherical_picture import SphericalPicture
from saliency_ros.compute.device import Work
from saliency_ros.compute.kernel import Array
from saliency_ros.compute.site import Site
from saliency_ros.config import Config
from saliency_ros.frame import Frame
from saliency_ros.pathways.motion.camera.fit import PARAMETERS, quadratic_model
from saliency_ros.pathways.motion.camera.flat_turn import measured_turn
from saliency_ros.pathways.motion.camera.spherical_turn import spherical_turn
from saliency_ros.pathways.motion.filters import FiltersAhead
from saliency_ros.pathways.motion.speed import Speed
from saliency_ros.pathways.motion.spherical import MotionView, SphereMotion
from saliency_ros.pathways.pathway import Finding, Pathway, Run, Stage, Tables


class Motion(Pathway):
    """It also reports the camera's motion, as its model's parameters, and what is fixed to it."""

    name = "dynamic"
    inputs = ("picture", "pose", "depth")
    stages = ("motion_estimator", "motion_filters")
    watches_change = True
    tables: ClassVar = {
        "ego_motion": (*(f"p{i}" for i in range(PARAMETERS - 1)), "exposure"),
        "fixed": ("left", "top", "right", "bottom"),
    }

    def lay_out(self, stage: Stage) -> Run:
        """See `Pathway`."""
        model = quadratic_model(stage.camera.map_shape)
        speed = Speed(stage.device, self.config, stage.camera, stage.map, stage.pixels, model)
        return self._run(stage, speed, speed, speed.follow_camera)

    def lay_out_on_sphere(self, stage: Stage) -> Run:
        """See `Pathway`."""
        picture = cast(SphericalPicture, stage.site.picture)
        motion = SphereMotion(stage.device, self.config, picture, stage.map, stage.camera)
        return self._run(stage, motion.speed, motion, motion.follow_camera)

    @classmethod
    def usual_rate(cls, config: Config) -> float:
        """See `Pathway`. At 10, the bands of 50 Hz mains lighting would beat with the runs."""
        return 15

    @classmethod
    def turn(cls, finding: Finding, camera: Camera) -> Points | None:
        """See `Pathway`."""
        read = spherical_turn if camera.spherical else measured_turn
        turns = [read(row, camera) for tables in finding.since for row in tables["ego_motion"]]
        return reduce(np.matmul, turns) if turns else None

    @classmethod
    def ignored(cls, finding: Finding) -> Points | None:
        """See `Pathway`."""
        return finding.tables["fixed"]

    def _run(self, stage: Stage, speed: Speed, work: Work, between: Work) -> Run:
        filtered = self.config.model == "thesis"
        ahead = filtered and stage.ahead and self._filters_on(stage.ahead, stage.camera)
        if ahead and stage.ahead:
            stage.ahead.branches["motion_filters"] = ahead
        responses = speed.expect_responses() if ahead else []

        def begin(frame: Frame) -> None:
            speed.advance(frame)
            if ahead and stage.ahead:
                stage.ahead.wait()
                ahead.hand_over(responses)

        def parts() -> dict[str, Work]:
            return {"motion_filters": self._filters_on(stage.site, stage.camera)}

        tables: Tables = {}

        def report(frame: Frame) -> Tables:
            duty, ego_motion = frame.duty(self.name), speed.ego_motion.host[None].astype(float)
            if duty.runs:
                tables["fixed"] = speed.world.fixed_boxes()
            measured = frame.interval is not None and (duty.runs or duty.awake)
            return tables | {"ego_motion": ego_motion * measured}

        return Run(
            {"dynamic": work},
            begin=begin,
            report=report,
            between=between,
            parts=parts if filtered and not ahead else dict,
        )

    def _filters_on(self, site: Site, camera: Camera) -> FiltersAhead:
        with site.device.active():
            fill: Work | None = None
            if isinstance(site.picture, SphericalPicture):
                fill = view = MotionView(site.device, site.picture, camera.map_shape)
                frame: Array = view.frame
            else:
                frame = site.picture.pixels.device
            return FiltersAhead(site.device, self.config, frame, fill)
