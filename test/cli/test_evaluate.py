import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import with_patch
from sphere import room

PLACES = {"a.png": (150, 120), "b.png": (480, 350)}


@pytest.fixture
def table(tmp_path):
    """Everyone looks at the one thing in each of two images."""
    rng = np.random.default_rng(0)
    (tmp_path / "images").mkdir()
    rows = ["image,subject,duration_ms,x,y"]
    for name, place in PLACES.items():
        wall = np.full((480, 640, 3), 200, np.uint8)
        cv2.imwrite(str(tmp_path / "images" / name), with_patch(wall, *place))
        rows += [
            f"{name},{i},200,{x:.1f},{y:.1f}"
            for i, (x, y) in enumerate(rng.normal(place, 9, (9, 2)))
        ]
    return "\n".join(rows) + "\n"


def scores(saliency, content):
    Path("fixations.csv").write_bytes(content)
    status, output, error = saliency("evaluate", ".", "--json", "--set", "pathways=static")
    return json.loads(output)["mean"] if status == 0 else error


def test_a_right_model_beats_the_prior_however_the_table_was_saved(saliency, table):
    clean = scores(saliency, table.encode())
    assert clean["model"]["NSS"] > 3 > 1 > clean["centre prior"]["NSS"]
    assert clean["model"]["sAUC"] > 0.95
    european = table.replace(",", ";").replace(".", ",").replace(",png", ".png")
    for content in (
        f"Study 4\n\n{european};;;;\n".replace("\n", "\r\n").encode("utf-8-sig"),
        table.replace(",", "\t").replace("image", "Image ").encode("utf-16"),
    ):
        assert scores(saliency, content) == clean
    assert "centre prior" in saliency("evaluate", ".", "--set", "pathways=static")[1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,1,200,n/a,5", "line 20: x should be a number"),
        ('a.png,1,200,"1,234",5', "decimals or thousands"),
        ("a.png,1,200,12,5,7,5", "7 values under 5 columns"),
        ("c.png,1,200,5,5", "'c.png'"),
    ],
)
def test_a_doubtful_row_is_named(saliency, table, row, cause):
    assert cause in scores(saliency, f"{table}{row}\n".encode())


def test_real_gaze_on_video(saliency, data, yunet):
    rows = (data / "eval/videos/fixations.csv").read_text().splitlines()
    Path("fixations.csv").write_text(
        "\n".join(r for r in rows if r.startswith(("video,", "Johnny")))
    )
    Path("videos").symlink_to(data / "eval/videos/videos")
    for model in ("thesis", "learned"):
        settings = ["--set", f"faces.model={yunet}", "--set", f"model={model}"]
        mean = json.loads(saliency("evaluate", ".", "--json", *settings)[1])["mean"]
        assert mean["model"]["NSS"] > 2 * mean["centre prior"]["NSS"] > 0
        assert mean["viewers"]["on_faces"] > 50


def test_benchmark_times_us_and_the_peers(saliency, yunet):
    words = ["--frames", 3, "--size", "320x240", "--set", f"faces.model={yunet}"]
    report = json.loads(saliency("benchmark", "--json", *words)[1])
    assert list(report["whole"]) == ["saliency_ros", "OpenCV", "OpenCV, threaded"]
    assert set(report["stages"]) == {"static", "dynamic", "face", "fusion"}
    for measure in "mean", "processor":
        ours, *forms = (times[measure] for times in report["whole"].values())
        assert report["comparison"][measure]["ratio"] == min(forms) / ours
    table = saliency("benchmark", *words)[1]
    assert "our time" in table and "our processor time" in table


def test_panoramas_are_scored_by_area(saliency):
    north = np.zeros((256, 512), np.uint8)
    north[:64] = 255
    for folder, image in (("images", room(512)), ("maps", north), ("even", north * 0 + 9)):
        Path(folder).mkdir()
        cv2.imwrite(f"{folder}/a.png", image)
    mean = json.loads(saliency("evaluate", ".", "--json", "--set", "pathways=static")[1])["mean"]
    cap = (1 - np.sin(np.radians(45))) / 2
    assert mean["even"] == pytest.approx({"CC": 0, "SIM": cap, "KL": -np.log(cap)}, abs=1e-3)
    cv2.imwrite("maps/a.png", room(512))
    assert "in colour" in saliency("evaluate", ".", "--set", "pathways=static")[2]


def test_real_gaze_on_panoramas(saliency, data):
    words = ["evaluate", data / "eval/panoramas", "--json", "--set", "pathways=static"]
    mean = json.loads(saliency(*words)[1])["mean"]
    assert mean["model"]["CC"] > mean["equator prior"]["CC"] + 0.15
    assert mean["model, where salgan360 has maps"]["CC"] > mean["salgan360"]["CC"]


def test_accents_match_however_they_are_composed(saliency, table):
    clean = scores(saliency, table.encode())
    Path("images/a.png").rename("images/a\u0301.png")
    assert scores(saliency, table.replace("a.png", "\u00e1.png").encode()) == clean
