"""Writes parameters.md from the settings' definitions."""

import json
from pathlib import Path
from typing import get_args

from saliency_ros.config import Config
from saliency_ros.nodes.simulator_settings import SimulatorSettings
from saliency_ros.nodes.support.settings import (
    FusionSettings,
    HeadNodeSettings,
    PathwaySettings,
    SaliencySettings,
    SourceSettings,
)
from saliency_ros.nodes.web.settings import WebSettings
from saliency_ros.settings import Settings, limits
from saliency_ros.training.recipe import Recipe

INTRODUCTION = """# Parameters

Written by `python docs/write_parameters.py`. The same names serve `Config.load`, `--set`, YAML
files (nested or dotted) and ROS parameters. A relative path starts from the working directory.
"""
SIMULATOR_LAYOUT = """\
It also takes `projection`, whose default here is `auto`, and the pipeline's other settings that
[describe the source's camera](demo.md#footage).
"""


def table(title: str, kind: type[Settings], without: type[Settings] = Settings) -> str:
    """A section on the settings of `kind` that `without` lacks."""
    lines = [f"## {title}", "", "| Name | Default | Values | Meaning |", "|---|---|---|---|"]
    defaults = kind().values()
    for name, field in kind.fields().items():
        if name not in without.fields():
            choices = [f"`{each}`" for each in get_args(field.annotation) if isinstance(each, str)]
            bounds = limits(field)
            values = f"{bounds[0]:.10g} to {bounds[1]:.10g}" if bounds else ", ".join(choices)
            lines.append(
                f"| `{name}` | `{json.dumps(defaults[name])}` | {values} | {field.description} |"
            )
    return "\n".join(lines) + "\n"


def page() -> str:
    """The whole page."""
    sections = [
        table("The pipeline", Config),
        table("Also in `saliency_node` and `saliency360_node`", SaliencySettings, Config),
        table("`pathway_node`, beside those", PathwaySettings, SaliencySettings),
        table("`fusion_node`, beside those", FusionSettings, SaliencySettings),
        table("`head_node`", HeadNodeSettings),
        table("`source_node`", SourceSettings),
        table("`simulator_node`", SimulatorSettings, Config),
        SIMULATOR_LAYOUT,
        table("`web_node`", WebSettings),
        table("`saliency train`", Recipe),
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    Path(__file__).with_name("parameters.md").write_text(page())
