"""How fast each place moves, once the camera's own motion is taken out."""

import math
from collections import deque
from itertools import accumulate

import numpy as np

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.resize import cells
from saliency_ros.clock import NOMINAL_INTERVAL
from saliency_ros.compute.device import Device, Mirror
from saliency_ros.compute.kernel import (
    Array,
    columns,
    f32,
    kernel,
    rows,
    thread,
)
from saliency_ros.compute.statistics import MAXIMUM, STATISTICS, measure
from saliency_ros.config import MAX_MEDIAN_FRAMES, Config
from saliency_ros.frame import Frame
from saliency_ros.pacing.repeats import Repeats
from saliency_ros.pathways.motion.camera.fit import PARAMETERS, CameraMotion, MotionModel
from saliency_ros.pathways.motion.filters import CELL, MotionFilters
from saliency_ros.pathways.motion.flow import PhaseFlow
from saliency_ros.pathways.motion.gate import MotionGate
from saliency_ros.pathways.motion.gradient_flow import GradientFlow
from saliency_ros.pathways.motion.pyramid import Pyramid
from saliency_ros.pathways.motion.world.patches import STEP
from saliency_ros.pathways.motion.world.world import World
from saliency_ros.pathways.retina import Photoreceptors

_LEARNED_SPREAD = 2.0
"""In cells. Gaze lands near what moves, not only on it."""

_MISFIT, _MISFIT_GROWTH = 0.03, 0.002
"""The camera model's error, for each cell that the camera moves the image and for each squared."""

_LEAST_CHANGE = 1.0
"""In squared grey levels. Under it, what the patches saw moving a moment ago has stopped."""

_SCALE, _SLOT, _COUNT, _SECONDS = range(4)


class Speed:
    """Writes Mᵈ for `frame` to `out`, in working pixels per frame.

    Under the learned model a frame is 1/30 s of stamp time, whatever the camera's rate.

    Attributes:
        ego_motion: The camera model's parameters, on the host once the frame is done.
    """

    def __init__(
        self,
        device: Device,
        config: Config,
        camera: Camera,
        out: Array,
        frame: Array,
        model: MotionModel,
        margin: int = 0,
    ) -> None:
        self._device, self._out, self._frame = device, out, frame
        self._settings = config.motion
        self._learned = config.model == "learned"
        shape = frame.shape[:2]
        grid = cells(shape, CELL)
        self._photoreceptors = Photoreceptors(device, shape, config.retina.compression)
        self._pyramid = Pyramid(device, shape)
        self.camera = CameraMotion(device, self._pyramid, model)
        self.estimator: PhaseFlow | GradientFlow
        if self._learned:
            self.estimator = GradientFlow(device, self._pyramid, self.camera, config.motion.levels)
        else:
            levels, magnocellular = config.motion.levels, config.retina.magnocellular
            self._filters = MotionFilters(device, shape, levels, magnocellular)
            self.estimator = PhaseFlow(device, shape, self._filters, self.camera.field)
        self.world = World(device, self._pyramid.details[0], camera, margin)
        self._gate = MotionGate(device, self._pyramid, self.camera, self.estimator.flow, self.world)
        self._concluded = device.zeros((2, *(STEP * side for side in self.world.patches.grid)))
        self._flow_counts = device.mirror((1, STATISTICS))  # Nowhere, if the camera travels.
        self.ego_motion = device.mirror((PARAMETERS,))
        self.responses: list[Mirror] = []
        self._speeds = device.zeros((MAX_MEDIAN_FRAMES, *grid))
        self._median, self._spread = device.zeros((2, 1, *grid))
        self._speed = device.zeros(grid)
        self._repeats = Repeats()
        self._timing, self._since_run, self._unseen = device.mirror((4,)), 0.0, 0.0
        self._intervals: deque[float] = deque(maxlen=MAX_MEDIAN_FRAMES)

    def expect_responses(self) -> list[Mirror]:
        """Leaves the filters to another device, and returns where to stage their responses."""
        bands = self._filters.bands
        self.responses = [self._device.mirror(band.shape, np.complex64) for band in bands]
        return self.responses

    def advance(self, frame: Frame) -> None:
        """On the host, before each frame."""
        timing, interval = self._timing.host, self._repeats(frame.image, frame.interval)
        duty, elapsed = frame.duty("dynamic"), 0 if interval is None else self._since_run + interval
        self._since_run, self._unseen = elapsed * (not duty.runs), self._unseen + (interval or 0)
        if duty.runs or duty.awake:
            self.world.advance(frame, None if interval is None else self._unseen, elapsed)
            self._unseen = 0.0
        if not duty.runs:
            return
        if interval is None:
            self._intervals.clear()
            timing[:] = 0
            return
        timing[_SECONDS] = interval
        if not interval:
            return
        self._intervals.appendleft(elapsed)
        if self._learned:
            window = self._settings.median_seconds
            # A speed counts if most of the interval that it covers is in the window.
            ages = zip(accumulate(self._intervals), self._intervals, strict=True)
            count = max(1, sum(age - span / 2 <= window + 1e-6 for age, span in ages))
            # A median of two would let one false speed through, where the frames allow better.
            count = max(count, min(int(window / interval + 0.5 + 1e-6), len(self._intervals), 3))
        else:
            count = min(len(self._intervals), self._settings.median_frames)
        timing[_SCALE] = CELL * (NOMINAL_INTERVAL / interval if self._learned else 1)
        timing[_SLOT] = (timing[_SLOT] + 1) % MAX_MEDIAN_FRAMES
        timing[_COUNT] = count

    def __call__(self) -> None:
        """Runs on the frame as it is now."""
        device = self._device
        self._timing.upload()
        luminance = self._take_frame()
        self.world(self.camera.field)
        if isinstance(self.estimator, PhaseFlow):  # It keeps this frame's responses for the next.
            self.estimator(self._responses_to(luminance))
        measure(device, self._flow_counts.device, self.world.conclusions[1:])
        device.only_if(self._flow_counts[0], MAXIMUM, self._weigh_flow)

        timing = self._timing.device
        device.resize(self._concluded, self.world.conclusions)
        evidence = self.estimator.flow, *self._gate.evidence, self.camera.field, self._concluded
        device.run(_own_speed, self._speed, *evidence, timing)
        device.run(_median_speed, self._median[0], self._speeds, self._speed, timing)
        if self._learned:
            device.blur(self._spread, self._median, _LEARNED_SPREAD)
        device.resize(self._out[None], self._spread if self._learned else self._median)

    def follow_camera(self) -> None:
        """Between runs: measures the camera's motion, and keeps the frame for the next run."""
        luminance = self._take_frame()
        self.world.remember(self.camera.field)
        if isinstance(self.estimator, PhaseFlow):
            self.estimator.remember(self._responses_to(luminance))

    def _weigh_flow(self) -> None:
        if isinstance(self.estimator, GradientFlow):
            self.estimator()
        self._gate()

    def _take_frame(self) -> Array:
        luminance = self._photoreceptors(self._frame)
        self._pyramid.push(luminance)
        if not self._settings.fixed_camera:
            self.camera()
            self.ego_motion.device[...] = self.camera.motion
            self.ego_motion.download()
        return luminance

    def _responses_to(self, luminance: Array) -> list[Array]:
        for responses in self.responses:
            responses.upload()
        return [each.device for each in self.responses] or self._filters(luminance)


@kernel
def _own_speed(
    out: Array,
    flow: Array,
    gate: Array,
    change: Array,
    field: Array,
    concluded: Array,
    timing: Array,
) -> None:
    """In cells a frame: by the flow while the camera at most turns, and by the patches always."""
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            u, v = flow[0, y, x], flow[1, y, x]
            turn = math.sqrt(field[0, y, x] * field[0, y, x] + field[1, y, x] * field[1, y, x])
            doubt = (f32(_MISFIT) + f32(_MISFIT_GROWTH) * turn) * turn
            fine = (gate[y, x] * math.sqrt(u * u + v * v) - doubt) * f32(concluded[1, y, x] > 0.5)
            stopped = concluded[1, y, x] > 0.5 and change[y, x] < _LEAST_CHANGE
            out[y, x] = max(fine, concluded[0, y, x] * timing[_SECONDS] * f32(not stopped))


@kernel
def _median_speed(out: Array, speeds: Array, speed: Array, timing: Array) -> None:
    """Adds this frame's speeds to the ring `speeds`, and takes the median of the newest."""
    slot, count = int(timing[_SLOT]), int(timing[_COUNT])
    ordered = thread.local.array(MAX_MEDIAN_FRAMES, np.float32)
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            if timing[_SECONDS]:
                speeds[slot, y, x] = speed[y, x] * timing[_SCALE]
            for age in range(count):
                value = speeds[(slot - age + MAX_MEDIAN_FRAMES) % MAX_MEDIAN_FRAMES, y, x]
                for place in range(age):
                    ordered[place], value = min(ordered[place], value), max(ordered[place], value)
                ordered[age] = value
            out[y, x] = (
                f32(0.5) * (ordered[(count - 1) // 2] + ordered[count // 2]) if count else f32(0)
            )
