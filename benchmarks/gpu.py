"""Runs every check and timing that needs a GPU, with no ROS. Exits non-zero if any step fails."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from saliency_ros.compute.select import gpu_count
from saliency_ros.errors import SaliencyError
from saliency_ros.evaluation.stand_in import write_stand_in
from saliency_ros.pathways.faces.download import cached_yunet
from saliency_ros.split.wiring import TABLE, plan_nodes

TESTS = Path(__file__).parents[1] / "test/compute/test_cuda.py"
PANORAMA = "demo360 --size 1920x960 --set projection=equirectangular"


def timings(generator: Path, gpus: int) -> list[list[str]]:
    """The options of each `saliency benchmark`."""
    paper = f"{PANORAMA} --no-peers --frames 20 --set panorama.preset=paper2017 --set".split()
    runs = [
        ["--suite", "--command"],
        ["--no-peers", "--frames", "2000"],
        ["--no-peers", "--frames", "2000", "--set", "model=thesis"],
        [*paper, f"network.weights={generator}"],
    ]
    for count in range(2, min(gpus, max(TABLE)) + 1):
        (node,) = plan_nodes(",".join(map(str, range(count))), "process")
        split = [f"--set={name}={device}" for name, device in node.parameters.items()]
        runs += [["--no-peers", *split], ["--no-peers", *PANORAMA.split(), *split]]
    return runs


def main() -> int:
    """Prints each command, then its output."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--yunet", type=Path, help="YuNet's file; by default it is downloaded")
    given = parser.parse_args().yunet
    try:
        gpus, yunet = gpu_count(), (given or cached_yunet()).resolve(strict=True)
    except (SaliencyError, OSError) as error:
        sys.exit(str(error))
    os.environ["SALIENCY_TEST_YUNET"] = str(yunet)
    benchmark = ["saliency_ros.cli", "benchmark", "--replay", "--set=device=cuda:0"]
    with TemporaryDirectory() as folder:
        write_stand_in(generator := Path(folder, "salgan.npz"))
        commands = [["pytest", str(TESTS)]]
        commands += [
            [*benchmark, f"--set=faces.model={yunet}", *run] for run in timings(generator, gpus)
        ]
        failures = 0
        for command in commands:
            print("\n$ python -m", *command, flush=True)
            failures += subprocess.run([sys.executable, "-m", *command]).returncode != 0
    print(f"\n{failures} of {len(commands)} steps failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
