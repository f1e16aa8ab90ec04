"""The commands and their options, apart from their code so that `--help` loads nothing heavy."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from saliency_ros import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def make_parser() -> ArgumentParser:
    """The parser of the whole command line."""
    verbosity = _Parser(add_help=False)
    verbosity.add_argument(
        "-v", "--verbose", action="store_true", default=SUPPRESS, help="say more"
    )
    parser = _Parser(prog="saliency", description="Visual attention.", parents=[verbosity])
    parser.add_argument("--version", action="version", version=f"saliency_ros {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, job: str, settings: str = "--config") -> ArgumentParser:
        added = commands.add_parser(name, help=job, description=job, parents=[verbosity])
        added.add_argument(settings, metavar="FILE", help="settings in YAML")
        added.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="one setting"
        )
        return added

    _add_run(command("run", "Process images, videos, bags or a webcam."))

    evaluate = command("evaluate", "Score against human gaze, beside the centre prior.")
    evaluate.add_argument("dataset", type=Path, help="a folder with fixations.csv")
    evaluate.add_argument("--json", action="store_true", help="print every score as JSON")

    _add_benchmark(command("benchmark", "Time each stage and the whole, beside OpenCV's models."))

    command("doctor", "Check ROS, the GPU and the models, and fetch what an offline robot needs.")

    train = command("train", "Train or fine-tune a network on gaze.", "--recipe")
    train.add_argument("datasets", nargs="+", type=Path, help="folders with fixations.csv")
    train.add_argument("-o", "--output", type=Path, required=True, help="the .onnx file to write")
    train.add_argument("-f", "--force", action="store_true", help="overwrite an existing output")
    return parser


def _add_run(run: ArgumentParser) -> None:
    run.add_argument(
        "inputs",
        nargs="+",
        metavar="input",
        help="an image, a folder of images, a video, a bag, a webcam's index, demo or demo360",
    )
    run.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        help=".mp4 overlay, .mcap bag, .html report, .jsonl, .npz, .png, or a folder of PNG maps; "
        "may be repeated; {name} stands for the input's name. "
        "On Humble, `ros2 bag play -s mcap` needs ros-humble-rosbag2-storage-mcap",
    )
    run.add_argument("--maps", action="store_true", help="save each pathway's map too")
    run.add_argument("--show", action="store_true", help="show the maps live; q stops")
    ranges = run.add_mutually_exclusive_group()
    for flag, kind, meaning in (
        ("--frames", frame_range, "these frames only, counted from 0, without STOP"),
        ("--time", time_range, "these seconds only, counted from the input's start"),
    ):
        ranges.add_argument(
            flag, type=kind, default=slice(0, None), metavar="START:STOP", help=meaning
        )
    run.add_argument("--fps", type=rate, default=30.0, help="a folder's frame rate (default 30)")
    run.add_argument("--stills", action="store_true", help="the frames are unrelated: no motion")
    spread = run.add_mutually_exclusive_group()
    spread.add_argument("-j", "--jobs", type=count, default=1, help="inputs to process at once")
    spread.add_argument(
        "--ray", type=address, metavar="HOST:PORT", help="spread the inputs over this Ray cluster"
    )
    run.add_argument("--resume", action="store_true", help="skip inputs that are already done")
    run.add_argument("-f", "--force", action="store_true", help="overwrite existing outputs")

    bags = run.add_argument_group("bags")
    for flag, meaning in (
        ("--topic", "the images to process, if there are several cameras"),
        ("--camera-info", "their calibration, if it is not beside them"),
        ("--depth", "the depth images aligned with them; turns on gaze.use_depth"),
        ("--detections", "another detector's boxes in them, if not on `detections`"),
    ):
        bags.add_argument(flag, default="", metavar="TOPIC", help=meaning)
    bags.add_argument("--namespace", default="", help="that of the node whose commands to replay")
    bags.add_argument("--with-inputs", action="store_true", help="copy the inputs into the .mcap")
    bags.add_argument("--no-overlay", action="store_true", help="leave the overlay out of it")


def _add_benchmark(benchmark: ArgumentParser) -> None:
    benchmark.add_argument("input", nargs="?", default="demo", help="as for run (default demo)")
    benchmark.add_argument(
        "--size", type=size, default=(640, 480), metavar="WxH", help="default 640x480"
    )
    benchmark.add_argument("--frames", type=count, default=200, help="how many (default 200)")
    benchmark.add_argument("--fps", type=rate, default=30.0, help="the camera's rate (default 30)")
    benchmark.add_argument(
        "--suite",
        action="store_true",
        help="the demo scenes at three ordinary and two panorama sizes, in place of input and size",
    )
    benchmark.add_argument("--replay", action="store_true", help="time `Pipeline.replay` too")
    benchmark.add_argument("--command", dest="run", action="store_true", help="time `run` too")
    benchmark.add_argument("--topics", action="store_true", help="time a node too; needs ROS 2")
    benchmark.add_argument("--no-peers", action="store_true", help="leave OpenCV's models out")
    benchmark.add_argument("--json", action="store_true", help="print a line of JSON for each size")


def frame_range(text: str) -> slice:
    """`START:STOP`."""
    start, colon, stop = text.partition(":")
    if not (colon and f"0{start}{stop}".isdecimal()) or (stop and int(stop) <= int(start or 0)):
        raise ArgumentTypeError(f"expected a range such as 10:50, 10: or :50, not {text!r}")
    return slice(int(start or 0), int(stop) if stop else None)


def time_range(text: str) -> slice:
    """`START:STOP` in seconds, as nanoseconds."""
    if match := re.fullmatch(r"(\d{0,9}\.?\d{1,9})?:(\d{0,9}\.?\d{1,9})?", text):
        start, stop = (int(Decimal(part) * 10**9) if part else None for part in match.groups())
        if stop is None or stop > (start or 0):
            return slice(start or 0, stop)
    raise ArgumentTypeError(f"expected seconds such as 1.5:20, 10: or :20, not {text!r}")


def rate(text: str) -> float:
    """Frames a second."""
    if not text.replace(".", "", 1).isdecimal() or not 0.01 <= float(text) <= 1000:
        raise ArgumentTypeError(f"expected a rate from 0.01 to 1000, not {text!r}")
    return float(text)


def count(text: str) -> int:
    """A number of frames or jobs."""
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise ArgumentTypeError(f"expected a count from 1 to 1000000, not {text!r}")
    return int(text)


def address(text: str) -> str:
    """`HOST:PORT`."""
    match = re.fullmatch(r"(?:[\w.-]+|\[[\w:]+\]):(\d{1,5})", text, re.ASCII)
    if not match or not 0 < int(match[1]) < 65536:
        raise ArgumentTypeError(f"expected an address such as 10.0.0.1:6379, not {text!r}")
    return text


def size(text: str) -> tuple[int, int]:
    """`WxH`."""
    width, _, height = text.lower().replace("×", "x").partition("x")
    if not all(side.isdecimal() and 32 <= int(side) <= 8192 for side in (width, height)):
        raise ArgumentTypeError(f"expected 32x32 to 8192x8192, not {text!r}")
    return int(width), int(height)
