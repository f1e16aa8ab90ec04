"""Knows whether an output is the whole result of this input and these settings."""

import hashlib
import json
import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from saliency_ros import __version__
from saliency_ros.bags.names import files_of
from saliency_ros.config import PATHWAYS, Config
from saliency_ros.files import named_files
from saliency_ros.media.writers.png_maps import recorded_maps
from saliency_ros.media.writers.writer import meta_path
from saliency_ros.settings import parse_assignment, read_file

_CHANGE_NO_RESULT = {"command", "inputs", "output", "jobs", "ray", "resume", "force", "verbose"}


def job_id(arguments: Namespace, config: Config, name: str) -> str:
    """A digest of all that decides an input's results."""
    options = {k: v for k, v in vars(arguments).items() if k not in _CHANGE_NO_RESULT}
    # What is set by name, even to its default, overrules the layout that an input states.
    files = named_files({"config": options.pop("config")})  # Not a pipe, which is read once.
    given = [key for file in files for key in read_file(file, config.fields())]
    named = {*given, *(parse_assignment(each)[0] for each in options.pop("set"))} - {"threads"}
    settings = config.values() | {"threads": None}
    reads = [*files_of(Path(name).expanduser()), *named_files(settings)]
    states = [(os.path.realpath(path), _state(path)) for path in reads if _state(path)]
    return _digest(__version__, sorted(options.items()), settings, sorted(named), states or name)


def output_id(path: Path, config: Config) -> str:
    """A digest that changes if any of an output is cut, edited or removed."""
    files = recorded_maps(path, map_names(config)) if path.is_dir() else [path]
    return _digest(*((file.name, _state(file)) for file in files))


def is_from(job: str, path: Path) -> bool:
    """Whether this job began the output."""
    return bool(_record(path).get("job_id") == job)


def is_complete(job: str, outputs: Iterable[Path], config: Config) -> bool:
    """Whether this job finished every output, and each is still as it was left."""
    return all(
        (record := _record(path)).get("complete") is True
        and (record.get("job_id"), record.get("output_id")) == (job, output_id(path, config))
        for path in outputs
    )


def map_names(config: Config) -> set[str]:
    """The pathways that have a map in each result."""
    return {*PATHWAYS, *config.pathways}


def _record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(meta_path(path).read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}


def _state(path: Path) -> tuple[int, int] | None:
    """An empty file counts as none, since SQLite leaves such beside a bag that it has read."""
    status = path.stat() if path.is_file() else None
    return (status.st_size, status.st_mtime_ns) if status and status.st_size else None


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:32]
