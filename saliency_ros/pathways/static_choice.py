"""Chooses and loads the static pathway."""

from collections.abc import Callable
from pathlib import Path

from saliency_ros.compute.device import Device, Network
from saliency_ros.compute.kernel import Array
from saliency_ros.config import Config
from saliency_ros.networks.weights import SHIPPED, load_network
from saliency_ros.pathways.network import NetworkPathway
from saliency_ros.pathways.static import GaborPathway


class StaticModel:
    """The static pathway that `model` chooses.

    Attributes:
        name: `gabor`, or the network's file.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._file = load_network(config.network.weights) if config.model == "learned" else None
        self.name = Path(config.network.weights or SHIPPED).name if self._file else "gabor"
        self._networks: dict[str, Network] = {}

    def pathway(self, device: Device, out: Array, frame: Array) -> Callable[[], None]:
        """The work that writes the map of `frame` to `out`."""
        if self._file is None:
            return GaborPathway(device, self._config, out, frame)
        if device.name not in self._networks:
            self._networks[device.name] = device.network(self._file.model)
        return NetworkPathway(device, self._networks[device.name], self._file.size, out, frame)
