import re
import runpy
from pathlib import Path

import cv2
import pytest
from scenes import portrait

from saliency_ros import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_parameter_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs/write_parameters.py"))["page"]()
    assert (ROOT / "docs/parameters.md").read_text() == written


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], target


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.jpg", portrait()[0])
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1], {})
    assert capsys.readouterr().out.startswith("face")


def test_the_360_parameters_file_holds_the_defaults():
    assert Config.load(ROOT / "config/panorama.yaml") == Config(projection="equirectangular")
