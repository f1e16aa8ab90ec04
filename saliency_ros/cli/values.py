"""Reads the values of command-line options."""

import argparse
import re
from decimal import Decimal


def frame_range(text: str) -> slice:
    """`START:STOP`."""
    start, colon, stop = text.partition(":")
    if not (colon and f"0{start}{stop}".isdecimal()) or (stop and int(stop) <= int(start or 0)):
        raise argparse.ArgumentTypeError(
            f"expected a range such as 10:50, 10: or :50, not {text!r}"
        )
    return slice(int(start or 0), int(stop) if stop else None)


def time_range(text: str) -> slice:
    """`START:STOP` in seconds, as nanoseconds."""
    if match := re.fullmatch(r"(\d{0,9}\.?\d{1,9})?:(\d{0,9}\.?\d{1,9})?", text):
        start, stop = (int(Decimal(part) * 10**9) if part else None for part in match.groups())
        if stop is None or stop > (start or 0):
            return slice(start or 0, stop)
    raise argparse.ArgumentTypeError(f"expected seconds such as 1.5:20, 10: or :20, not {text!r}")


def rate(text: str) -> float:
    """Frames a second."""
    if not text.replace(".", "", 1).isdecimal() or not 0.01 <= float(text) <= 1000:
        raise argparse.ArgumentTypeError(f"expected a rate from 0.01 to 1000, not {text!r}")
    return float(text)


def count(text: str) -> int:
    """A number of frames or jobs."""
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"expected a count from 1 to 1000000, not {text!r}")
    return int(text)


def size(text: str) -> tuple[int, int]:
    """`WxH`."""
    width, _, height = text.lower().replace("×", "x").partition("x")
    if not all(side.isdecimal() and 32 <= int(side) <= 8192 for side in (width, height)):
        raise argparse.ArgumentTypeError(f"expected 32x32 to 8192x8192, not {text!r}")
    return int(width), int(height)
