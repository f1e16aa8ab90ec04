"""Writes one frame's results while the next frame is processed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from saliency_ros.bags.source import Input
from saliency_ros.cli.run.record import RunRecord
from saliency_ros.errors import OutputError
from saliency_ros.media.writers.forms import open_writer
from saliency_ros.media.writers.png_maps import PngFolder
from saliency_ros.media.writers.writer import Processed, WriterOptions

_MOST_WAITING = 16


class RunWriters:
    """A run's output files, on one thread of their own. Nothing is written after a failure."""

    def __init__(self, outputs: dict[Path, str], options: WriterOptions, record: RunRecord) -> None:
        self._record = record
        self._writers: dict[Path, Any] = {}
        self._copying = [path for path in outputs if options.inputs and outputs[path] == ".mcap"]
        self._inputs: list[Input] = []
        with ExitStack() as stack:
            for path, form in outputs.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(record.kept_beside(path))
                self._writers[path] = stack.enter_context(closing(open_writer(form, path, options)))
            self._thread = stack.enter_context(ThreadPoolExecutor(1, "saliency-writer"))
            self._files = stack.pop_all()
        self._in_hand = self._thread.submit(self._write, [], None)

    def copy(self, given: Input) -> None:
        """Adds one of a bag's messages to the outputs that keep them."""
        if self._copying:
            self._inputs.append(given)
            if len(self._inputs) >= _MOST_WAITING:
                self._hand_over(None)

    def write(self, done: Processed) -> None:
        """Adds a result. It raises an earlier one's failure."""
        self._record.refresh(done.faults)
        self._hand_over(done)

    def finish(self) -> None:
        """Returns once everything given so far is written."""
        self._hand_over(None)
        self._in_hand.result()

    def close(self) -> None:
        """Leaves every output readable."""
        with self._files:
            self._thread.shutdown()
            self._remark_on_folders()
            self._record.refresh({})

    def _remark_on_folders(self) -> None:
        for path, writer in self._writers.items():
            if isinstance(writer, PngFolder) and writer.others:
                self._record.leftovers.append(
                    f"{path} also holds {len(writer.others)} PNG file(s) that no run recorded as "
                    f"its own, such as {min(writer.others)}; remove them if they are old maps"
                )

    def _hand_over(self, done: Processed | None) -> None:
        self._in_hand.result()
        inputs, self._inputs = self._inputs, []
        self._in_hand = self._thread.submit(self._write, inputs, done)

    def _write(self, inputs: list[Input], done: Processed | None) -> None:
        for path, writer in self._writers.items():
            try:
                for given in inputs if path in self._copying else ():
                    writer.copy(given)
                if done:
                    writer.write(done)
            except OSError as error:
                saved = f"the first {self._record.frames} frame(s) are saved"
                raise OutputError(f"cannot write {path}: {error.strerror}; {saved}") from error
        if done:
            self._record.count(done.seconds)
