"""Spreads inputs over a Ray cluster that is already running."""

import logging
import os
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

from saliency_ros.cli.main import STOP_SIGNALS, handling, interrupt
from saliency_ros.cli.run.errand import Errand
from saliency_ros.cli.run.jobs import report_failures
from saliency_ros.config import Config
from saliency_ros.errors import ConfigError, first_line

_log = logging.getLogger(__name__)
_RETRIES = 3
_SECONDS_TO_ANSWER = 10


def run_on_ray(errands: Sequence[Errand], address: str, config: Config, verbose: bool) -> None:
    """As `run_jobs`. The input of a worker that is lost goes to another."""
    with ExitStack() as stack:
        ray = _connect(address)
        stack.callback(ray.shutdown)
        stack.enter_context(handling(STOP_SIGNALS, interrupt))  # Ray has put in its own.
        wants = resources(config)
        if not any(_has(node["Resources"], wants) for node in ray.nodes() if node["Alive"]):
            _log.warning("Waiting for a machine with %s to join the cluster", wants)
        # With one call for each process, a job starts as clean as under --jobs.
        options = {"num_cpus": wants["CPU"], "num_gpus": wants["GPU"], "max_calls": 1}
        task = ray.remote(max_retries=_RETRIES, **options)(_work)
        for errand in errands:
            stack.enter_context(errand.sent())
        running = {task.remote(errand, verbose): errand.name for errand in errands}
        stack.callback(_stop, ray, running)
        failed = []
        while running:
            for ended in ray.wait(list(running), timeout=1)[0]:
                name = running.pop(ended)
                try:
                    status, log = ray.get(ended)
                except ray.exceptions.RayError as error:
                    cause = first_line(getattr(error, "cause", error))
                    status, log = 1, f"saliency: {name}: its worker failed: {cause}\n"
                sys.stderr.write(log)
                if status:
                    failed.append(name)
    report_failures(failed, len(errands))


def resources(config: Config) -> dict[str, int]:
    """What one input takes of a machine, under Ray's names."""
    devices = config.device, *config.devices.values().values()
    return {"CPU": config.threads, "GPU": int(any(each.startswith("cuda") for each in devices))}


def _connect(address: str) -> Any:
    if find_spec("ray") is None:
        raise ConfigError("--ray needs Ray: install the 'fleet' extra")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    host, _, port = address.rpartition(":")
    try:
        # Ray itself would try for many minutes.
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_ANSWER).close()
        import ray

        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray raises its own, as for a missing token.
        raise ConfigError(
            f"cannot join a Ray cluster at {address} ({first_line(error)}); "
            "run `ray start` on this machine first"
        ) from error
    return ray


def _has(offered: dict[str, float], wants: dict[str, int]) -> bool:
    return all(offered.get(name, 0) >= amount for name, amount in wants.items())


def _work(errand: Errand, verbose: bool) -> tuple[int, str]:
    return errand.run(verbose)


def _stop(ray: Any, running: dict[Any, str]) -> None:
    """Each job hears of it as Ctrl-C, and closes its outputs."""
    for task in running:
        ray.cancel(task)
    if running:
        ray.wait(list(running), num_returns=len(running), timeout=_SECONDS_TO_ANSWER)
