"""Compares each picture with one from a moment before, by sight or with the robot's pose."""

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_ros.cameras.camera import Camera
from saliency_ros.cameras.lens import Points
from saliency_ros.cameras.resize import cells
from saliency_ros.cameras.sphere import pixel_centres
from saliency_ros.compute.device import Device
from saliency_ros.compute.kernel import Array
from saliency_ros.frame import Frame
from saliency_ros.pathways.motion.filters import CELL
from saliency_ros.pathways.motion.world import verdicts
from saliency_ros.pathways.motion.world.geometry import LINES, PLANE, POSED, Geometry
from saliency_ros.pathways.motion.world.memory import FIXED, MEMORY, conclude, gather
from saliency_ros.pathways.motion.world.patches import BASELINE, NOW, SLOTS, STEP, THEN, Patches
from saliency_ros.pathways.motion.world.verdicts import (
    HAS_POSE,
    INTERVAL,
    UNJUDGED,
)

PATCH = CELL * STEP
"""Working pixels between patches."""

FULL_BASELINE = 0.095
"""Seconds. Over less, a walker's own movement is lost in the noise of the camera's."""

_MOST_BOXES = 1024

_NEAREST, _DEPTH_ERROR = 0.25, 0.15
"""Metres to the nearest still thing that there can be, and the share by which depth may be off."""


class World:
    """For a pyramid level whose left edge lies `margin` working pixels outside the camera's maps.

    Attributes:
        conclusions: For each patch, its own speed in the level's pixels a second; then 1 where
            whatever the camera's turn leaves is movement.
        controls: The frame's timing, and what it came with.
        fixed: For each patch, the belief that it is fixed to the camera. The host has it too.
    """

    def __init__(self, device: Device, level: Array, camera: Camera, margin: int) -> None:
        self._device, self._margin = device, margin
        self.controls, self._move = device.mirror((verdicts.CONTROLS,)), device.mirror((12,))
        self.patches = Patches(device, level, self.controls.device)
        height, width = grid = self.patches.grid
        self._lattice = device.mirror((3, height + 1, width + 1))
        self._nearness, self._moving = device.mirror((2, *grid)), device.mirror((1,))
        self.geometry = Geometry(device, self.patches.matches, self._lattice.device)
        self._verdicts = device.zeros((verdicts.VERDICT, *grid))
        self._memory, self._before = (
            device.mirror((MEMORY, *grid)),
            device.zeros((MEMORY, *grid)),
        )
        self.fixed, self.conclusions = self._memory[FIXED], device.zeros((2, *grid))
        self._blind = device.array(_blind(camera, grid, margin))
        self._camera: Camera | None = None
        self._kept: list[tuple[int, float, Points | None]] = []
        """The slot, the time and the pose of each remembered picture, oldest first."""

    def advance(self, frame: Frame, seconds: float | None, unjudged: float) -> None:
        """On the host. The frame came so long after the last, or for None follows none.

        It comes `unjudged` seconds after the last frame that was more than remembered.
        """
        controls, kept = self.controls.host, self._kept
        if frame.camera is not self._camera:
            self._see_through(frame.camera)
        if seconds is None:
            kept.clear()
        now = kept[-1][1] + (seconds or 0) if kept else 0.0
        crowded = len(kept) > 1 and kept[-1][1] - kept[-2][1] < FULL_BASELINE / (SLOTS - 2)
        if kept and (crowded or not seconds):
            slot = kept.pop()[0]
        else:
            slot = kept.pop(0)[0] if len(kept) == SLOTS else len(kept)
        earlier = [each for each in kept if now - each[1] >= FULL_BASELINE]
        then, taken, pose = earlier[-1] if earlier else kept[0] if kept else (slot, now, None)
        kept.append((slot, now, frame.pose))
        controls[[NOW, THEN, INTERVAL, BASELINE]] = slot, then, seconds or 0, now - taken
        controls[UNJUDGED] = unjudged
        controls[HAS_POSE] = pose is not None and frame.pose is not None
        if pose is not None and frame.pose is not None and frame.duty("dynamic").runs:
            move = np.linalg.solve(pose, frame.pose)
            self._move.host[:9], self._move.host[9:] = move[:3, :3].ravel(), move[:3, 3]
            self._sound(frame.depth)

    def remember(self, field: Array) -> None:
        """Only keeps the level as it is now, for later frames to be compared with."""
        self.controls.upload()
        self.patches.remember(field)

    def __call__(self, field: Array) -> None:
        """Runs on the level as it is now. `field` is how the camera's motion has just moved it.

        It is cleared if the camera proves to be at rest.
        """
        device, patches, geometry = self._device, self.patches, self.geometry
        for mirror in (self._move, self._lattice, self._nearness):
            mirror.upload()
        controls, memory = self.controls.device, self._memory.device
        self.remember(field)
        patches.match()
        geometry.pair_up(self.fixed.device, self._blind, self._move.device, self._nearness.device)
        moving = self._moving
        device.run(verdicts.trust_rest, moving.device, geometry.spreads, patches.drifts, controls)
        device.only_if(moving, 0, self._fit_geometry)
        models = geometry.pairs, geometry.models, geometry.spreads, geometry.depths
        pictures = patches.details, patches.words, self._blind
        device.run(
            verdicts.judge,
            self._verdicts[0],
            self._verdicts,
            patches.matches,
            *models,
            *pictures,
            controls,
        )
        self._before[...] = memory
        device.run(
            gather,
            memory[0],
            memory,
            self._before,
            self._verdicts,
            patches.matches,
            controls,
        )
        device.run(
            conclude,
            self.conclusions,
            memory,
            self._verdicts,
            patches.drifts,
            self._blind,
            geometry.spreads,
            controls,
        )
        device.run(verdicts.rest, field[0], field, geometry.spreads, controls)
        self.fixed.download()

    def fixed_boxes(self) -> Points:
        """On the host, once the frame is done: the runs of fixed patches in each row, widened."""
        fixed = self.fixed.host > 0.5
        if not fixed.any():
            return np.zeros((0, 4))
        fixed &= cv2.blur(fixed.astype(np.float32), (3, 3)) > 1.5 / 9  # Not one alone.
        rows, ends = np.nonzero(np.diff(fixed, axis=1, prepend=False, append=False))
        boxes = np.column_stack([ends[::2] - 1, rows[::2] - 1, ends[1::2] + 1, rows[::2] + 2])
        return np.asarray(PATCH * boxes - (self._margin, 0, self._margin, 0), float)[:_MOST_BOXES]

    def _fit_geometry(self) -> None:
        self.geometry.fit(PLANE)
        self.geometry.fit(LINES)
        self._device.only_if(self.controls, HAS_POSE, lambda: self.geometry.fit(POSED))
        self.geometry.measure()

    def _see_through(self, camera: Camera) -> None:
        _, height, width = self._lattice.host.shape
        corners = PATCH * np.indices((height, width), float)[::-1].reshape(2, -1).T
        rays = camera.map_rays(corners - (self._margin, 0))
        self._camera, self._lattice.host[...] = camera, rays.T.reshape(3, height, width)
        # Depth is read at each patch's corners, edges and middle.
        probes = (
            PATCH / 2 * np.indices((2 * height - 1, 2 * width - 1), float)[::-1].reshape(2, -1).T
        )
        rays = camera.map_rays(probes - (self._margin, 0))
        shares = (camera.lens.pixels(rays) / camera.shape[::-1]).clip(0, 0.9999)
        self._probes = shares.T.reshape(2, 2 * height - 1, -1)
        self._along = (np.ones(len(rays)) if camera.spherical else rays[:, 2]).reshape(
            2 * height - 1, -1
        )

    def _sound(self, depth: NDArray[np.float32] | None) -> None:
        """Each patch's least and greatest nearness: any at all, where depth has many holes."""
        least, most = self._nearness.host
        least[...], most[...] = 0, 1 / _NEAREST
        if depth is None:
            return
        x, y = (self._probes * np.reshape(depth.shape[::-1], (2, 1, 1))).astype(int)
        ranges = depth[y, x]
        known = np.isfinite(ranges) & (ranges > 0.05)
        nearness = (self._along / np.where(known, ranges, np.inf)).astype(np.float32)
        window = np.ones((5, 5), np.uint8)
        enough = cv2.blur(known.astype(np.float32), (5, 5))[1::2, 1::2] > 0.6
        lowest = cv2.erode(np.where(known, nearness, np.float32(1e3)), window)[1::2, 1::2]
        np.copyto(least, lowest * (1 - _DEPTH_ERROR), where=enough)
        np.copyto(most, cv2.dilate(nearness, window)[1::2, 1::2] * (1 + _DEPTH_ERROR), where=enough)


def _blind(camera: Camera, grid: tuple[int, int], margin: int) -> NDArray[np.float32]:
    """For each patch: 2 if it is masked or out of view, 1 if it is on a seam, and otherwise 0."""
    centres = PATCH * pixel_centres(grid) - (margin, 0)
    blind = camera.near_a_seam(centres, 1.5 * PATCH).astype(np.float32)
    if (visible := camera.visible(cells(camera.map_shape, 2))) is not None:
        x, y = (centres / 2).astype(int).transpose(2, 0, 1)
        x = x % visible.shape[1] if margin else x.clip(0, visible.shape[1] - 1)
        blind[cv2.blur(visible, (PATCH, PATCH))[y.clip(0, len(visible) - 1), x] < 0.8] = 2
    return blind
