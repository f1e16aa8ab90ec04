"""Fits the learned fusion on video gaze, and reports it by leave-one-clip-out cross-validation."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from saliency_ros import Config
from saliency_ros.compute.cpu import Cpu
from saliency_ros.evaluation.gaze_data import Stimulus, read_gaze
from saliency_ros.evaluation.metrics import nss
from saliency_ros.evaluation.protocol import fixations_by_frame
from saliency_ros.frame import Frame
from saliency_ros.fusion.fuser import Fuser
from saliency_ros.fusion.learned import FIT
from saliency_ros.pathways.known import pathway_named
from saliency_ros.pathways.pathway import Findings
from saliency_ros.schedule.schedule import Schedule
from saliency_ros.settings import parse_assignment

CANDIDATES = [
    FIT._replace(motion_gain=motion, face_gain=face, speaker_gain=speaker)
    for motion, face, speaker in itertools.product((1, 2, 5), (0.5, 1, 2.5), (0, 1, 2))
]
ALIKE = 0.02
"""Of the fits within this much NSS of the best, the one with the least gains is chosen."""

Found = Iterator[tuple[Frame, Findings, list[NDArray[np.float64]]]]
"""Each frame, with its findings and the fixations that it is scored on."""


def watch(schedule: Schedule, config: Config, stimulus: Stimulus) -> Found:
    """Runs the pathways on a clip."""
    schedule.reset()
    for picture, fixations in fixations_by_frame(stimulus):
        frame = schedule.prepare(config, None, picture.image, picture.stamp_ns)
        yield frame, schedule.layout.run_pathways(frame), [each.counts() for each in fixations]


def score(found: Found, config: Config) -> NDArray[np.float64]:
    """A clip's NSS for the static pathway alone, then that steadied, then for each candidate."""
    kinds, scores = {name: pathway_named(name) for name in config.pathways}, []
    fusers: list[Fuser] = []
    for frame, findings, moments in found:
        if not fusers:
            fusers = [
                Fuser(Cpu(), config, frame.camera, kinds, fit) for fit in [FIT, FIT, *CANDIDATES]
            ]
            for fuser in fusers:
                fuser.prepare()
        alone = {"static": findings["static"]}
        still = np.zeros_like(findings["dynamic"].map, np.float32)
        steadied = alone | {"dynamic": replace(findings["dynamic"], map=still)}
        maps = []
        for fuser, given in zip(
            fusers, [alone, steadied, *[findings] * len(CANDIDATES)], strict=True
        ):
            fuser.begin(frame)
            maps.append(fuser(frame, given).saliency)
        for counts in moments:
            small = (cv2.resize(m, counts.shape[::-1], interpolation=cv2.INTER_AREA) for m in maps)
            scores.append([nss(each.astype(float), counts) for each in small])
    return np.array(scores).mean(axis=0, dtype=float)  # type: ignore[no-any-return]


def chosen(table: NDArray[np.float64]) -> int:
    """The index of a candidate, from their scores on some clips."""
    means = table.mean(axis=0)
    gains = [(1 + f.motion_gain) * (1 + f.face_gain) * (1 + f.speaker_gain) for f in CANDIDATES]
    return min(
        (i for i, mean in enumerate(means) if mean >= means.max() - ALIKE),
        key=lambda i: (gains[i], -means[i]),
    )


def main() -> None:
    """Prints each folder's scores, and the fit that all the clips together choose."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="with fixations.csv")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    fixed = {"center_bias": True, "rates": {"static": 0, "dynamic": 0, "face": 0}}
    config = Config.load(overrides=dict(map(parse_assignment, arguments.set)) | fixed)
    schedule = Schedule(config, config.pathways, fuses=False)
    clips = [(folder, clip) for folder in arguments.folders for clip in read_gaze(folder)]
    rows = np.array(
        [score(watch(schedule, config, clip), config) for _, clip in tqdm(clips, disable=None)]
    )
    static, steadied, table = rows[:, 0], rows[:, 1], rows[:, 2:]
    left_out = np.array([row[chosen(np.delete(table, i, 0))] for i, row in enumerate(table)])
    shipped = table[:, CANDIDATES.index(FIT)]
    for folder in arguments.folders:
        its = np.array([each == folder for each, _ in clips])
        print(
            f"{folder.name}: static {static[its].mean():.3f}, steadied {steadied[its].mean():.3f}, "
            f"shipped {shipped[its].mean():.3f}, left out {left_out[its].mean():.3f}, "
            f"ahead of static on {(left_out > static)[its].sum()} of {its.sum()}"
        )
    print(CANDIDATES[chosen(table)])


if __name__ == "__main__":
    main()
