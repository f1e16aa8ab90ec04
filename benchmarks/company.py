"""Attention among people, on real clips: speakers, pictures, ids, facing, looks and rest.

The rules were chosen on these clips, so the figures are validation scores.
"""

import argparse
import csv
import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from people import VISITS, Frames, frames_of

from saliency_ros import Config, Pipeline, Result
from saliency_ros.result import PathwayMaps
from saliency_ros.settings import parse_assignment

ON_A_FACE, JOHNNY = 60, (313, 116)
"""In pixels. The man's place is model-labelled."""


def watched(pipeline: Pipeline, frames: Frames) -> list[Result]:
    """The results, without their maps."""
    pipeline.reset()
    nothing = np.zeros((0, 0), np.float32)
    return [
        replace(result, saliency=nothing, maps=PathwayMaps({}, (0, 0), 0))
        for result in pipeline.replay(frames)
    ]


def sway(stamp_ns: int) -> np.ndarray:
    """A camera that pans at up to 10° a second, rolls and zooms, as a 2×3 warp."""
    t = stamp_ns / 1e9
    warp = cv2.getRotationMatrix2D((320, 180), 2 * math.sin(1.3 * t), 1 + 0.04 * math.sin(t))
    return np.add(warp, [[0, 0, 40 * math.sin(2.4 * t)], [0, 0, 10 * math.sin(3 * t)]])


def swayed(frames: Frames) -> Frames:
    """The frames through `sway`."""
    for image, stamp_ns in frames:
        size, edge = image.shape[1::-1], cv2.BORDER_REPLICATE
        yield cv2.warpAffine(image, sway(stamp_ns), size, borderMode=edge), stamp_ns


def after_a_second(results: list[Result]) -> list[tuple[int, Result]]:
    """With their indices."""
    return [(i, r) for i, r in enumerate(results) if r.stamp_ns - results[0].stamp_ns >= 10**9]


def speakers(pipeline: Pipeline, folder: Path, moving: bool) -> None:
    """Over the frames with exactly one speaker."""
    faces: dict[str, dict[int, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    with (folder / "speakers.csv").open() as table:
        for row in csv.DictReader(table):
            values = [float(row[name]) for name in ("x", "y", "speaking")]
            faces[row["video"]][int(row["frame"])].append(values)
    shares = []
    for name, labels in faces.items():
        frames, hits = frames_of(folder / "videos" / name), []
        for index, result in after_a_second(
            watched(pipeline, swayed(frames) if moving else frames)
        ):
            there = np.reshape(labels[index], (-1, 3))
            if there[:, 2].sum() != 1:
                continue
            warp = sway(result.stamp_ns) if moving else np.eye(2, 3)
            places = there[:, :2] @ warp[:, :2].T + warp[:, 2]
            loudest = max(result.people, key=lambda person: person.speaking, default=None)
            for thing in (result.gaze, loudest):
                apart = np.hypot(*(places - (thing.point if thing else math.inf)).T)
                hits.append(there[apart.argmin(), 2] and apart.min() < ON_A_FACE)
        shares.append(np.reshape(hits, (-1, 2)).mean(0))
    gaze, speaking = np.mean(shares, axis=0)
    print(f"conversations, moving {moving}: gaze {gaze:.1%}, highest `speaking` {speaking:.1%}")


def looks_in(results: list[Result]) -> list[float]:
    """In seconds, but for the one that the clip's end cuts short."""
    runs = [next(run) for _, run in groupby(results, lambda r: r.gaze and r.gaze.id)]
    return [(b.stamp_ns - a.stamp_ns) / 1e9 for a, b in pairwise(runs) if a.gaze]


def describe(name: str, results: list[Result]) -> None:
    """A clip's people."""
    people = [person for result in results for person in result.people]
    ids, targets = {p.id for p in people}, {r.gaze.id for r in results if r.gaze}
    facing, pictures = np.mean([(p.facing, p.picture) for p in people], axis=0)
    print(f"{name}: {len(ids)} ids, {len(ids & targets)} visited, {facing=:.1%}, {pictures=:.1%}")


def videos(pipeline: Pipeline, folder: Path) -> None:
    """The lengths of looks, and two clips' people."""
    looks = {}
    for path in sorted(folder.glob("*.mp4")):
        results = watched(pipeline, frames_of(path))
        looks[path.stem] = looks_in(results) or [math.inf]
        if path.stem == "Vidyo1":
            describe(path.stem, results)
        if path.stem == "Johnny":
            gazes = [result.gaze for _, result in after_a_second(results)]
            on_him = [bool(gaze and math.dist(gaze.point, JOHNNY) < ON_A_FACE) for gaze in gazes]
            print(f"Johnny: on the man {np.mean(on_him):.1%}")
    short = np.mean([look < 0.299 for look in chain(*looks.values())])
    median, name = min((np.median(each), name) for name, each in looks.items())
    print(f"looks under 0.3 s: {short:.1%}; least median {median:.2f} s, in {name}")


def one_by_one(pipeline: Pipeline, path: Path) -> None:
    """Ids and events."""
    results, visits = watched(pipeline, frames_of(path)), defaultdict(set)
    for visit, (first, last) in enumerate(VISITS):
        for person in (person for result in results[first : last + 1] for person in result.people):
            visits[person.id].add(visit)
    describe(path.stem, results)
    events = Counter((e.id, e.kind) for r in results for e in r.events if e.kind != "gaze")
    ids = {person.id for result in results for person in result.people}
    paired = sum(events[number, "appeared"] == events[number, "left"] == 1 for number in ids)
    shared = sum(len(each) > 1 for each in visits.values())
    print(f"  {shared} on two people, {paired} with one `appeared` and one `left`")


def rest(pipeline: Pipeline, name: str, room: np.ndarray, arrival: list[np.ndarray]) -> None:
    """A minute of one picture with sensor noise, at 10 frames a second, then the `arrival`."""
    rng = np.random.default_rng(0)
    noises = [rng.normal(0, 3, room.shape).round().astype(np.int16) for _ in range(23)]
    pictures = enumerate([room] * 600 + arrival)
    frames = (
        ((p + noises[rng.integers(23)]).clip(0, 255).astype(np.uint8), i * 10**8)
        for i, p in pictures
    )
    results = watched(pipeline, frames)
    shifts = sum(event.kind == "gaze" for result in results[300:600] for event in result.events)
    print(f"{name}, still: {shifts} shifts in the last 30 s")
    for index, result in enumerate(results[600:]):
        if result.gaze and result.gaze.id in [person.id for person in result.people]:
            print(
                f"  the newcomer has the gaze in frame {index}, and comes in frame {VISITS[0][0]}"
            )
            break


def main() -> None:
    """Prints each figure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with eval/ and inputs/")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    pipeline = Pipeline(Config.load(overrides=dict(map(parse_assignment, arguments.set))))
    data, entrances = arguments.data / "eval", arguments.data / "inputs/people_one_by_one.mp4"
    for moving in (False, True):
        speakers(pipeline, data / "conversations", moving)
    videos(pipeline, data / "videos/videos")
    for name in ("corridor", "shop"):
        describe(name, watched(pipeline, frames_of(data / f"people/{name}.mp4")))
    one_by_one(pipeline, entrances)
    arrival = [image for image, _ in islice(frames_of(entrances), 80)]
    rest(pipeline, entrances.stem, arrival[0], arrival)
    for name in ("kitchen", "office"):
        rest(pipeline, name, next(frames_of(data / f"walks/{name}.mp4"))[0], [])


if __name__ == "__main__":
    main()
