"""The dynamic pathway: what moves, once the camera's own motion is taken out."""

import math
from collections import deque
from itertools import accumulate

import numpy as np

from saliency_ros.clock import NOMINAL_INTERVAL
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import (
    Array,
    Scalar,
    columns,
    f32,
    kernel,
    reduction,
    row_sum,
    rows,
    thread,
)
from saliency_ros.compute.sampling import bilinear
from saliency_ros.config import MAX_MEDIAN_FRAMES, Config
from saliency_ros.pathways.camera_motion import PARAMETERS, CameraMotion, cell_frame, displacement
from saliency_ros.pathways.flow import PhaseFlow
from saliency_ros.pathways.gabor import cells
from saliency_ros.pathways.motion_filters import CELL, MotionFilters
from saliency_ros.pathways.pyramid import Pyramid
from saliency_ros.pathways.retina import Photoreceptors

_LEAST_CHANGE = 0.7
"""Grey levels. Compression alone makes a flat area flicker by about this much."""

_ABOVE_NOISE = 6.0
"""How many times the noise's energy the flow must explain to count."""

_SCENE_CUT = 100.0
"""Unexplained energy beyond any sensor's noise: the two frames show different things."""

_SCALE, _SLOT, _COUNT = range(3)


class DynamicPathway:
    """Writes Mᵈ for `frame` to `out`, in working pixels per frame.

    Under the learned model a frame is 1/30 s of stamp time, whatever the camera's rate.
    """

    def __init__(self, device: Device, config: Config, out: Array, frame: Array) -> None:
        self._device, self._out, self._frame = device, out, frame
        self._settings = config.motion
        self._by_the_clock = config.model == "learned"
        shape = frame.shape[:2]
        grid = cells(shape, CELL)
        self._photoreceptors = Photoreceptors(device, shape, config.retina.compression)
        self._pyramid = Pyramid(device, shape)
        self.camera = device.zeros((PARAMETERS,))
        self._fit_camera = CameraMotion(device, self.camera, self._pyramid)
        self._filters = MotionFilters(
            device, shape, config.motion.levels, config.retina.magnocellular
        )
        self.estimator = PhaseFlow(device, shape, self._filters, self.camera)
        self._changes, self._local_changes = device.zeros((2, 2, *grid))
        self._noise = device.zeros((1,))
        self._speeds = device.zeros((MAX_MEDIAN_FRAMES, *grid))
        self._median = device.zeros((1, *grid))
        self._timing = device.mirror((3,))
        self._intervals: deque[float] = deque(maxlen=MAX_MEDIAN_FRAMES)

    def advance(self, interval: float | None) -> None:
        """Sets the seconds since the last frame; None forgets that frame and all before it."""
        timing = self._timing.host
        if interval is None:
            self._intervals.clear()
            timing[:] = 0
            return
        self._intervals.appendleft(interval)
        if self._by_the_clock:
            window = self._settings.median_seconds
            # A speed counts if most of the interval that it covers is in the window.
            ages = zip(accumulate(self._intervals), self._intervals, strict=True)
            count = max(1, sum(age - span / 2 <= window + 1e-6 for age, span in ages))
        else:
            count = min(len(self._intervals), self._settings.median_frames)
        timing[_SCALE] = CELL * (NOMINAL_INTERVAL / interval if self._by_the_clock else 1)
        timing[_SLOT] = (timing[_SLOT] + 1) % MAX_MEDIAN_FRAMES
        timing[_COUNT] = count

    def __call__(self) -> None:
        """Runs on the frame as it is now."""
        device, pyramid, flow = self._device, self._pyramid, self.estimator.flow
        self._timing.upload()
        luminance = self._photoreceptors(self._frame)
        pyramid.push(luminance)
        if not self._settings.fixed_camera:
            self._fit_camera()
        self.estimator(self._filters(luminance))

        images = pyramid.current[CELL], pyramid.previous[CELL]
        frame = cell_frame(pyramid.shape, CELL)
        device.run(_changes, self._changes, *images, self.camera, flow, *frame)
        device.blur(self._local_changes, self._changes, 1.2)
        device.run(_noise_level, self._noise, self._local_changes[1].reshape(-1))
        device.run(
            _median_speed,
            self._median[0],
            self._speeds,
            flow,
            self._local_changes[0],
            self._noise,
            self._timing.device,
        )
        device.resize(self._out[None], self._median)


@kernel
def _changes(
    out: Array,
    current: Array,
    previous: Array,
    camera: Array,
    flow: Array,
    centre_x: Scalar,
    centre_y: Scalar,
    unit: Scalar,
) -> None:
    """Of the squared frame difference that the camera leaves: what the flow explains, and the rest."""
    _, height, width = out.shape
    for y in rows(height):
        for x in columns(width):
            u, v = displacement(camera, (f32(x) - centre_x) / unit, (f32(y) - centre_y) / unit)
            from_x, from_y = f32(x) + u * unit, f32(y) + v * unit
            now = current[0, y, x] - camera[PARAMETERS - 1]
            change = now - bilinear(previous, 0, from_x, from_y)
            left = now - bilinear(previous, 0, from_x + flow[0, y, x], from_y + flow[1, y, x])
            inside_x = min(f32(x), from_x) > 0.5 and max(f32(x), from_x) < width - 1.5
            inside_y = min(f32(y), from_y) > 0.5 and max(f32(y), from_y) < height - 1.5
            seen = f32(inside_x and inside_y)
            out[0, y, x], out[1, y, x] = seen * (change * change - left * left), seen * left * left


@reduction
def _noise_level(out: Array, unexplained: Array) -> None:
    """The geometric mean of what no motion explains, leaving out clipped and frozen areas."""
    for _ in rows(1):
        logarithms = count = f32(0)
        for i in columns(len(unexplained) // 3):
            energy = unexplained[3 * i]
            if energy > f32(2e-3):
                logarithms, count = logarithms + math.log(energy), count + f32(1)
        logarithms, count = row_sum(logarithms), row_sum(count)
        # In a noiseless picture the only cells left are the outlines of what moves.
        noisy = count > f32(0.3 / 3) * f32(len(unexplained))
        out[0] = math.exp(logarithms / count) if noisy else f32(0)


@kernel
def _median_speed(
    out: Array, speeds: Array, flow: Array, explained: Array, noise: Array, timing: Array
) -> None:
    """Adds this frame's speeds to the ring `speeds`, and takes the median of the newest."""
    slot, count = int(timing[_SLOT]), int(timing[_COUNT])
    least = max(f32(_LEAST_CHANGE * _LEAST_CHANGE), f32(_ABOVE_NOISE) * noise[0])
    ordered = thread.local.array(MAX_MEDIAN_FRAMES, np.float32)
    for y in rows(out.shape[0]):
        for x in columns(out.shape[1]):
            speed = math.sqrt(flow[0, y, x] * flow[0, y, x] + flow[1, y, x] * flow[1, y, x])
            moving = explained[y, x] > least and noise[0] < _SCENE_CUT
            speeds[slot, y, x] = speed * timing[_SCALE] if moving else f32(0)
            for age in range(count):
                value = speeds[(slot - age + MAX_MEDIAN_FRAMES) % MAX_MEDIAN_FRAMES, y, x]
                for place in range(age):
                    ordered[place], value = min(ordered[place], value), max(ordered[place], value)
                ordered[age] = value
            out[y, x] = (
                f32(0.5) * (ordered[(count - 1) // 2] + ordered[count // 2]) if count else f32(0)
            )
