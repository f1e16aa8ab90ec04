"""Decides where each input's results go, and refuses to write over anything unasked."""

import re
from argparse import Namespace
from collections import Counter
from pathlib import Path

from saliency_ros.config import PATHWAYS, Config
from saliency_ros.errors import OutputError
from saliency_ros.io.bag.names import BAG_SUFFIX, is_bag, list_bag_files
from saliency_ros.io.writers import form_of

NAME = "{name}"


def plan_outputs(arguments: Namespace, config: Config) -> list[dict[Path, str]]:
    """For each input, its outputs and their forms."""
    inputs, patterns = arguments.inputs, arguments.output
    if not patterns and not arguments.show:
        raise OutputError("name an output with -o, or use --show")
    if len(inputs) > 1 and (arguments.show or not all(NAME in each for each in patterns)):
        raise OutputError(f"several inputs need {NAME} in each output, as in -o out/{NAME}.mcap")
    forms = {pattern: form_of(pattern) for pattern in patterns}
    if arguments.maps and set(forms.values()) == {".jsonl"}:
        raise OutputError(".jsonl holds no maps; for --maps add -o with a folder, .npz or .mp4")
    if arguments.with_inputs and ".mcap" not in forms.values():
        raise OutputError("--with-inputs needs an output that ends in .mcap")
    plans = [
        {Path(each.replace(NAME, _stem(name))).expanduser(): form for each, form in forms.items()}
        for name in inputs
    ]
    for path, uses in Counter(path.resolve() for plan in plans for path in plan).items():
        if uses > 1:
            raise OutputError(f"{path} would be written {uses} times; give each its own name")

    named = [*inputs, arguments.config, config.network.weights, config.panorama.mask]
    reads = [Path(name).expanduser().resolve() for name in named if name]
    reads += [
        part for read in reads if read.is_dir() and is_bag(read) for part in list_bag_files(read)
    ]
    for plan in plans:
        for path in plan:
            if any(_overwrites(path, read, arguments.maps) for read in reads):
                raise OutputError(f"writing to {path} would overwrite the input")
            taken = any(path.iterdir()) if path.is_dir() else path.exists()
            if taken and not arguments.force:
                raise OutputError(f"{path} exists; use --force to overwrite it")
    return plans


def _stem(name: str) -> str:
    path = Path(name).expanduser().resolve()
    if path.is_dir():
        return path.name
    return re.sub(BAG_SUFFIX, "", path.name) if is_bag(path) else path.stem


def _overwrites(path: Path, read: Path, with_maps: bool) -> bool:
    near = path.resolve()
    # A folder of maps takes its images' names, in itself and in its pathways' folders.
    reaches = [near, *(near / name for name in PATHWAYS if with_maps)]
    holds_input = read.suffix.lower() == ".png" and read.parent in reaches
    is_among_images = near.suffix.lower() == ".png" and near.parent == read and near.exists()
    same_file = path.exists() and read.exists() and path.samefile(read)
    return read in reaches or holds_input or is_among_images or same_file
