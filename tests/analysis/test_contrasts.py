"""Differences and ratios, and the tables that compare the groups of a fit."""

from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from model_cases import CASES
from scipy import stats

import pseudocount as pc
from pseudocount.models import Proportion

ARMS = {"arm": ["a", "b", "c"], "won": [0, 1, 4], "n": [0, 1, 4]}  # Beta(1, 2 and 5; 1)
FIT = "fit proportion arms.csv --outcome won --trials n --by arm"


def near(expected):
    return pytest.approx(expected, rel=1e-8, abs=0)


def test_difference_of_normals_is_normal():
    gap, exact = pc.difference(pc.Normal(1, 3), pc.Normal(-2, 4)), stats.norm(3, 5)
    z = np.array([-100, -4, 3, 60])
    for method in ("cdf", "sf", "pdf"):
        assert getattr(gap, method)(z) == near(getattr(exact, method)(z))
    assert [*gap.interval(), *gap.hdi()] == near(exact.interval(0.95) * 2)
    assert (gap.mean(), gap.std()) == near((3, 5))


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.5), (0.5, 40), (30, 3)])
def test_ratio_of_gammas_is_a_beta_prime(a, b):
    ratio, exact = pc.ratio(pc.Gamma(a, 2), pc.Gamma(b, 6)), stats.betaprime(a, b, scale=3)
    z = np.array([1e-3, 1, 50])
    for method in ("cdf", "sf", "pdf"):
        assert getattr(ratio, method)(z) == near(getattr(exact, method)(z))
    assert ratio.interval() == near(exact.interval(0.95))
    assert (ratio.mean(), ratio.var()) == near(exact.stats())


@pytest.mark.parametrize("b", [(0.5, 0.5), (0.1, 10), (10, 0.1), (3e8, 7e8)])
def test_against_a_flat_density_the_tails_are_moments(b):
    other = pc.Beta(*b)
    assert pc.difference(pc.Beta(1, 1), other).cdf(0) == near(b[0] / sum(b))
    assert pc.ratio(pc.Beta(2, 1), other).cdf(0.5) == near(mp.rf(b[0], 2) / mp.rf(sum(b), 2) / 4)


@pytest.mark.parametrize("t", [2.0**-10, 2.0**-24, 2.0**-40])
def test_beside_the_ends_of_the_support(t):
    gap = pc.difference(pc.Beta(2, 1), pc.Beta(1, 1))
    assert gap.pdf([t - 1, 1 - t]) == pytest.approx([t * t, t * (2 - t)], rel=1e-6, abs=0)
    assert gap.cdf(t - 1) == pytest.approx(t**3 / 3, rel=1e-6, abs=0)


def test_ten_trials_against_a_billion():
    wide, narrow = pc.Beta(4, 8), pc.Beta(3e8, 7e8)
    gap = pc.difference(wide, narrow)
    assert gap.pdf([-0.9, 0.9]).tolist() == [0, 0]
    assert gap.sf(0) == near(pc.prob_greater(wide, narrow))
    assert gap.hdi() == pytest.approx(np.array(wide.hdi()) - 0.3, abs=1e-7)


def test_a_billion_successes_each():
    a, b = pc.Beta(1e9, 1), pc.Beta(3e9, 1)
    assert (pc.difference(a, b).sf(0), pc.ratio(a, b).sf(1)) == near((0.25, 0.25))
    z = 1 + 2.0**-30
    assert pc.ratio(a, b).sf(z) == near(float(mp.mpf(z) ** -3e9 / 4))


@pytest.mark.parametrize("shape", [0.005, 0.02, 0.5])
def test_a_density_is_infinite_only_where_two_poles_meet(shape):
    steep, flat = pc.Beta(shape, 1), pc.Beta(1, 1)
    assert pc.difference(steep, flat).pdf(-0.5) == near(0.5**shape)
    assert pc.difference(flat, steep).pdf(0.5) == near(0.5**shape)
    assert pc.difference(steep, steep).pdf(0) == np.inf
    assert pc.difference(*[pc.Beta(0.5 + shape, 1)] * 2).pdf(0) == near(
        (0.5 + shape) ** 2 / 2 / shape
    )


def test_mixtures_and_truncations():
    parts = [pc.Normal(-9, 1), pc.Normal(9, 1)]
    gap = pc.difference(pc.Mixture(parts), pc.Normal(0, 1))
    assert gap.cdf(8) == near(stats.norm([-9, 9], 2**0.5).cdf(8).mean())
    assert len(gap.hdi_region()) == 2
    cut = pc.difference(pc.Mixture(parts).truncated(-30, 30), pc.Normal(0, 1))
    assert np.ravel(cut.hdi_region()) == near(np.ravel(gap.hdi_region()))
    # One less the first is half the square of a uniform value.
    assert pc.difference(pc.Beta(1, 0.5).truncated(0.5), pc.Beta(1, 1)).cdf(0) == near(1 / 6)


def test_what_has_no_density_or_sign_is_refused():
    with pytest.raises(pc.ParameterError, match="single values"):
        pc.difference(pc.Finite([0, 1]), pc.Beta(1, 1))
    with pytest.raises(pc.ParameterError, match="positive divisor"):
        pc.ratio(pc.Beta(1, 1), pc.Normal(0, 1))


@pytest.mark.parametrize("name", CASES)
def test_every_model_agrees_with_draws(name):
    case, rng = CASES[name], np.random.default_rng(1)
    fit = case.fit(case.simulate(case.draw(rng, 3), rng), outcome="outcome", by="id")
    table = pc.contrast(fit, fit.groups[0], fit.groups[1], rope=(-0.2, 0.2))
    for i, parameter in enumerate(table["parameter"]):
        draws = fit.posterior[parameter].sample(100_000, rng)
        gap, best = draws[:, 0] - draws[:, 1], draws.max(axis=1, keepdims=True)
        for column, share in (("eti_low", 0.025), ("median", 0.5), ("eti_high", 0.975)):
            assert (gap < table[column][i]).mean() == pytest.approx(share, abs=0.007)
        inside = (gap > table["hdi_low"][i]) & (gap < table["hdi_high"][i])
        got = [0.95, table["prob_greater"][i], table["prob_in_rope"][i]]
        assert got == pytest.approx(np.mean([inside, gap > 0, abs(gap) < 0.2], axis=1), abs=0.007)
        ranks = pc.rank(fit, parameter)
        assert list(ranks["prob_best"]) == pytest.approx((draws == best).mean(axis=0), abs=0.007)
        losses = (best - draws).mean(axis=0)
        assert list(ranks["expected_loss"]) == pytest.approx(losses, abs=0.02 * gap.std())


def test_finite_and_fixed_priors():
    def fitted(prior):
        return Proportion(theta=prior).fit(ARMS, outcome="won", trials="n", by="arm")

    # Only the first group can still have the lower value, and it does half the time.
    ranks = pc.rank(fitted(pc.Finite([0, 0.5])))
    assert list(ranks["prob_best"]) == near([1 / 6, 5 / 12, 5 / 12])
    assert list(ranks["expected_loss"]) == pytest.approx([0.25, 0, 0])
    with pytest.raises(pc.ParameterError, match="fixed"):
        pc.rank(fitted(0.5))


@pytest.fixture
def arms(run):
    Path("arms.csv").write_text("arm,won,n\na,0,0\nb,1,1\nc,4,4\n")


@pytest.mark.usefixtures("arms")
def test_flags(rows, run):
    ranks = rows(f"{FIT} --rank")
    assert [row["prob_best"] for row in ranks] == near([1 / 8, 2 / 8, 5 / 8])
    assert [row["expected_loss"] for row in ranks] == near([7 / 18, 2 / 9, 1 / 18])
    assert rows(f"{FIT} --rank lowest")[0]["prob_best"] == near(1 - 1 / 3 - 1 / 6 + 1 / 8)
    (row,) = rows(f"{FIT} --contrast b a --rope -0.5..0.5")
    assert (row["mean"], row["prob_greater"], row["prob_in_rope"]) == near((1 / 6, 2 / 3, 3 / 4))
    b, c = rows(f"{FIT} --versus a --ratio --rope 0..1")
    assert (b["first"], c["first"], c["second"], c["mean"]) == ("b", "c", "a", None)
    assert (b["prob_in_rope"], c["prob_in_rope"]) == near((1 / 3, 1 / 6))
    assert (b["median"], b["eti_high"]) == near((4 / 3, 80 / 3))
    assert "first - second" in run(f"{FIT} --versus a").output


@pytest.mark.usefixtures("arms")
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--rank --versus a", "give one"),
        ("--ratio", "need --contrast"),
        ("--parameter theta", "needs --rank"),
        ("--contrast a a", "different groups"),
        ("--versus zebra", "zebra"),
        ("--versus a --rope 0.1", "range"),
        ("--rank --parameter mu", "theta"),
    ],
)
def test_refused_flags(refused, flags, words):
    assert words in refused(f"{FIT} {flags}")


@pytest.mark.filterwarnings("ignore:.*pressed against")
@pytest.mark.parametrize("centres", [(3.1, 3.4), (4.3, 4.6)])
def test_sampled_posteriors_that_reach_a_bound_can_be_compared(centres):
    priors = {"x": pc.Uniform(2, 4.5), "idle": pc.Normal(0, 1)}
    a, b = (
        pc.integrate(lambda x, idle, c=c: -2 * (x - c) ** 2, priors, seed=1).posterior["x"]
        for c in centres
    )
    first, second = (stats.truncnorm(2 * (2 - c), 2 * (4.5 - c), c, 0.5) for c in centres)
    assert pc.prob_greater(a, b) == pytest.approx(first.expect(second.cdf), abs=0.005)
