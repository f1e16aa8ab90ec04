"""What `saliency train` can be told."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_ros.config import FilePath
from saliency_ros.settings import Settings

RECIPES = Path(__file__).with_name("recipes")


class TeacherSettings(Settings):
    """A large network that learns from gaze first, then labels the images."""

    backbone: str = Field(
        default="", description="A timm vision transformer; empty for no teacher."
    )
    width: int = Field(
        default=392,
        ge=56,
        le=1120,
        multiple_of=56,
        description="Input width; the height is 3/4 of it.",
    )
    layers: int = Field(default=2, ge=1, le=4, description="How many of its layers are decoded.")
    steps: int = Field(default=900, ge=1, le=10**7, description="Optimiser steps for its decoder.")
    batch: int = Field(default=16, ge=2, le=4096, description="Images in a step.")
    learning_rate: float = Field(default=2e-3, ge=0, le=1, description="The peak rate.")
    share: float = Field(
        default=0.5, ge=0, le=1, description="Its maps' share of the student's loss."
    )
    feature_weight: float = Field(
        default=1.0,
        ge=0,
        le=100,
        description="Weight of matching its features as well as its maps.",
    )


class FinderSettings(Settings):
    """The models that label people and faces for a `joint` network."""

    people: str = Field(
        default="facebook/detr-resnet-50", description="A DETR on Hugging Face, or its folder."
    )
    faces: FilePath = Field(default="", description="YuNet's file; empty downloads it.")
    folders: int = Field(
        default=0, ge=0, le=1000, description="They label only this many folders; 0 for all."
    )


class AdversarialSettings(Settings):
    """SalGAN's fine-tuning."""

    statistics: Literal["2017", "2018", "measured"] = Field(
        default="measured",
        description="The scores' means and spreads: published, or measured before tuning.",
    )
    decoder_steps: int = Field(
        default=5000,
        ge=1,
        le=10**7,
        description="Steps of cross-entropy for a decoder with no weights.",
    )
    discriminator_steps: int = Field(
        default=500,
        ge=1,
        le=10**7,
        description="Steps for the whole discriminator, before it is frozen.",
    )


class Recipe(Settings):
    """One training run."""

    network: Literal["compact", "joint", "salgan"] = Field(
        default="compact", description="What to train: `joint` is `compact` with people and faces."
    )
    weights: FilePath = Field(
        default="",
        description="Weights to start from. Empty is the shipped network, or VGG16 for SalGAN.",
    )
    backbone: str = Field(
        default="",
        description="A timm MobileNet or EfficientNet on which to build a new network instead.",
    )
    frozen_stages: int = Field(
        default=0, ge=0, le=7, description="The backbone's first stages that keep their weights."
    )
    width: int = Field(default=384, ge=64, le=1280, multiple_of=32, description="Input width.")
    height: int = Field(default=288, ge=64, le=1280, multiple_of=32, description="Input height.")
    steps: int = Field(default=1000, ge=1, le=10**7, description="Optimiser steps.")
    batch: int = Field(default=16, ge=2, le=4096, description="Images in a step.")
    learning_rate: float = Field(default=1e-5, ge=0, le=1, description="The peak rate.")
    backbone_rate: float = Field(
        default=1e-5, ge=0, le=1, description="The same for a timm backbone."
    )
    gaze_sigma: float = Field(
        default=0.028,
        ge=0.002,
        le=0.2,
        description="Blur of the fixations, as a share of the long side.",
    )
    device: str = Field(
        default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where to train."
    )
    bfloat16: bool = Field(
        default=False, description="Train a `joint` network in it; slow where it is not native."
    )
    seed: int = Field(default=0, ge=0, le=2**31, description="Seeds the new weights and the views.")
    teacher: TeacherSettings = TeacherSettings()
    finders: FinderSettings = FinderSettings()
    adversarial: AdversarialSettings = AdversarialSettings()
