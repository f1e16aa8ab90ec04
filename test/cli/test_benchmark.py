import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from saliency_ros.evaluation.timing import against_the_best, time_in_turns

QUICK = ["--frames=6", "--no-peers", "--json", "--set=pathways=dynamic", "--set=working_size=64"]


def test_the_suite_has_every_size(saliency):
    reports = [
        json.loads(line) for line in saliency("benchmark", "--suite", *QUICK)[1].splitlines()
    ]
    assert [report["size"][0] for report in reports] == [320, 640, 1920, 1920, 3840]
    assert all({"dynamic", "fusion"} == set(each["stages"]) for each in reports)


def test_replay_the_command_line_and_topics(saliency):
    pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")
    report = json.loads(saliency("benchmark", "--replay", "--command", "--topics", *QUICK)[1])
    assert list(report["whole"]) == ["saliency_ros", "over topics", "in replay", "saliency run"]
    assert all(0 < times["median"] <= times["p99"] for times in report["whole"].values())
    assert report["node_megabytes"] > 50
    assert [name for name, times in report["whole"].items() if "processor" in times] == [
        "saliency_ros"
    ]


def test_processor_time_counts_every_thread_and_no_waiting():
    def spin(_):
        until = time.thread_time() + 0.01
        while time.thread_time() < until:
            pass

    with ThreadPoolExecutor(2) as pool:
        contenders = {
            "busy": lambda _: list(pool.map(spin, "ab")),
            "idle": lambda _: time.sleep(0.02),
        }
        times = time_in_turns(contenders, [None], 3)
    assert times["busy"]["processor"] >= 20 and times["idle"]["mean"] >= 20
    assert times["idle"]["processor"] < 10


def test_each_measure_is_compared_with_the_form_that_is_best_at_it():
    peers = {"in turn": {"mean": 8, "processor": 9}, "threaded": {"mean": 6, "processor": 12}}
    assert against_the_best({"mean": 2, "processor": 1}, peers) == {
        "mean": {"peer": "threaded", "ratio": 3},
        "processor": {"peer": "in turn", "ratio": 9},
    }
