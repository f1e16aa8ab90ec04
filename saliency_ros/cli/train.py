"""`saliency train`."""

import logging
from argparse import Namespace
from pathlib import Path

from saliency_ros.errors import ModelError, OutputError
from saliency_ros.settings import parse_assignment
from saliency_ros.training.recipe import RECIPES, Recipe

_log = logging.getLogger(__name__)


def main(arguments: Namespace) -> None:
    """Trains by `--recipe`, a file or the name of one of ours; without it, fine-tunes ours."""
    shipped = {path.stem: path for path in RECIPES.glob("*.yaml")}
    recipe_file = shipped.get(arguments.recipe, arguments.recipe)
    recipe = Recipe.from_sources(recipe_file, dict(map(parse_assignment, arguments.set)))
    output = arguments.output.expanduser()
    if output.suffix.lower() != ".onnx":
        raise OutputError(f"{output} should end in .onnx")
    if recipe.weights and output.resolve() == Path(recipe.weights).resolve():
        raise OutputError(f"writing to {output} would overwrite the weights that it starts from")
    if output.exists() and not arguments.force:
        raise OutputError(f"{output} exists; use --force to overwrite it")
    try:
        from saliency_ros.training.train import train

        train(recipe, [folder.expanduser() for folder in arguments.datasets], output)
    except ModuleNotFoundError as error:
        raise ModelError(f"training needs {error.name} (the 'train' extra brings it)") from error
    except KeyboardInterrupt:
        _log.info("Stopped; the same command resumes")
        raise
    _log.info("Wrote %s; use it with --set network.weights=%s", output, output)
