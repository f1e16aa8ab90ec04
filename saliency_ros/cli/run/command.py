"""`saliency run`."""

import logging
import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import takewhile
from pathlib import Path

from tqdm import tqdm

from saliency_ros.bags.source import Input
from saliency_ros.cli.main import STOP_SIGNALS, handling
from saliency_ros.cli.options import load_config
from saliency_ros.cli.run.errand import Errand
from saliency_ros.cli.run.fleet import run_on_ray
from saliency_ros.cli.run.input import RunInput
from saliency_ros.cli.run.jobs import run_jobs
from saliency_ros.cli.run.outputs import plan_outputs
from saliency_ros.cli.run.record import RunRecord
from saliency_ros.cli.run.resume import is_complete, job_id, map_names
from saliency_ros.cli.run.writers import RunWriters
from saliency_ros.config import Config
from saliency_ros.errors import OutputError
from saliency_ros.media.frames import Frame
from saliency_ros.media.writers.window import Window
from saliency_ros.media.writers.writer import WriterOptions
from saliency_ros.messages.commands import STEERING
from saliency_ros.messages.stream.camera_stream import CameraStream
from saliency_ros.messages.types import make
from saliency_ros.pipeline import Pipeline

_log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    """Checks everything that it can before it touches an output, then processes the inputs."""
    if arguments.depth:
        arguments.set.append("gaze.use_depth=true")
    if arguments.ray and not arguments.force:
        arguments.resume = True
    config = load_config(arguments)
    plans = dict(zip(arguments.inputs, plan_outputs(arguments, config), strict=True))
    to_do = {
        name: plan for name, plan in plans.items() if not _skips(arguments, config, name, plan)
    }
    if skipped := len(plans) - len(to_do):
        _log.info("Skipping %d of %d input(s), whose outputs are complete", skipped, len(plans))
    at_once = min(arguments.jobs, len(to_do))
    if not config.threads and (arguments.ray or at_once > 1):
        threads = 1 if arguments.ray else max(len(os.sched_getaffinity(0)) // at_once, 1)
        config = config.model_copy(update={"threads": threads})
    jobs = {name: partial(_run, arguments, config, name, plan) for name, plan in to_do.items()}
    verbose = getattr(arguments, "verbose", False)
    if arguments.ray and jobs:
        identify = {name: partial(job_id, arguments, config, name) for name in jobs}
        errands = [
            Errand(name, job, list(plans[name]), identify[name](), identify[name])
            for name, job in jobs.items()
        ]
        run_on_ray(errands, arguments.ray, config, verbose)
    elif len(plans) > 1:
        run_jobs(list(jobs.items()), at_once, verbose)
    elif jobs:
        jobs[arguments.inputs[0]]()


def _skips(arguments: Namespace, config: Config, name: str, outputs: Iterable[Path]) -> bool:
    return arguments.resume and is_complete(job_id(arguments, config, name), outputs, config)


def _run(arguments: Namespace, config: Config, name: str, outputs: dict[Path, str]) -> None:
    job = job_id(arguments, config, name)  # Before any of the input is read.
    with ExitStack() as stack:
        given = RunInput(name, arguments, config)
        stack.callback(given.source.close)
        for path, form in outputs.items():
            if form == ".png" and given.source.length != 1:
                raise OutputError(f"{path} can hold one frame only; name a folder for several")
        items, config = given.items(), given.config
        window = stack.enter_context(closing(Window())) if arguments.show else None
        pipeline = Pipeline(config)
        _log.debug("Using %s", pipeline.describe())
        _log.debug("Settings: %s", config.values())
        topics = {role: topic for topic, role in given.source.roles.items()}
        stream = CameraStream(pipeline, make, topics)
        record = RunRecord(pipeline, given, job)
        options = WriterOptions(
            rate=given.source.rate,
            describe=record.describe,
            pathways=map_names(config),
            maps=arguments.maps,
            overlay=not arguments.no_overlay,
            inputs=arguments.with_inputs,
        )
        quiet = len(arguments.inputs) > 1 and arguments.jobs > 1
        stops: list[int] = []
        with (
            handling(STOP_SIGNALS, partial(_defer, stops)),
            closing(RunWriters(outputs, options, record)) as writers,
            tqdm(total=given.length, unit="frame", disable=quiet or None) as bar,
        ):
            wanted = takewhile(lambda _: not (stops or (window and window.dismissed)), items)
            frames = _frames(wanted, stream, writers, arguments.stills)
            for done in given.process(stream, frames):
                writers.write(done)
                if window:
                    window.show(done.outputs)
                bar.update()
            writers.finish()
            record.complete = not (stops or (window and window.dismissed))
        _log.info("%s", record.summary())
        if stops:
            raise KeyboardInterrupt
        if window and given.source.length == 1:
            window.wait()


def _frames(
    items: Iterable[Frame | Input], stream: CameraStream, writers: RunWriters, stills: bool
) -> Iterator[Frame]:
    """The frames, each once the stream has what came before it."""
    for item in items:
        if isinstance(item, Frame):
            if stills:
                stream.reset()
            yield item
            continue
        writers.copy(item)
        if item.role in ("tf", "tf_static"):
            stream.on_transforms(item.message, static=item.role == "tf_static")
        elif item.role in STEERING:
            stream.steering.hear(item.role, item.message)
        elif item.role != "image":
            getattr(stream, f"on_{item.role}")(item.message)


def _defer(stops: list[int], number: int, _: object) -> None:
    """Notes Ctrl-C or SIGTERM, so that no frame is half written. A second one stops at once."""
    if stops:
        raise KeyboardInterrupt
    stops.append(number)
