"""`saliency benchmark`'s options."""

from argparse import ArgumentParser

from saliency_ros.cli.values import count, rate, size


def add_benchmark_arguments(benchmark: ArgumentParser) -> None:
    """Adds them to the command's parser."""
    benchmark.add_argument("input", nargs="?", default="demo", help="as for run (default demo)")
    benchmark.add_argument(
        "--size", type=size, default=(640, 480), metavar="WxH", help="default 640x480"
    )
    benchmark.add_argument("--frames", type=count, default=200, help="how many (default 200)")
    benchmark.add_argument("--fps", type=rate, default=30.0, help="the camera's rate (default 30)")
    benchmark.add_argument("--json", action="store_true", help="print the timings as JSON")
