import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from saliency_ros.evaluation import metrics
from saliency_ros.evaluation.face_measures import dispersion, distance_to_faces
from saliency_ros.evaluation.gaze_data import density, fixation_counts

SHAPE = (24, 32)


def case(seed):
    """A map with many ties, the cells of its fixations and of other images', and their counts."""
    rng = np.random.default_rng(seed)
    saliency = np.round(rng.random(SHAPE) ** 3, 1) + 0.01
    own, others = (rng.integers((0, 0), SHAPE[::-1], (count, 2)) for count in (60, 200))
    return saliency, own, others, *(fixation_counts(p + 0.5, SHAPE, SHAPE) for p in (own, others))


@given(st.integers(0, 1000))
def test_against_scipy(seed):
    saliency, own, others, counts, other_counts = case(seed)
    truth, at = density(counts, 2) + 1e-6, saliency[own[:, 1], own[:, 0]]
    assert metrics.nss(saliency, counts) == pytest.approx(stats.zmap(at, saliency.ravel()).mean())
    assert metrics.cc(saliency, truth) == pytest.approx(
        stats.pearsonr(saliency.ravel(), truth.ravel())[0]
    )
    assert metrics.kl(saliency, truth) == pytest.approx(
        stats.entropy(truth.ravel(), saliency.ravel())
    )
    for negatives, weights in (
        (saliency.ravel(), None),
        (saliency[others[:, 1], others[:, 0]], other_counts),
    ):
        wins = stats.mannwhitneyu(at, negatives).statistic / (len(at) * len(negatives))
        assert metrics.auc(saliency, counts, weights) == pytest.approx(wins)


@pytest.mark.parametrize("seed", range(5))
def test_against_pysaliency(seed, monkeypatch):
    theirs = pytest.importorskip("pysaliency.metrics", reason="needs pysaliency")
    from pysaliency.roc import general_roc

    monkeypatch.setattr(np, "trapz", integrate.trapezoid, raising=False)  # NumPy has dropped it.

    saliency, own, others, counts, other_counts = case(seed)
    truth, at = density(counts, 2), saliency[own[:, 1], own[:, 0]]
    assert metrics.nss(saliency, counts) == pytest.approx(theirs.NSS(saliency, *own.T).mean())
    assert metrics.cc(saliency, truth) == pytest.approx(theirs.CC(saliency, truth))
    assert metrics.sim(saliency, truth) == pytest.approx(theirs.SIM(saliency, truth))
    assert metrics.kl(saliency, truth) == pytest.approx(theirs.MIT_KLDiv(saliency, truth))
    assert metrics.auc(saliency, counts) == pytest.approx(general_roc(at, saliency.ravel())[0])
    shuffled = general_roc(at, saliency[others[:, 1], others[:, 0]])[0]
    assert metrics.auc(saliency, counts, other_counts) == pytest.approx(shuffled)


def test_a_constant_map_scores_as_chance():
    counts = case(0)[3]
    for flat in (np.zeros(SHAPE), np.full(SHAPE, 0.1)):
        scores = [
            score(flat, counts) for score in (metrics.nss, metrics.cc, metrics.auc, metrics.tc)
        ]
        assert scores == pytest.approx([0, 0, 0.5, 20])


def test_tc_and_sim_by_hand():
    ramp, counts = np.arange(10.0)[None], np.array([[1.0, 0, 0, 0, 0, 0, 0, 1, 1, 1]])
    assert metrics.tc(ramp, counts) == pytest.approx(50)
    assert metrics.sim(ramp, counts) == pytest.approx((7 + 8 + 9) / 45)


def test_dispersion_by_pairs():
    rng = np.random.default_rng(0)
    points, viewers = rng.random((20, 2)), rng.integers(0, 5, 20)
    total = sum(
        ((points[viewers == a][:, None] - points[viewers == b]) ** 2).sum(2).mean()
        for a, b in itertools.permutations(range(5), 2)
    )
    assert dispersion(points, viewers) == pytest.approx(total / 25)


def test_distance_to_the_nearest_face():
    boxes = np.array([[0.0, 0, 4, 8], [20, 0, 2, 2]])
    points = np.array([[2.0, 5], [7, 4], [2, 10], [18, 1]])
    assert distance_to_faces(points, boxes) == pytest.approx([0, 3, 2, 2], abs=1e-3)
