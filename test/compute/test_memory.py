import gc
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
