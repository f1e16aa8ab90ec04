"""One input's job, as it is handed to another machine."""

import fcntl
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path

from saliency_ros.cli.main import guarded
from saliency_ros.errors import InputError, OutputError
from saliency_ros.files import draft_of
from saliency_ros.media.writers.writer import meta_path

_SHARE = "every machine needs the same version, and the same files under the same paths"


@dataclass(frozen=True)
class Errand:
    """A job that first makes sure that it sees what its sender saw, and is the only writer.

    Attributes:
        job_id: What the sender got from `identify`.
    """

    name: str
    job: Callable[[], None]
    outputs: list[Path]
    job_id: str
    identify: Callable[[], str]
    folder: Path = field(default_factory=Path.cwd)

    @contextmanager
    def sent(self) -> Iterator[None]:
        """Keeps a file beside each output, for the worker to find and to lock."""
        try:
            for lock in self._locks():
                lock.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(lock, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666))
            yield
        finally:
            for lock in self._locks():
                lock.unlink(missing_ok=True)

    def run(self, verbose: bool) -> tuple[int, str]:
        """Does the job in a process that does no other. Returns its exit status and its log."""
        with redirect_stderr(io.StringIO()) as log:
            return guarded(self._run, verbose, f"saliency: {self.name}"), log.getvalue()

    def _run(self) -> None:
        machine, locks = os.uname().nodename, self._locks()
        for path in self.folder, *locks:
            if not path.exists():
                folder = path if path == self.folder else path.parent
                raise OutputError(f"{machine} does not share the folder {folder}; {_SHARE}")
        os.chdir(self.folder)
        if self.identify() != self.job_id:
            raise InputError(f"{machine} sees another input, model or version; {_SHARE}")
        with locks[0].open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # A worker that is given up for lost may still write.
            self.job()

    def _locks(self) -> list[Path]:
        drafts = (draft_of(meta_path(self.folder / path)) for path in self.outputs)
        return [draft.with_suffix(".lock") for draft in drafts]
