"""Draws and intervals, against SciPy."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from lunco.sweep.draws import Normal, Uniform
from lunco.sweep.rates import interval
from lunco.sweep.spec import read_sweep
from tests.sweep.common import toml


def cases(spreads, count=2000, seed=1, method="monte_carlo"):
    Path("stage.usda").touch()
    tables = "".join(f'[vary.{name}]\naddress = "/A.{name}"\n{spread}\n' for name, spread in spreads.items())
    sweep = read_sweep(Path(toml(f'[samples]\ncount = {count}\nseed = {seed}\nmethod = "{method}"\n{tables}')))
    rows = list(map(sweep.case, range(sweep.count)))
    return {name: np.array([row[name] for row in rows]) for name in spreads}


UNIT = "uniform = {min = 0, max = 1}"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Uniform(-2, 5), stats.uniform(-2, 7)),
        (Uniform(0.01, 100, True), stats.loguniform(0.01, 100)),
        (Normal(3, 2), stats.norm(3, 2)),
        (Normal(3, 2, 2, 9), stats.truncnorm(-0.5, 3, 3, 2)),
        (Normal(0, 1, least=12), stats.truncnorm(12, np.inf)),
        (Normal(0, 1, most=-12), stats.truncnorm(-np.inf, -12)),
    ],
)
def test_quantiles(ours, theirs):
    shares = [1e-6, 0.1, 0.4, 0.9, 1 - 1e-6]
    assert list(map(ours.quantile, shares)) == pytest.approx(theirs.ppf(shares), rel=1e-9)


def test_draws_follow_their_distributions_and_are_independent():
    spreads = {"a": "normal = {mean = 3, sd = 2, min = 2}", "b": "log_uniform = {min = 1, max = 100}"}
    drawn = cases(spreads | {"c": 'choice = ["never", "x", "y"]\nweights = [0, 1, 3]'})
    assert stats.kstest(drawn["a"], stats.truncnorm(-0.5, np.inf, 3, 2).cdf).pvalue > 0.001
    assert stats.kstest(drawn["b"], stats.loguniform(1, 100).cdf).pvalue > 0.001
    assert stats.spearmanr(drawn["a"], drawn["b"]).pvalue > 0.001
    assert "never" not in drawn["c"] and stats.binomtest(int((drawn["c"] == "y").sum()), 2000, 0.75).pvalue > 0.001


def test_a_value_depends_only_on_the_seed_the_name_and_the_number():
    alone = cases({"a": UNIT}, 10)["a"]
    assert alone.tolist() == cases({"b": UNIT, "a": UNIT}, 20)["a"][:10].tolist()
    assert not {*alone} & {*cases({"a": UNIT}, 10, seed=2)["a"], *cases({"b": UNIT}, 10)["b"]}


def test_a_latin_hypercube_fills_every_stratum_at_each_point_of_the_grid():
    drawn = cases({"g": "grid = {from = 0.1, to = 0.3, count = 3}", "a": UNIT, "b": UNIT}, 50, 1, "latin_hypercube")
    for point in (0.1, 0.2, 0.3):
        a, b = (drawn[name][drawn["g"] == point] for name in "ab")
        assert sorted(a * 50 // 1) == sorted(b * 50 // 1) == list(range(50))
        assert stats.spearmanr(a, b).pvalue > 0.001


@pytest.mark.parametrize(("passed", "count"), [(0, 1), (1, 1), (0, 20), (7, 20), (193, 200), (200, 200), (9990, 10000)])
def test_the_interval_is_exact(passed, count):
    assert interval(passed, count) == pytest.approx(stats.binomtest(passed, count).proportion_ci(), abs=1e-9)
