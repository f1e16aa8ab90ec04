"""The parameters of `web_node`."""

from pydantic import Field

from saliency_ros.nodes.support.settings import NodeSettings
from saliency_ros.settings import number, option

PORT = 8360


class WebSettings(NodeSettings):
    """Where the page is served, and what it may do."""

    address: str = Field(
        default="127.0.0.1",
        min_length=1,  # An empty one would mean every network.
        description="Where to listen. `0.0.0.0` opens the page to every network, with no password.",
    )
    port: int = number(PORT, (0, 65535), "The page's port; 0 for any that is free.")
    names: tuple[str, ...] = option(
        (), "Host names under which the page may be opened, beside `localhost` and IP addresses."
    )
    commands: bool = option(True, "Whether a click steers the robot; false only shows.")
    rate: float = number(15.0, (1, 60), "The most updates a second for each viewer.")
