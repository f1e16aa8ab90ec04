"""Decides where each input's results go, and refuses to write over anything unasked."""

import os
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from saliency_ros.bags.names import BAG_SUFFIX, files_of, is_bag
from saliency_ros.cli.run.resume import is_from, job_id, map_names
from saliency_ros.config import Config
from saliency_ros.errors import OutputError
from saliency_ros.files import named_files, protect_inputs
from saliency_ros.media.writers.forms import form_of
from saliency_ros.media.writers.png_maps import list_maps, record_path, recorded_maps
from saliency_ros.media.writers.writer import meta_path

NAME = "{name}"


def plan_outputs(arguments: Namespace, config: Config) -> list[dict[Path, str]]:
    """For each input, its outputs and their forms."""
    inputs, patterns = arguments.inputs, arguments.output
    if not patterns and not arguments.show:
        raise OutputError("name an output with -o, or use --show")
    if len(inputs) > 1 and (arguments.show or not all(NAME in each for each in patterns)):
        raise OutputError(f"several inputs need {NAME} in each output, as in -o out/{NAME}.mcap")
    if (arguments.resume or arguments.ray) and (arguments.show or any(map(_is_webcam, inputs))):
        raise OutputError("--resume and --ray are for files, without a webcam or --show")
    forms = {pattern: form_of(pattern) for pattern in patterns}
    if arguments.maps and set(forms.values()) == {".jsonl"}:
        raise OutputError(".jsonl holds no maps; for --maps add -o with a folder, .npz or .mp4")
    if arguments.with_inputs and ".mcap" not in forms.values():
        raise OutputError("--with-inputs needs an output that ends in .mcap")
    plans = [
        {Path(each.replace(NAME, _stem(name))).expanduser(): form for each, form in forms.items()}
        for name in inputs
    ]
    outputs = [output for plan in plans for output in plan.items()]
    saved = map_names(config) if arguments.maps else set()
    places = [place for output in outputs for place in _places(*output, saved)]
    for place, uses in Counter(map(os.path.realpath, places)).items():
        if uses > 1:
            raise OutputError(f"{place} would be written {uses} times; give each its own name")

    reads = [file for name in inputs for file in files_of(Path(name).expanduser())]
    stems = {path.name.partition(".")[0] for path in reads}
    for path, form in outputs:
        if form == "/":
            places += [*recorded_maps(path, map_names(config)), *_maps_at_risk(path, stems, saved)]
    protect_inputs(places, reads + named_files(config.values() | {"config": arguments.config}))
    for name, plan in zip(inputs, plans, strict=True):
        job = job_id(arguments, config, name) if arguments.resume else ""
        for path, form in plan.items():
            _refuse_if_taken(path, form, arguments, job)
    return plans


def _refuse_if_taken(path: Path, form: str, arguments: Namespace, job: str) -> None:
    taken = any(path.iterdir()) if path.is_dir() else os.path.lexists(path)
    if taken and not arguments.force and not (arguments.resume and is_from(job, path)):
        why = ", and is not from this input, these settings and this version" * arguments.resume
        raise OutputError(f"{path} exists{why}; use --force to overwrite it")
    if form != "/" and path.is_dir():
        raise OutputError(f"{path} is a folder; give the output another name")


def _is_webcam(name: str) -> bool:
    return Path(name).is_char_device() or (name.isdecimal() and not Path(name).exists())


def _stem(name: str) -> str:
    path = Path(os.path.realpath(Path(name).expanduser()))
    if path.is_dir():
        return path.name
    return re.sub(BAG_SUFFIX, "", path.name) if is_bag(path) else path.stem


def _places(path: Path, form: str, pathways: set[str]) -> list[Path]:
    """An output, and what comes with it."""
    if form != "/":
        return [path, meta_path(path)]
    return [path, meta_path(path), record_path(path), *(path / name for name in pathways)]


def _maps_at_risk(folder: Path, stems: set[str], pathways: set[str]) -> Iterator[Path]:
    """Those that are named as a frame or an image of its may be."""
    for name in list_maps(folder, pathways):
        stem = Path(name).name.partition(".")[0]
        if stem.isdecimal() or stem in stems:
            yield folder / name
