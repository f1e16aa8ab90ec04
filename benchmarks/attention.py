"""Times the host's work on people and attention, inside a running pipeline."""

import argparse
import time
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from saliency_ros import Config, Pipeline, pipeline
from saliency_ros.fusion.finish import Finish
from saliency_ros.media.sources import open_source
from saliency_ros.pathways.signs import Watcher
from saliency_ros.settings import parse_assignment

PARTS: dict[str, list[tuple[Any, str]]] = {
    "signs": [(Watcher, "__call__")],
    "finish": [(Finish, "raise_speakers"), (Finish, "steadied")],
    "regions": [(pipeline, "find_regions")],
    "attention": [(pipeline, "_attend")],
}


def timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., Any]:
    """`function`, adding each call's time to the last of `seconds`."""

    def wrapper(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = function(*arguments)
        seconds[-1] += time.perf_counter() - began
        return result

    return wrapper


def main() -> None:
    """Prints each part's mean for each input."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    model = Pipeline(Config.load(overrides=dict(map(parse_assignment, arguments.set))))
    seconds = {part: [0.0] for part in PARTS}
    for part, places in PARTS.items():
        for owner, name in places:
            setattr(owner, name, timed(getattr(owner, name), seconds[part]))
    for name in arguments.inputs:
        model.reset()
        people = []
        for frame in islice(open_source(name).frames(), 150):
            for each in seconds.values():
                each.append(0.0)
            people.append(len(model.process(frame.image, frame.stamp_ns).people))
        means = {part: 1e3 * np.mean(each[5 - len(people) :]) for part, each in seconds.items()}
        parts = ", ".join(f"{part} {mean:.2f}" for part, mean in means.items())
        print(f"{name}, {np.mean(people):.1f} people: {sum(means.values()):.2f} ms ({parts})")


if __name__ == "__main__":
    main()
