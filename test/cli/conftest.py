import pytest

from saliency_ros.cli.main import main


@pytest.fixture
def saliency(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder; returns its exit status, output and error text."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
