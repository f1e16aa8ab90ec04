"""What a rerun skips, and what a job makes sure of on another machine. None of it needs Ray."""

import fcntl
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from bags import at, camera, lines, meta, raw, write_bag
from scenes import portrait

from saliency_ros.cli.run.errand import Errand
from saliency_ros.cli.run.fleet import resources
from saliency_ros.config import Config
from saliency_ros.errors import SaliencyError

QUICK = ["--set=device=cpu", "--set=pathways=dynamic", "--set=working_size=64"]


def listed(folder="."):
    return [path.name for path in Path(folder).iterdir()]


def record(frames):
    Path("a.bag").unlink(missing_ok=True)
    picture = portrait()[0][::8, ::8].copy()
    write_bag(Path("a.bag"), camera([raw(picture, at(index)) for index in range(frames)]), "ros1")


@pytest.fixture
def rerun(saliency):
    """After a plain run, runs again. It returns the status, whether any work was done, and why."""
    record(3)
    words = ["run", "a.bag", "-or.jsonl", "-omaps", *QUICK]
    assert saliency(*words)[0] == 0

    def run(*more):
        before = Path("maps.meta.json").stat().st_mtime_ns
        status, _, error = saliency(*words, "--resume", *more)
        return status, Path("maps.meta.json").stat().st_mtime_ns != before, error

    return run


def test_what_is_complete_is_skipped(rerun):
    for more in [], ["--force"], ["--set=threads=1", "--jobs=2"], ["--ray=127.0.0.1:1"]:
        assert rerun(*more)[:2] == (0, False)


def test_what_is_cut_or_missing_is_done_again(rerun):
    whole, record_file = lines(), Path("r.jsonl.meta.json")
    for harm in (
        lambda: os.truncate("r.jsonl", 10),
        Path("r.jsonl").unlink,
        Path("maps/000001.png").unlink,
        lambda: shutil.rmtree("maps"),
        lambda: record_file.write_text(
            record_file.read_text().replace('"complete": true', '"complete": false')
        ),
    ):
        harm()
        assert rerun()[:2] == (0, True)
        assert (lines(), len(listed("maps")), meta("r.jsonl")["complete"]) == (whole, 3, True)


def test_another_jobs_output_is_neither_skipped_nor_lost(rerun):
    def refused(*more):
        status, worked, error = rerun(*more)
        return (status, worked) == (1, False) and "--force" in error

    for other in "--set=working_size=96", "--set=projection=pinhole", "--frames=:2", "--maps":
        assert refused(other)
    record(4)
    assert refused() and len(lines()) == 3
    assert rerun("--force")[:2] == (0, True) and len(lines()) == 4
    Path("r.jsonl.meta.json").write_text("[1")
    assert refused()


def test_what_cannot_be_spread_is_refused(saliency, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    for words, cause in (
        (["demo", "--ray=auto"], "expected an address"),
        (["demo", "--ray=127.0.0.1:1"], "'fleet' extra"),
        (["0", "--resume"], "webcam"),
    ):
        status, _, error = saliency("run", *words, "-or.jsonl")
        assert (status != 0, cause in error, listed()) == (True, True, [])


def test_a_gpu_is_reserved_only_if_it_is_named():
    assert resources(Config(threads=2)) == {"CPU": 2, "GPU": 0}
    assert resources(Config(threads=1, devices={"static": "cuda:0"})) == {"CPU": 1, "GPU": 1}


def test_a_worker_that_sees_other_files_does_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    errand = Errand("a.bag", pytest.fail, [Path("out/a.jsonl")], "sent", lambda: "seen")
    status, log = errand.run(verbose=False)
    assert status == 1 and f"does not share the folder {tmp_path}/out" in log
    with errand.sent(), pytest.raises(SaliencyError, match="another input"):
        errand._run()
    assert listed("out") == []


def test_a_second_worker_waits_for_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    errand = Errand("a.bag", Path("a.jsonl").touch, [Path("a.jsonl")], "", str)
    with (
        errand.sent(),
        ThreadPoolExecutor(1) as thread,
        next(Path().glob(".*.lock")).open("r+b") as first,
    ):
        fcntl.flock(first, fcntl.LOCK_EX)
        assert wait([thread.submit(errand._run)], timeout=0.2).not_done
    assert listed() == ["a.jsonl"]
