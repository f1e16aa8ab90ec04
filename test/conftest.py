import os
import shutil
import signal
from pathlib import Path

import pytest
from hub import local_hub
from hypothesis import settings
from ros_graph import graph, rclpy, ros2  # noqa: F401 (fixtures)

from saliency_ros import cache_folders
from saliency_ros.compute.select import gpu_count
from saliency_ros.errors import DeviceError

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
_worker = os.environ.get("PYTEST_XDIST_WORKER")  # Side by side, each needs a domain of its own.
_number = os.getppid() + int(_worker.removeprefix("gw")) if _worker else os.getpid()
os.environ["ROS_DOMAIN_ID"] = str(215 + _number % 17)
os.environ.pop("ROS_STATIC_PEERS", None)

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True)
def _no_download(monkeypatch, tmp_path):
    """YuNet cannot be had unless a test serves it or names a copy."""
    monkeypatch.setenv("HF_ENDPOINT", (tmp_path / "no-hub").as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(cache_folders, "temporary_folder", lambda: tmp_path / "temporary")


@pytest.fixture
def hub(monkeypatch):
    with local_hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        yield server


@pytest.fixture
def page():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture(scope="session")
def data():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the gaze and flow data in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def yunet():
    default = SHARED / "models" / "face_detection_yunet_2023mar.onnx"
    path = Path(os.environ.get("SALIENCY_TEST_YUNET", default))
    if not path.is_file():
        pytest.skip("needs YuNet in ../shared/models, or named by SALIENCY_TEST_YUNET")
    return path


@pytest.fixture(scope="session")
def gpu():
    try:
        gpu_count()
    except DeviceError as error:
        pytest.skip(str(error))
    return "cuda:0"


def pytest_configure():
    # Started in a script's background, we and our children would be deaf to the tests' Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
