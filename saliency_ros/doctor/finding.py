"""What a check reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A `note` is something missing that not every user needs; a `fault` stops the main job."""

    level: Literal["ok", "note", "fault"]
    subject: str
    fact: str
    remedy: str = ""
