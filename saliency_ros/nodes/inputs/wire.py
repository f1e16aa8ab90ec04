"""Turns the bytes of a message into the message."""

import struct
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from saliency_ros.errors import InputError

_PLAIN_LITTLE_ENDIAN = b"\x00\x01"
_PREAMBLE, _STAMP = 4, 8


def read_message(wire: bytes, kind: Any) -> Any:
    """An `Image` comes as plain fields, whose pixels share `wire`'s memory."""
    try:
        if kind is Image and wire.startswith(_PLAIN_LITTLE_ENDIAN):
            return _image(_Reader(wire))
        return deserialize_message(wire, kind)
    except Exception as error:  # Each middleware raises its own.
        raise InputError(f"a message is not a whole {kind.__name__}") from error


def ignoring_stamps(read: Callable[[bytes], Any]) -> Callable[[bytes], Any]:
    """`read`, but it gives the last message again while nothing but the stamp changes."""
    known: bytes | None = None
    message = None

    def read_if_new(wire: bytes) -> Any:
        nonlocal known, message
        if (rest := wire[_PREAMBLE + _STAMP :]) != known:
            message, known = read(wire), rest
        return message

    return read_if_new


class _Reader:
    """CDR, in which each number lies at a multiple of its size."""

    def __init__(self, wire: bytes) -> None:
        self._body, self._at = memoryview(wire)[_PREAMBLE:], 0

    def number(self, code: str) -> int:
        size = struct.calcsize(code)
        start = self._at + -self._at % size
        self._at = start + size
        return int(struct.unpack_from(f"<{code}", self._body, start)[0])

    def sequence(self) -> memoryview:
        count = self.number("I")
        start, self._at = self._at, self._at + count
        if self._at > len(self._body):
            raise ValueError("cut short")
        return self._body[start : self._at]

    def text(self) -> str:
        return str(self.sequence()[:-1], "utf-8")


def _image(read: _Reader) -> Any:
    stamp = Time(sec=read.number("i"), nanosec=read.number("I"))
    return SimpleNamespace(
        header=Header(stamp=stamp, frame_id=read.text()),
        height=read.number("I"),
        width=read.number("I"),
        encoding=read.text(),
        is_bigendian=read.number("B"),
        step=read.number("I"),
        data=read.sequence(),
    )
