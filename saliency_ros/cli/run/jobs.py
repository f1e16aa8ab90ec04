"""Runs several inputs, each in a process of its own, since CUDA does not survive a fork."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from saliency_ros.cli.main import guarded, handling
from saliency_ros.errors import SaliencyError


def run_jobs(jobs: Sequence[tuple[str, Callable[[], None]]], at_once: int, verbose: bool) -> None:
    """Runs named jobs. One that fails says why, and does not stop the rest."""
    context = multiprocessing.get_context("spawn")
    waiting = [context.Process(target=_work, args=(*job, verbose), name=job[0]) for job in jobs]
    running: dict[Any, BaseProcess] = {}
    failed = []
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                # A job inherits deafness to Ctrl-C, and so hears of it once, as our SIGTERM.
                with handling([signal.SIGINT], signal.SIG_IGN):
                    (process := waiting.pop(0)).start()
                running[process.sentinel] = process
            for sentinel in wait(list(running)):
                ended = running.pop(sentinel)
                ended.join()
                if ended.exitcode:
                    failed.append(ended.name)
    finally:
        for each in running.values():
            each.terminate()
        for each in running.values():
            each.join()
    report_failures(failed, len(jobs))


def report_failures(failed: Sequence[str], total: int) -> None:
    """Raises an error that names the inputs that failed, if any did."""
    if failed:
        raise SaliencyError(f"{len(failed)} of {total} inputs failed: {', '.join(failed)}")


def _work(name: str, job: Callable[[], None], verbose: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    sys.exit(guarded(job, verbose, f"saliency: {name}"))


def _stop_with_parent() -> None:
    """A job that outlived a killed command would write among the next run's results."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
