import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saliency_ros import Config
from saliency_ros.compute.cpu import Cpu
from saliency_ros.fusion.fusion import Fusion
from saliency_ros.fusion.learned import Fit
from saliency_ros.fusion.rules import TWO_PATH_RULES

SHAPE = (30, 40)
GAMMA = 7.0


def fused(frames, **settings):
    maps = np.zeros((3, *SHAPE), np.float32)
    config = Config.load(overrides={"model": "thesis"} | settings)
    fusion = Fusion(Cpu(), config, maps, np.array([GAMMA], np.float32))
    for index, frame in enumerate(frames):
        maps[...] = frame
        fusion.advance(restart=index == 0)
        fusion()
    return fusion.fused[0]


def random_maps(seed):
    rng = np.random.default_rng(seed)
    static, dynamic = 4 * rng.random(SHAPE) ** 3, 6 * rng.random(SHAPE) ** rng.uniform(0.3, 12)
    return np.stack([static, dynamic, 8.0 * (rng.random(SHAPE) > 0.97)])


@given(st.integers(0, 1000), st.booleans())
def test_the_three_path_formula(seed, biased):
    s, d, f = maps = random_maps(seed)
    y, x = np.mgrid[:30, :40]
    prior = np.exp(-((x - 19.5) ** 2 + (y - 14.5) ** 2) / 200) if biased else 1
    expected = oracle.max_skewness(s * prior, d * prior, f, GAMMA)
    assert fused([maps], center_bias=biased) == pytest.approx(expected / expected.max(), abs=1e-4)


@pytest.mark.parametrize("rule", TWO_PATH_RULES)
@given(seed=st.integers(0, 1000), length=st.integers(1, 4))
def test_the_two_path_rules(rule, seed, length):
    frames = [random_maps(seed + index) for index in range(length)]
    expected = oracle.two_path(rule, frames)
    assert fused(frames, fusion=rule) == pytest.approx(expected / expected.max(), abs=1e-4)


@pytest.mark.parametrize("rule", ["max_skewness", *TWO_PATH_RULES])
def test_empty_and_constant_maps_are_handled(rule):
    assert not fused([np.zeros((3, *SHAPE))], fusion=rule).any()
    assert np.isfinite(fused([np.full((3, *SHAPE), 0.3)], fusion=rule)).all()


@pytest.mark.parametrize("rule", ["max_skewness", *TWO_PATH_RULES])
@pytest.mark.parametrize("alone", range(3))
def test_a_pathway_alone_gives_its_own_map(rule, alone):
    maps = np.zeros((3, *SHAPE))
    maps[alone] = 5 * np.random.default_rng(0).random(SHAPE) ** 8
    result = fused([maps], fusion=rule, pathways=("static", "dynamic", "face")[alone])
    assert result == pytest.approx(maps[alone] / maps.max(), abs=1e-5)


@given(st.integers(0, 1000))
def test_the_learned_formula(seed):
    static, speed, face = maps = random_maps(seed)
    a, half_speed, b, *_ = Fit()
    s, d, f = static / static.max(), speed / (speed + half_speed), face / 10
    appeal = s * (1 + b * f)
    c = 2.5 * appeal.max() * d.max() ** 4 / (1 + 9 * (appeal * d).max() ** 2)
    expected = appeal * (1 + a * d) + c * d + f / 8
    assert fused([maps], model="learned") == pytest.approx(expected / expected.max(), abs=1e-4)
