"""Parses the command line and turns failures into one line. Each command loads only when run."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from saliency_ros import __version__
from saliency_ros.errors import SaliencyError

_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    arguments = _parser().parse_args(argv)
    verbose = getattr(arguments, "verbose", False)
    logging.basicConfig(format="saliency: %(message)s")
    logging.getLogger("saliency_ros").setLevel(logging.DEBUG if verbose else logging.INFO)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        import_module(f"saliency_ros.cli.{arguments.command}").main(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (SaliencyError, OSError) as error:
        print(f"saliency: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _parser() -> argparse.ArgumentParser:
    verbosity = _Parser(add_help=False)
    verbosity.add_argument(
        "-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help="say more"
    )
    parser = _Parser(prog="saliency", description="Visual attention.", parents=[verbosity])
    parser.add_argument("--version", action="version", version=f"saliency_ros {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, job: str, settings: str = "--config") -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=job, description=job, parents=[verbosity])
        added.add_argument(settings, metavar="FILE", help="settings in YAML")
        added.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="one setting"
        )
        return added

    run = command("run", "Process an image, a folder, a video or a webcam.")
    run.add_argument("input", help="a file, a folder of images, a webcam's index, demo or demo360")
    run.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        help=".mp4 overlay, .jsonl, .npz, .png, or a folder of PNG maps; may be repeated",
    )
    run.add_argument("--maps", action="store_true", help="save each pathway's map too")
    run.add_argument("--show", action="store_true", help="show the maps live; q stops")
    run.add_argument(
        "--frames",
        type=_frame_range,
        default=slice(0, None),
        metavar="START:STOP",
        help="these frames only, counted from 0, without STOP",
    )
    run.add_argument("--fps", type=_rate, default=30.0, help="a folder's frame rate (default 30)")
    run.add_argument("--stills", action="store_true", help="the frames are unrelated: no motion")
    run.add_argument("-f", "--force", action="store_true", help="overwrite existing outputs")

    evaluate = command("evaluate", "Score against human gaze, beside the centre prior.")
    evaluate.add_argument("dataset", type=Path, help="a folder with fixations.csv")
    evaluate.add_argument("--json", action="store_true", help="print every score as JSON")

    benchmark = command("benchmark", "Time each stage and the whole, beside OpenCV's models.")
    benchmark.add_argument("input", nargs="?", default="demo", help="as for run (default demo)")
    benchmark.add_argument(
        "--size", type=_size, default=(640, 480), metavar="WxH", help="default 640x480"
    )
    benchmark.add_argument("--frames", type=_count, default=200, help="how many (default 200)")
    benchmark.add_argument("--fps", type=_rate, default=30.0, help="the camera's rate (default 30)")
    benchmark.add_argument("--json", action="store_true", help="print the timings as JSON")

    train = command("train", "Train or fine-tune a network on gaze.", "--recipe")
    train.add_argument("datasets", nargs="+", type=Path, help="folders with fixations.csv")
    train.add_argument("-o", "--output", type=Path, required=True, help="the .onnx file to write")
    train.add_argument("-f", "--force", action="store_true", help="overwrite an existing output")
    return parser


def _frame_range(text: str) -> slice:
    start, colon, stop = text.partition(":")
    if not (colon and f"0{start}{stop}".isdecimal()) or (stop and int(stop) <= int(start or 0)):
        raise argparse.ArgumentTypeError(
            f"expected a range such as 10:50, 10: or :50, not {text!r}"
        )
    return slice(int(start or 0), int(stop) if stop else None)


def _rate(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0.01 <= float(text) <= 1000:
        raise argparse.ArgumentTypeError(f"expected a rate from 0.01 to 1000, not {text!r}")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000:
        raise argparse.ArgumentTypeError(f"expected a count from 1 to 1000000, not {text!r}")
    return int(text)


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().replace("×", "x").partition("x")
    if not all(side.isdecimal() and 32 <= int(side) <= 8192 for side in (width, height)):
        raise argparse.ArgumentTypeError(f"expected 32x32 to 8192x8192, not {text!r}")
    return int(width), int(height)
