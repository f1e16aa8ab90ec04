"""Runs a command and turns failures into one line. Each command loads only when run."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from saliency_ros import interrupts
from saliency_ros.cli.arguments import make_parser
from saliency_ros.compute.memory import import_for_good, reuse_freed_memory
from saliency_ros.errors import SaliencyError

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    arguments = make_parser().parse_args(argv)

    def command() -> None:
        module = "run.command" if arguments.command == "run" else arguments.command
        import_for_good(f"saliency_ros.cli.{module}").main(arguments)

    return guarded(command, getattr(arguments, "verbose", False), "saliency")


def guarded(job: Callable[[], None], verbose: bool, prefix: str) -> int:
    """Runs a job with its log on, and returns its exit status."""
    logging.basicConfig(format=f"{prefix.replace('%', '%%')}: %(message)s")
    logging.getLogger("saliency_ros").setLevel(logging.DEBUG if verbose else logging.INFO)
    interrupts.received.clear()
    reuse_freed_memory()
    try:
        with handling(STOP_SIGNALS, interrupt):
            job()
    except (KeyboardInterrupt, SystemExit):
        return _INTERRUPTED
    except (SaliencyError, OSError) as error:
        print(f"{prefix}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    return 0


@contextmanager
def handling(numbers: Sequence[int], handler: Any) -> Iterator[None]:
    """Gives signals a handler for a while. One of several jobs stays deaf to Ctrl-C."""
    with ExitStack() as restore:
        for number in numbers:
            if (number, signal.getsignal(number)) != (signal.SIGINT, signal.SIG_IGN):
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


def interrupt(number: int, _: object) -> NoReturn:
    """The handler that makes a signal act as Ctrl-C."""
    interrupts.received.append(number)
    raise KeyboardInterrupt
