import gc
import subprocess
import sys
import weakref

from saliency_ros.compute.memory import import_for_good


class Cycle:
    def __init__(self):
        self.itself = self


def test_what_is_made_after_an_import_for_good_can_be_freed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "slow_to_import.py").write_text("import gc\ncollecting = gc.isenabled()")
    try:
        assert not import_for_good("slow_to_import").collecting and gc.isenabled()
        later = weakref.ref(Cycle())
        import_for_good("slow_to_import")
        gc.collect()
        assert later() is None
    finally:
        del sys.modules["slow_to_import"]
        gc.unfreeze()


def test_frames_take_no_fresh_pages_once_memory_is_reused():
    program = """
import resource
from saliency_ros.compute.memory import reuse_freed_memory

reuse_freed_memory()
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    pictures = [b"x" * (1920 * 1080 * 3) for _ in range(4)]
    del pictures
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 100
