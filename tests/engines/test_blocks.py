"""Many people are integrated in one block, and none affects another."""

import numpy as np
import polars as pl
import pytest
from battery import Line, normal
from pytest import approx
from scipy import stats

import pseudocount as pc
from pseudocount.engines.integration.assemble import solve_block
from pseudocount.engines.integration.integrate import Effort, PriorSpace
from pseudocount.engines.integration.target import Likelihood
from pseudocount.models import GCM, Psychometric
from pseudocount.special.lattice import student

PRIORS = {"threshold": pc.Normal(0, 1), "width": pc.LogNormal(1, 0.7), "lapse": pc.Beta(1, 10)}
STUDIES = {
    "psychometric": (Psychometric(**PRIORS, guess=pc.Uniform(0, 0.3)), {"level": "level"}),
    "with a point mass": (
        Psychometric(**PRIORS, guess=pc.Mixture([0, pc.Beta(1, 9)])),
        {"level": "level"},
    ),
    "a user's model": (Line(), {"x": "x"}),
    "shares": (
        GCM(c=pc.Uniform(0, 5)),
        {"stimulus": ["stimulus1", "stimulus2"], "category": "category"},
    ),
}


@pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")
@pytest.mark.parametrize("name", STUDIES)
def test_a_result_is_the_same_to_the_bit_whoever_else_is_in_the_block(name):
    model, roles = STUDIES[name]
    data = model.simulate(participants=5, seed=3)
    roles = roles | ({"trials": "trials"} if "trials" in data.columns else {})
    together = model.fit(data, by="participant", **roles)
    for people in ([2], [5, 3]):
        rows = pl.col("participant").is_in(people)
        apart = model.fit(data.filter(rows), by="participant", **roles)
        assert apart.summary(errors=True).equals(together.summary(errors=True).filter(rows))
        assert list(apart.log_evidence) == [together.log_evidence[i - 1] for i in sorted(people)]


@pytest.mark.parametrize("size", [2, 3, 4, 5, 8])
def test_lattice_points_follow_students_t(size):
    count, rng = 1 << 14, np.random.default_rng(size)
    shift = np.repeat(rng.integers(1 << 32, size=(size, 2, 1), dtype=np.uint32), count, axis=2)
    points = student(np.arange(count), shift, np.full(count, 6)).reshape(size, -1)
    direction = rng.normal(size=size)
    for x in [*points, direction @ points / np.linalg.norm(direction)]:
        assert stats.kstest(x, stats.t(6).cdf).statistic < 0.005
    squares = (points**2).sum(axis=0) / size
    assert stats.kstest(squares, stats.f(size, 6).cdf).statistic < 2e-4
    assert np.mean(squares > stats.f(size, 6).isf(1e-3)) == approx(1e-3, rel=0.1)


@pytest.mark.parametrize("slope, quick_enough", [(0.003, True), (0.5, False)])
def test_a_quick_likelihood_is_corrected_or_set_aside(slope, quick_enough):
    exact_points = []

    def exact(values):
        exact_points.append(len(values["a"]))
        return normal(values["a"], 1) + normal(values["b"], -1)

    def quick(values):
        return normal(values["a"], 1) + normal(values["b"], -1) + 0.3 + slope * values["a"]

    space = PriorSpace(dict.fromkeys("ab", pc.Normal(0, 1)))
    [result] = solve_block(space, [Likelihood(exact, quick=quick)], [0], Effort(), 1000)
    assert result.log_evidence == approx(2 * normal(1, 0, 2**0.5), abs=0.006)
    assert result.tables["a"][0].mean() == approx(0.5, abs=0.015)
    assert (sum(exact_points) < 2000) == quick_enough
