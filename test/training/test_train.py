import signal
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from scenes import pipeline, scenery
from scipy import stats
from sphere import direction, grid

pytest.importorskip("torch", reason="needs PyTorch")

import torch
from onnx import numpy_helper

from saliency_ros.cli.main import main
from saliency_ros.networks import salgan
from saliency_ros.networks.weights import load_network
from saliency_ros.training import compact
from saliency_ros.training.augment import Views
from saliency_ros.training.data import DENSITY, load_gaze
from saliency_ros.training.salgan import adversarial

SMALL = {"width": 128, "height": 96, "batch": 4, "device": "cpu"}


def with_disc(x, y):
    return cv2.circle(scenery("coffee", (320, 240)), (int(x), int(y)), 12, (255, 0, 0), cv2.FILLED)


@pytest.fixture
def own_data(tmp_path):
    """Viewers who look at nothing but a blue disc."""
    rng, folder = np.random.default_rng(0), tmp_path / "own"
    (folder / "images").mkdir(parents=True)
    rows = ["image,x,y"]
    for index, place in enumerate(rng.uniform((70, 60), (250, 180), (8, 2))):
        cv2.imwrite(str(folder / "images" / f"{index}.png"), with_disc(*place))
        rows += [f"{index}.png,{x},{y}" for x, y in rng.normal(place, 2, (10, 2))]
    (folder / "fixations.csv").write_text("\n".join(rows))
    return folder


def train(folder, output, *words, **settings):
    flags = [
        f"--set={name.replace('__', '.')}={value}" for name, value in (SMALL | settings).items()
    ]
    return main(["train", str(folder), "-o", str(output), *words, *flags])


def weights(path):
    tensors = load_network(str(path)).model.graph.initializer
    return {t.name.removesuffix(".half"): numpy_helper.to_array(t) for t in tensors}


def test_views_move_the_gaze_with_the_image(own_data):
    torch.manual_seed(0)
    data = load_gaze([own_data], 0.02, torch.device("cpu"))
    views = Views(data, 16, (96, 128))
    gaze = views.of(data.gaze, (96, 128))[:, DENSITY].flatten(1)
    blueness = (views.images[:, 0] - views.images[:, 2]).flatten(1)
    at_gaze = blueness.gather(1, gaze.argmax(1, keepdim=True))
    assert (at_gaze > 100).float().mean() > 0.7


def test_fine_tuning_learns_a_users_own_gaze(own_data, tmp_path):
    def share_on_disc(path):
        result = pipeline(pathways="static", network__weights=path).process(with_disc(60, 190))
        return result.saliency[330:430, 70:170].sum() / result.saliency.sum()

    assert train(own_data, tmp_path / "own.onnx", steps=40, learning_rate=5e-5) == 0
    assert share_on_disc(tmp_path / "own.onnx") > max(2 * share_on_disc(""), 0.4)
    assert [path.name for path in tmp_path.glob("own.*")] == ["own.onnx"]


def test_an_interrupted_run_resumes_to_the_same_weights(own_data, tmp_path, monkeypatch, capsys):
    assert train(own_data, tmp_path / "whole.onnx", steps=6) == 0
    degrade, calls = compact.degrade, []

    def interrupt_the_third(images):
        calls.append(None)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return degrade(images)

    monkeypatch.setattr(compact, "degrade", interrupt_the_third)
    resumed = tmp_path / "resumed.onnx"
    assert (train(own_data, resumed, steps=6), resumed.exists()) == (130, False)
    assert train(own_data, resumed, steps=7) == 1
    assert "another steps (6)" in capsys.readouterr().err
    assert (train(own_data, resumed, steps=6), len(calls)) == (0, 6)
    assert resumed.read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert train(own_data, resumed, steps=6) == 1
    assert "--force" in capsys.readouterr().err


@pytest.mark.skipif(find_spec("timm") is None, reason="needs the 'train' extra")
def test_the_shipped_recipe_in_miniature(own_data, tmp_path, monkeypatch):
    monkeypatch.undo()  # It downloads the two backbones.
    quick = {"steps": 40, "teacher__steps": 30, "teacher__width": 168}
    assert train(own_data, tmp_path / "new.onnx", "--recipe", "compact", **quick) == 0
    model = pipeline(pathways="static", network__weights=tmp_path / "new.onnx")
    assert model.process(with_disc(100, 150)).gaze.point == pytest.approx((100, 150), abs=25)


@pytest.mark.skipif(find_spec("timm") is None, reason="needs the 'train' extra")
def test_the_joint_student_starts_as_the_network_that_it_was_given(monkeypatch):
    from saliency_ros.training.compact_network import JointNetwork
    from saliency_ros.training.export import reopen

    monkeypatch.undo()  # It downloads the backbone.
    student, shipped = JointNetwork("mobilenetv3_large_100.ra_in1k", 2), load_network("")
    seen, other = (torch.tensor(scenery(name, (128, 96))) for name in ("coffee", "astronaut"))
    seen, other = (image.permute(2, 0, 1)[None].float() for image in (seen, other))
    student.take(shipped.model, with_finder=True)
    student.thaw(seen)
    torch.testing.assert_close(
        student(other)[0], reopen(shipped)(other).sigmoid(), atol=1e-3, rtol=0
    )


def test_salgans_loss_against_the_formula():
    rng = np.random.default_rng(0)
    maps, truth = rng.uniform(0.05, 0.95, (2, 3, 1, 16, 24))
    fixations = (rng.random(maps.shape) > 0.95).astype(float)
    p, q, hits = (
        x.reshape(3, 4, 4, 6, 4).mean(axis=(2, 4)).ravel() for x in (maps, truth, fixations)
    )
    kl = (stats.entropy(p, q) + stats.entropy(q, p)) / 2
    cc, nss = stats.pearsonr(p, q)[0], np.average(stats.zscore(p), weights=hits)
    z = (kl - 2.4948) / 1.7421 - (cc - 0.3932) / 0.2565
    scores = adversarial.content_scores(*map(torch.tensor, (maps, truth, fixations)))
    statistics = torch.tensor(adversarial.PUBLISHED_STATISTICS["2017"])
    with_nss = 0.3194 + 0.1209 * (z - (nss - 0.4539) / 0.2631)
    assert adversarial.content_loss(scores, statistics).item() == pytest.approx(with_nss, abs=1e-4)
    without = adversarial.content_loss(scores, statistics, has_fixations=False).item()
    assert without == pytest.approx(0.3194 + 0.1209 * z, abs=1e-4)


def test_salgan_is_fine_tuned_with_the_papers_layers_frozen(own_data, tmp_path, monkeypatch):
    """A narrow generator of the same form stands in, as a step of the real one takes seconds."""
    shapes = [(min(out, 4), min(into, 4), *rest) for out, into, *rest in salgan.SHAPES]
    monkeypatch.setattr(salgan, "SHAPES", shapes)
    rng = np.random.default_rng(0)
    layers = [(rng.normal(0, 0.2 / (1 + 60 * (s[1] == 3)), s), np.full(s[0], 0.1)) for s in shapes]
    np.savez(tmp_path / "start.npz", *(part for layer in layers for part in layer))
    critics, fine_tune = [], adversarial._Trainer.fine_tune

    def watched(trainer, restart_head):
        state = trainer._critic.state_dict
        critics.append({name: value.clone() for name, value in state().items()})
        fine_tune(trainer, restart_head)
        critics.append(state())

    monkeypatch.setattr(adversarial._Trainer, "fine_tune", watched)
    settings = {"weights": tmp_path / "start.npz", "adversarial__discriminator_steps": 1}
    quick = {"steps": 2, "batch": 2, "learning_rate": 1e-3}
    assert train(own_data, tmp_path / "out.onnx", "--recipe", "salgan", **settings, **quick) == 0

    before, after = weights(tmp_path / "start.npz"), weights(tmp_path / "out.onnx")
    moved = [np.abs(after[f"weight_{i}"] - before[f"weight_{i}"]).max() for i in range(27)]
    assert max(moved[:13]) < 3e-4 < min(moved[13:24]) <= max(moved[13:24]) < 0.01 < min(moved[24:])
    changed = {name for name, value in critics[0].items() if not value.equal(critics[1][name])}
    assert {name.split(".")[0] for name in changed} == {"late"}


def test_panoramas_train_as_cube_faces_with_their_gaze(tmp_path):
    spot = (grid(512) @ direction(100, 20) > np.cos(np.radians(8))).astype(np.uint8)
    for folder, image in (
        ("images", np.dstack([255 * spot, 0 * spot, 0 * spot])),
        ("maps", 99 * spot),
    ):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "a.png"), image)
    data = load_gaze([tmp_path], 0.02, torch.device("cpu"))
    assert len(data.images) == 9 * 6
    blue = torch.nn.functional.interpolate(data.images[:, :1].float(), (120, 160), mode="area")
    assert stats.pearsonr(blue.flatten(), data.gaze[:, DENSITY].flatten())[0] > 0.99
    assert train(tmp_path, tmp_path / "out.onnx", steps=2) == 0
    assert all(np.isfinite(values).all() for values in weights(tmp_path / "out.onnx").values())
