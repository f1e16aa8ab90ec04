"""What `saliency train` can be told."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_ros.config import FilePath
from saliency_ros.settings import Settings

RECIPES = Path(__file__).with_name("recipes")


class TeacherSettings(Settings):
    """A large network that learns from gaze first, then labels the images."""

    backbone: str = Field("", description="A timm vision transformer; empty for no teacher.")
    width: int = Field(
        392, ge=56, le=1120, multiple_of=56, description="Input width; the height is 3/4 of it."
    )
    steps: int = Field(900, ge=1, le=10**7, description="Optimiser steps for its decoder.")
    batch: int = Field(16, ge=2, le=4096, description="Images in a step.")
    learning_rate: float = Field(2e-3, ge=0, le=1, description="The peak rate.")
    share: float = Field(0.5, ge=0, le=1, description="Its maps' share of the student's loss.")
    feature_weight: float = Field(
        1.0, ge=0, le=100, description="Weight of matching its features as well as its maps."
    )


class AdversarialSettings(Settings):
    """SalGAN's fine-tuning."""

    statistics: Literal["2017", "2018", "measured"] = Field(
        "measured",
        description="The scores' means and spreads: a paper's, or the untuned network's.",
    )
    decoder_steps: int = Field(
        5000, ge=1, le=10**7, description="Steps of cross-entropy for a decoder with no weights."
    )
    discriminator_steps: int = Field(
        500, ge=1, le=10**7, description="Steps for the whole discriminator, before it is frozen."
    )


class Recipe(Settings):
    """One training run."""

    network: Literal["compact", "salgan"] = Field("compact", description="What to train.")
    weights: FilePath = Field(
        "", description="Weights to start from. Empty is the shipped network, or VGG16 for SalGAN."
    )
    backbone: str = Field(
        "",
        description="A timm MobileNet or EfficientNet on which to build a new compact network instead.",
    )
    frozen_stages: int = Field(
        0, ge=0, le=7, description="The backbone's first stages that keep their weights."
    )
    width: int = Field(384, ge=64, le=1280, multiple_of=32, description="Input width.")
    height: int = Field(288, ge=64, le=1280, multiple_of=32, description="Input height.")
    steps: int = Field(1000, ge=1, le=10**7, description="Optimiser steps.")
    batch: int = Field(16, ge=2, le=4096, description="Images in a step.")
    learning_rate: float = Field(1e-5, ge=0, le=1, description="The peak rate.")
    backbone_rate: float = Field(1e-5, ge=0, le=1, description="The same for a timm backbone.")
    gaze_sigma: float = Field(
        0.028, ge=0.002, le=0.2, description="Blur of the fixations, as a share of the long side."
    )
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="Where to train.")
    seed: int = Field(0, ge=0, le=2**31, description="Seeds the new weights and the views.")
    teacher: TeacherSettings = TeacherSettings()
    adversarial: AdversarialSettings = AdversarialSettings()
