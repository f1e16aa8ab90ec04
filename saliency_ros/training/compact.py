"""Trains the compact network: on gaze alone, or distilled from a teacher that learned from gaze."""

import math
from contextlib import AbstractContextManager
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from saliency_ros.training.augment import degrade, sample_views
from saliency_ros.training.data import DENSITY, FIXATIONS, LOG_PRIOR, GazeTensors
from saliency_ros.training.loop import Run
from saliency_ros.training.models import Teacher
from saliency_ros.training.recipe import Recipe
from saliency_ros.training.scores import cc, kl, nss

_MEAN_OUTPUT = 0.02
"""What the network gives, on average, over a whole ordinary image."""

_PRIOR_STRENGTH = 0.7
"""The rest of a data set's centre bias comes from where photographers put things."""


def train_teacher(recipe: Recipe, data: GazeTensors, run: Run) -> Teacher:
    """Fine-tunes the recipe's vision transformer on gaze."""
    settings, size = recipe.teacher, _teacher_size(recipe)
    teacher = Teacher(settings.backbone, size).to(data.images.device)
    optimiser = _Optimiser(teacher, settings.learning_rate, settings.backbone_rate, settings.steps)
    gaze_size = (size[0] // 4, size[1] // 4)

    def step(index: int) -> Tensor:
        views = sample_views(data, settings.batch, 0, size, gaze_size)
        with _mixed_precision(views.images):
            logits = teacher(views.images)
        return optimiser.descend(_gaze_loss(_maps(logits, gaze_size), views.gaze), index)

    run.fit("teacher", settings.steps, {"teacher": teacher, "optimiser": optimiser.adam}, step)
    return teacher.eval()


def train_student(
    recipe: Recipe, data: GazeTensors, run: Run, student: Any, teacher: Teacher | None
) -> None:
    """Trains `student`, which gives logits, in place."""
    size, settings = (recipe.height, recipe.width), recipe.teacher
    gaze_size = (size[0] // 4, size[1] // 4)
    view_size = _teacher_size(recipe) if teacher else size
    parts = nn.ModuleDict({"student": student})
    if teacher and recipe.backbone:
        parts["projection"] = nn.Conv2d(student.FEATURES, teacher.channels, 1)
    parts.to(data.images.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _Optimiser(parts, recipe.learning_rate, recipe.backbone_rate, recipe.steps)
    wild = recipe.batch // 2 if teacher else 0

    def step(index: int) -> Tensor:
        views = sample_views(data, recipe.batch, wild, view_size, gaze_size)
        # The teacher sees the clean view, so the student learns to see through the faults.
        images = degrade(F.interpolate(views.images, size, mode="bilinear"))
        images = images.contiguous(memory_format=torch.channels_last)
        with _mixed_precision(images):
            if "projection" in parts:
                logits, features = student.with_features(images)
                features = parts["projection"](features)
            else:
                logits, features = student(images), None
        maps = _maps(logits, gaze_size)
        loss = _gaze_loss(maps[: len(views.gaze)], views.gaze)
        if teacher:
            with torch.no_grad(), _mixed_precision(images):
                taught, tokens = teacher.with_features(views.images)
            loss = torch.lerp(loss, _map_loss(maps, _maps(taught, gaze_size)), settings.share)
            if features is not None:
                tokens = F.interpolate(tokens.float(), features.shape[2:], mode="bilinear")
                mismatch = 1 - F.cosine_similarity(features.float(), tokens).mean()
                loss = loss + settings.feature_weight * mismatch
        return optimiser.descend(loss, index)

    run.fit("network", recipe.steps, {"parts": parts, "optimiser": optimiser.adam}, step)
    student.eval()


class _Optimiser:
    """AdamW with a short warm-up and a cosine decay."""

    def __init__(self, module: nn.Module, rate: float, backbone_rate: float, steps: int) -> None:
        self._steps = steps
        self._parameters = [p for p in module.parameters() if p.requires_grad]
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in module.named_parameters():
            peak = backbone_rate if "backbone." in name else rate
            groups.setdefault((peak, 0.05 if parameter.ndim > 1 else 0.0), []).append(parameter)
        self.adam = torch.optim.AdamW(
            [
                {"params": members, "peak": peak, "weight_decay": decay}
                for (peak, decay), members in groups.items()
            ],
            fused=True,
        )

    def descend(self, loss: Tensor, index: int) -> Tensor:
        progress = (index + 0.5) / self._steps
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * min(
                progress / 0.04, math.cos(progress * math.pi / 2) ** 2
            )
        self.adam.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._parameters, 2.0)
        self.adam.step()
        return loss


def _teacher_size(recipe: Recipe) -> tuple[int, int]:
    return recipe.teacher.width * 3 // 4, recipe.teacher.width


def _mixed_precision(images: Tensor) -> AbstractContextManager[Any]:
    return torch.autocast("cuda", torch.bfloat16, enabled=images.is_cuda)


def _maps(logits: Tensor, size: tuple[int, int]) -> Tensor:
    return F.interpolate(logits.float(), size, mode="bilinear").sigmoid().flatten(1)


def _map_loss(maps: Tensor, truth: Tensor) -> Tensor:
    # Matching the level too lets maps of different views, such as a cube's faces, be compared.
    level = ((maps.mean(1) + 1e-3).log() - (truth.mean(1) + 1e-3).log()).square()
    return (kl(maps, truth) - cc(maps, truth) + 0.2 * level).mean()


def _gaze_loss(maps: Tensor, gaze: Tensor) -> Tensor:
    """The prior multiplies the network's map from outside, so the network need not learn it."""
    gaze = gaze.flatten(2)
    seen = maps * (_PRIOR_STRENGTH * gaze[:, LOG_PRIOR]).exp()
    sharpness = nss(seen, gaze[:, FIXATIONS]).mean()
    return _map_loss(seen, _MEAN_OUTPUT * gaze[:, DENSITY]) - 0.1 * sharpness
