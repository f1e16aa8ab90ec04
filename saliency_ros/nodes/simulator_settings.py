"""The parameters of `simulator_node`."""

from saliency_ros.nodes.support.settings import NodeSettings
from saliency_ros.settings import number, option
from saliency_ros.simulation.settings import FootageSettings


class SimulatorSettings(FootageSettings, NodeSettings):
    """The footage, the cameras and the joints."""

    rate: float = number(
        0.0,
        (0, 120),
        "Frames a second; 0 for the source's own, from 10 to 30. The room has 20.",
    )
    panorama_rate: float = number(
        3.0, (0.5, 30), "Frames a second on `panorama/image`, from a 360° source."
    )
    latency: float = number(
        0.1, (0, 1), "Seconds from taking a frame to publishing it, in whole frames."
    )
    delay: float = number(0.0, (0, 1), "Seconds from a joint's command until it obeys.")
    velocity_states: bool = option(False, "Whether the joints tell their controller a velocity.")
    await_viewer: bool = option(
        False, "Hold the scene still until `simulator/room` has had a subscriber."
    )
    command: bool = option(
        False, "In the room, tell the head once, on `head/look_at`, to look at a picture."
    )
