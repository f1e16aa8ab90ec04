import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numba
import numpy as np
import pytest

from saliency_ros import cache_folders, interrupts
from saliency_ros.compute.cpu import _compiled
from saliency_ros.compute.kernel_cache import cached

PARTS = """
from saliency_ros.compute.kernel import inline
OFFSET = {offset}
@inline
def scaled(value):
    return value * {factor}
"""
KERNEL = """
from cached_parts import OFFSET, scaled
from saliency_ros.compute.kernel import kernel
@kernel
def fill(out):
    out[0] = scaled(out[0]) + OFFSET
"""
PROGRAM = """
import sys
import numpy as np
from saliency_ros.compute.host import compiled
@compiled
def total(values, word):
    return values.sum() + (hash(word) & 0)
@compiled
def twice(values, word):
    return 2 * total(values, word)
print(total(np.ones(3), "a"), "scipy.linalg" in sys.modules)
if sys.argv[1:]:
    print(twice(np.ones(3), "a"))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def double(value):
    return 2 * value


def start_afresh():
    """Runs `double` as a new process would, and says whether it had to be compiled."""
    function = cached(numba.njit(double))
    assert function(21) == 42
    return bool(function.stats.cache_misses)


def test_a_damaged_file_is_compiled_again_and_mended(folder):
    assert [start_afresh(), start_afresh()] == [True, False]
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    half = len(whole) // 2
    for damaged in (whole[:half], b"", whole[:half] + bytes(64) + whole[half + 64 :]):
        path.write_bytes(damaged)
        assert [start_afresh(), start_afresh()] == [True, False]


def test_a_folder_that_cannot_be_written_is_still_read(folder, monkeypatch):
    start_afresh()
    monkeypatch.setattr(cache_folders.os, "access", lambda *_: False)
    assert not start_afresh()


def test_with_no_folder_of_its_own_it_uses_a_temporary_one_that_is_private(folder):
    folder.touch()  # Not even root can make a folder here.
    assert [start_afresh(), start_afresh()] == [True, False]
    cache_folders.temporary_folder().chmod(0o777)
    assert [start_afresh(), start_afresh()] == [True, True]


def test_a_change_in_another_file_leaves_no_stale_kernel(folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "cached_kernel.py").write_text(KERNEL)
    for factor, offset, compiles in [(2, 1, True), (2, 1, False), (3, 1, True), (3, 5, True)]:
        (tmp_path / "cached_parts.py").write_text(PARTS.format(factor=factor, offset=offset))
        function, out = _compiled(import_module("cached_kernel").fill), np.full(1, 10.0)
        function(out)
        del sys.modules["cached_kernel"], sys.modules["cached_parts"]
        assert (out[0], bool(function.stats.cache_misses)) == (10 * factor + offset, compiles)
    assert len(list(folder.iterdir())) == 1


def test_a_stop_signal_ends_a_compilation_on_any_thread(folder, monkeypatch):
    monkeypatch.setattr(interrupts, "received", [2])
    with ThreadPoolExecutor(1) as pool, pytest.raises(SystemExit):
        pool.submit(numba.njit(double), 1).result()


def test_cached_code_runs_without_the_compiler_and_links_into_new_code(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(*words):
        command = [sys.executable, tmp_path / "program.py", *words]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run() == ["3.0", "True"]
    assert run("and a caller") == ["3.0", "False", "6.0"]
