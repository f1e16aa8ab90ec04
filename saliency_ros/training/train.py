"""One training run, from gaze folders to a network file."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from saliency_ros.errors import DeviceError, ModelError
from saliency_ros.networks.network_file import InputSize, SaliencyNetwork
from saliency_ros.networks.weights import load_network
from saliency_ros.training.compact import train_student
from saliency_ros.training.compact_network import CompactNetwork
from saliency_ros.training.data import GazeTensors, has_gaze, load_gaze, load_pictures
from saliency_ros.training.export import export, measured_droop, reopen, with_weights
from saliency_ros.training.joint.distil import add_finder, train_joint
from saliency_ros.training.loop import Run
from saliency_ros.training.recipe import Recipe
from saliency_ros.training.salgan.adversarial import train_salgan
from saliency_ros.training.teacher import Teacher, teach

_log = logging.getLogger(__name__)


def train(recipe: Recipe, datasets: Sequence[Path], output: Path) -> None:
    """Writes `output`. Until then checkpoints lie beside it, from which the same call resumes."""
    device = _device(recipe.device)
    joint, data, pictures = recipe.network == "joint", None, None
    identity = recipe.values()
    del identity["device"]
    if not joint or recipe.teacher.backbone:
        with_gaze = [folder for folder in datasets if not joint or has_gaze(folder)]
        data = load_gaze(with_gaze or datasets, recipe.gaze_sigma, device)
        identity["data"] = [len(data.images), int(data.images[:, :, ::16].sum())]
    if joint:
        pictures = load_pictures(datasets[: recipe.finders.folders or None], device)
        identity["pictures"] = [len(pictures.images), int(pictures.images[:, :, ::64].sum())]
    if pictures and data:
        photographs = load_pictures([f for f in datasets if not has_gaze(f)] or datasets, device)
        identity["photographs"] = [len(photographs.images), int(photographs.images[..., 0].sum())]
    run = Run(output.with_name(f"{output.name}.checkpoints"), identity, recipe.seed)
    run.folder.mkdir(parents=True, exist_ok=True)
    _log.info("Training on %d images, on %s", identity["pictures" if joint else "data"][0], device)
    torch.manual_seed(recipe.seed)
    if pictures:
        if data:
            student = train_joint(recipe, data, photographs, pictures, run)
        else:
            student = add_finder(recipe, pictures, run)
        network = export(student, InputSize(recipe.height, recipe.width))
        droop = measured_droop(network) if data else load_network(recipe.weights).droop
        replace(network, droop=droop).write(output)
    elif data:
        torch.backends.cudnn.benchmark = True  # It pays only where the shapes are few.
        trainer = train_salgan if recipe.network == "salgan" else _train_compact
        trainer(recipe, data, run).write(output)
    shutil.rmtree(run.folder)


def _train_compact(recipe: Recipe, data: GazeTensors, run: Run) -> SaliencyNetwork:
    size = InputSize(recipe.height, recipe.width)
    start = None if recipe.backbone else load_network(recipe.weights)
    if start is not None and start.size.fixed:
        raise ModelError(f"{recipe.weights} is SalGAN; fine-tune it with --recipe salgan")
    student: Any = reopen(start) if start else CompactNetwork(recipe.backbone, recipe.frozen_stages)
    lessons = None
    if recipe.teacher.backbone:
        lessons = teach(
            Teacher(recipe.teacher, bfloat16=recipe.bfloat16), recipe.teacher, data, run
        )
    train_student(recipe, data, run, student, lessons)
    return with_weights(start, student, size) if start else export(student, size)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DeviceError(f"device {name}: PyTorch sees {torch.cuda.device_count()} GPU(s)")
    return device
