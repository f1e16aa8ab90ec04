import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2, or the 'ros' extra")


def test_it_starts_without_yunet_and_takes_it_up_when_it_comes(graph, hub, yunet, monkeypatch):
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600")
    hub.content = yunet.read_bytes()
    hub.open.clear()
    graph.start("saliency", "pathways:=[face]", "device:=cpu")
    status = graph.diagnostics("saliency")

    def value(key):
        return next((each.value for each in status().values if each.key == key), None)

    graph.until(lambda: value("face_detector") == "builtin")
    assert "not been downloaded yet" in value("face_detector_fallback")
    hub.open.set()
    graph.until(lambda: value("face_detector") == "yunet")
    assert value("face_detector_fallback") is None


def test_ctrl_c_ends_the_first_compilation_where_no_log_can_be_kept(graph, tmp_path, monkeypatch):
    kernels = tmp_path / "kernels"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(kernels))
    monkeypatch.setenv("ROS_LOG_DIR", "/dev/null/log")
    node = graph.start("saliency", "device:=cpu")
    graph.until(lambda: any(kernels.glob("*.nbc")))
    node.send_signal(signal.SIGINT)
    assert node.wait(60) == 0
    assert "Traceback" not in node.log() and "Listening" not in node.log()
