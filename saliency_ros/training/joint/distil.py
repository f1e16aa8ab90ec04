"""Distils gaze, people and faces into one network."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from saliency_ros.errors import ModelError
from saliency_ros.networks.network_file import FACE_CHANNELS, PERSON_CHANNELS, SaliencyNetwork
from saliency_ros.networks.weights import load_network
from saliency_ros.pathways.faces.download import cached_yunet
from saliency_ros.training.augment import Views, degrade
from saliency_ros.training.compact_network import JointNetwork
from saliency_ros.training.data import GazeTensors, Lessons, Pictures
from saliency_ros.training.depthwise import quicken
from saliency_ros.training.export import reopen
from saliency_ros.training.joint.boxes import finding_loss
from saliency_ros.training.joint.collage import Collages
from saliency_ros.training.joint.labels import label
from saliency_ros.training.layers import precision
from saliency_ros.training.loop import Run
from saliency_ros.training.losses import as_maps, gaze_loss, map_loss
from saliency_ros.training.optimiser import Optimiser
from saliency_ros.training.recipe import Recipe
from saliency_ros.training.teacher import FEATURES, Teacher, teach

_GAZE_WEIGHT, _FACE_WEIGHT = 4.0, 0.6
_PARTNER_SHARE = 0.35
"""The share of the taught maps that comes from the network named by `weights`."""

_GAZED, _COLLAGES = 0.25, 0.3
"""The shares of a step's views that have true gaze, and that teach finding."""


def add_finder(recipe: Recipe, pictures: Pictures, run: Run) -> JointNetwork:
    """The network of `recipe.weights`, frozen, under a new finder."""
    collages = _collages(recipe, pictures, run)
    student = _student(recipe, load_network(recipe.weights), with_finder=False)
    student.to(pictures.images.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = Optimiser(student, recipe.learning_rate, 0, recipe.steps)
    sizes = _sizes(recipe.height, recipe.width)

    def step(index: int) -> Tensor:
        clean, boxes = collages(recipe.batch, sizes[index % len(sizes)])
        seen = _channels_last(degrade(clean))
        with precision(seen, recipe.bfloat16):
            finds = student.finds(seen)[0]
        return optimiser.descend(_finding_loss(finds, boxes), index)

    parts = nn.ModuleDict({"student": student})
    run.fit("network", recipe.steps, {"parts": parts, "optimiser": optimiser.adam}, step)
    return student.eval()


def train_joint(
    recipe: Recipe, gaze: GazeTensors, photographs: Pictures, pictures: Pictures, run: Run
) -> JointNetwork:
    """All of `recipe.weights`, trained on. Gaze is taught on `gaze` and on `photographs`."""
    device, start = pictures.images.device, load_network(recipe.weights)
    student = _student(recipe, start, with_finder=True)
    collages = _collages(recipe, pictures, run)
    lessons, known = _lessons(recipe, start, gaze, photographs, run), len(gaze.images)
    parts: Any = nn.ModuleDict(
        {"student": student, "projection": nn.Conv2d(student.FEATURES, FEATURES, 1)}
    )
    parts.to(device, memory_format=torch.channels_last)
    sizes = _sizes(recipe.height - 32, recipe.width - 64)  # Views are crops.
    student.thaw(_channels_last(degrade(Views(gaze, 64, sizes[0]).images)))
    optimiser = Optimiser(parts.train(), recipe.learning_rate, recipe.backbone_rate, recipe.steps)
    gazed, pasted = (max(round(share * recipe.batch), 2) for share in (_GAZED, _COLLAGES))
    plain = max(recipe.batch - gazed - pasted, 1)

    def step(index: int) -> Tensor:
        height, width = size = sizes[index % len(sizes)]
        watched, others = Views(gaze, gazed, size), Views(photographs, plain, size)
        clean, boxes = collages(pasted, size)
        seen = _channels_last(degrade(torch.cat([watched.images, others.images, clean])))
        with precision(seen, recipe.bfloat16):
            logits, features, finds = student.each_part(seen, gazed + plain)
            features = parts["projection"](features)

        def taught(planes: Tensor, size: tuple[int, int]) -> Tensor:
            return torch.cat([watched.of(planes[:known], size), others.of(planes[known:], size)])

        size = height // 4, width // 4
        maps, truth = as_maps(logits, size), watched.of(gaze.gaze, size)
        advice = map_loss(maps, taught(lessons.maps, size).flatten(1))
        loss = torch.lerp(gaze_loss(maps[:gazed], truth), advice, recipe.teacher.share)
        wanted = taught(lessons.features, features.shape[2:])
        unlike = 1 - F.cosine_similarity(features.float(), wanted).mean()
        loss = _GAZE_WEIGHT * loss + recipe.teacher.feature_weight * unlike
        return optimiser.descend(loss + _finding_loss(finds, boxes), index)

    run.fit("network", recipe.steps, {"parts": parts, "optimiser": optimiser.adam}, step)
    return student.eval()


def _student(recipe: Recipe, start: SaliencyNetwork, *, with_finder: bool) -> JointNetwork:
    student = JointNetwork(recipe.backbone, recipe.frozen_stages)
    try:
        student.take(start.model, with_finder=with_finder)
    except KeyError as error:
        kind = "network with people and faces" if with_finder else "network"
        raise ModelError(f"`weights` is not a {kind} on {recipe.backbone}") from error
    quicken(student)
    return student


def _collages(recipe: Recipe, pictures: Pictures, run: Run) -> Collages:
    finders = recipe.finders
    yunet = Path(finders.faces) if finders.faces else cached_yunet()
    context = precision(pictures.images, recipe.bfloat16)
    labels = run.remember("labels", lambda: label(pictures, finders.people, yunet, context))
    return Collages(pictures, labels.to(pictures.images.device))


def _lessons(
    recipe: Recipe, start: SaliencyNetwork, gaze: GazeTensors, photographs: Pictures, run: Run
) -> Lessons:
    """The teacher's, mixed with what the network knew at the start, since they err differently."""
    teacher = Teacher(recipe.teacher, bfloat16=recipe.bfloat16)
    lessons = teach(teacher, recipe.teacher, gaze, run, photographs.images)
    size = 2 * lessons.maps.shape[2], 2 * lessons.maps.shape[3]
    partner = reopen(start).to(gaze.images.device)

    @torch.no_grad()
    def known() -> Tensor:
        chunks, shape = (
            gaze.images.split(4) + photographs.images.split(4),
            start.size.for_image((3, 4)),
        )
        seen = (F.interpolate(chunk.float(), shape, mode="bilinear") for chunk in chunks)
        return torch.cat([as_maps(partner(_channels_last(images)), size) for images in seen])

    own = run.remember("partner", known).to(gaze.images.device).view(-1, 1, *size)
    maps = F.interpolate(lessons.maps.float(), size, mode="bilinear").lerp_(own, _PARTNER_SHARE)
    return Lessons(maps, lessons.features)


def _sizes(short: int, long: int) -> list[tuple[int, int]]:
    """The shapes that it meets: 4:3, 16:9, upright, and the square views of a panorama."""
    low = max(short - 32, 32)
    return [(short, long), (low, long + 64), (short, long), (long, short), (low, low)]


def _finding_loss(finds: Tensor, boxes: Tensor) -> Tensor:
    loss = finding_loss(finds[:, PERSON_CHANNELS], boxes[:, 0])
    return loss + _FACE_WEIGHT * finding_loss(finds[:, FACE_CHANNELS], boxes[:, 1])


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)
