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
from saliency_ros.cli.run.input import RunInput
from saliency_ros.cli.run.jobs import run_jobs
from saliency_ros.cli.run.outputs import map_names, plan_outputs
from saliency_ros.cli.run.record import RunRecord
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
    config = load_config(arguments)
    plans = plan_outputs(arguments, config)
    if len(plans) == 1:
        return _run(arguments, config, arguments.inputs[0], plans[0])
    at_once = min(arguments.jobs, len(plans))
    if at_once > 1 and not config.threads:
        threads = max(len(os.sched_getaffinity(0)) // at_once, 1)
        config = config.model_copy(update={"threads": threads})
    jobs = [
        (name, partial(_run, arguments, config, name, plan))
        for name, plan in zip(arguments.inputs, plans, strict=True)
    ]
    return run_jobs(jobs, at_once, getattr(arguments, "verbose", False))


def _run(arguments: Namespace, config: Config, name: str, outputs: dict[Path, str]) -> None:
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
        record = RunRecord(pipeline, given)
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
