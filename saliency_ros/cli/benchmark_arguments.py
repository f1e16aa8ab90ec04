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
