"""A file that claims its disk space ahead, so that a full disk never leaves it without its end."""

import io
import os
from pathlib import Path


class ReservedFile(io.BufferedRandom):
    """Writers call `reserve` for a frame and their index before they write the frame."""

    def __init__(self, file: Path) -> None:
        super().__init__(io.FileIO(file, "w+"))
        self._reserved = self._end = 0

    def reserve(self, length: int) -> None:
        """Claims so many bytes past what is written, or raises `OSError` with nothing lost."""
        if (needed := self.length + length) > self._reserved:
            os.posix_fallocate(self.fileno(), self._reserved, needed - self._reserved)
            self._reserved = needed

    @property
    def length(self) -> int:
        """How many bytes have been written."""
        self._end = max(self._end, self.tell())
        return self._end

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        """As in any file; the end is that of what is written."""
        end = self.length
        return super().seek(end + offset) if whence == os.SEEK_END else super().seek(offset, whence)

    def close(self) -> None:
        """Gives back the space that was not used."""
        if not self.closed:
            try:
                self.truncate(self.length)
            finally:
                super().close()
