"""What the commands share."""

from argparse import Namespace

from saliency_ros.config import Config
from saliency_ros.settings import parse_assignment


def load_config(arguments: Namespace, **defaults: object) -> Config:
    """The command's own `defaults`, then `--config`, then each `--set`."""
    overrides = dict(map(parse_assignment, arguments.set))
    return Config.from_sources(arguments.config, overrides, defaults)
