from fractions import Fraction
from itertools import accumulate

import counts_reference as ref
import numpy as np
import pytest

from pseudocount.distributions.families.bernoulli import Bernoulli
from pseudocount.distributions.families.beta_binomial import BetaBinomial
from pseudocount.distributions.families.binomial import Binomial
from pseudocount.distributions.families.categorical import Categorical
from pseudocount.distributions.families.negative_binomial import NegativeBinomial
from pseudocount.distributions.families.poisson import Poisson
from pseudocount.errors import UndefinedError


def case(distribution, family, parameters, count):
    exact = ref.exact_probabilities(family, parameters, count)
    return pytest.param(distribution, exact, id=repr(distribution))


SHAPES = [0.25, 0.5, 1, 3.5]
laws = pytest.mark.parametrize(
    ("distribution", "exact"),
    [
        *(case(Bernoulli(p), ref.binomial, (1, p), 2) for p in (0.25, 0.5)),
        *(
            case(Binomial(*v), ref.binomial, v, v[0] + 1)
            for v in [(5, 0.5), (7, 0.25), (30, 0.875)]
        ),
        *(case(Poisson(r), ref.poisson, (r,), 70) for r in (0.125, 4, 7.5)),
        *(case(NegativeBinomial(n, 0.5), ref.negative_binomial, (n, n), 120) for n in (0.5, 1, 4)),
        *(
            case(BetaBinomial(n, a, b), ref.beta_binomial, (n, a, b), n + 1)
            for n in (1, 19)
            for a in SHAPES
            for b in SHAPES
        ),
        *(
            (Categorical(np.array(w) / 16), [Fraction(v, 16) for v in w])
            for w in ([16], [0, 3, 9, 4, 0], [7, 0, 2, 7], [4, 4, 4, 4])
        ),
    ],
)


@laws
def test_probabilities_and_moments(distribution, exact):
    k, p = np.arange(len(exact)), np.array(exact, dtype=float)
    assert distribution.pmf(k) == pytest.approx(p, rel=1e-11, abs=0)
    assert distribution.cdf(k + 0.5) == pytest.approx(np.cumsum(p), rel=1e-11)
    assert distribution.sf(k - 1) == pytest.approx(np.cumsum(p[::-1])[::-1], rel=1e-11)
    assert distribution.mean() == pytest.approx(p @ k, rel=1e-12)
    assert distribution.var() == pytest.approx(p @ (k - p @ k) ** 2, rel=1e-12)
    assert distribution.expect(np.sqrt) == pytest.approx(p @ np.sqrt(k), rel=1e-12)
    assert distribution.to_scipy().pmf(k) == pytest.approx(p)
    mode = exact.index(max(exact)) if exact.count(max(exact)) == 1 else np.nan
    np.testing.assert_equal(distribution.mode(), mode)


@laws
def test_quantiles(distribution, exact):
    below, levels = list(accumulate(exact)), [1e-9, 0.025, 0.25, 0.5, 0.75, 0.9, 1 - 1e-9]
    # Cutting off an unbounded support moves exact ties by less than this.
    slack = Fraction(1, 10**25)
    lower = [next(k for k, c in enumerate(below) if c + slack >= Fraction(str(p))) for p in levels]
    upper = [
        next(k for k, c in enumerate(below) if 1 - c - slack <= Fraction(str(p))) for p in levels
    ]
    assert distribution.ppf(levels).tolist() == lower
    assert distribution.isf(levels).tolist() == upper
    assert tuple(distribution.ppf([0, 1])) == distribution.support()


@laws
@pytest.mark.parametrize("mass", [0.1, 0.5, 0.95])
def test_region_is_the_fewest_most_probable_values(distribution, exact, mass):
    pieces = distribution.hdi_region(mass)
    inside = [exact[k] for low, high in pieces for k in range(int(low), int(high) + 1)]
    ranked = sorted(exact, reverse=True)
    needed = next(i for i, c in enumerate(accumulate(ranked), 1) if c >= mass - 1e-15)
    assert sorted(inside, reverse=True) == ranked[:needed]
    if len(pieces) == 1:
        assert distribution.hdi(mass) == pieces[0]
    else:
        with pytest.raises(UndefinedError, match="pieces"):
            distribution.hdi(mass)


@laws
def test_awkward_points_and_draws(distribution, exact):
    x = [-np.inf, -1, np.inf, np.nan]
    np.testing.assert_array_equal(distribution.pmf([0.5, *x]), [0, 0, 0, 0, np.nan])
    np.testing.assert_array_equal(distribution.cdf(x), [0, 0, 1, np.nan])
    np.testing.assert_array_equal(distribution.sf(x), [1, 1, 0, np.nan])
    shares = np.bincount(distribution.sample(10_000), minlength=len(exact)) / 10_000
    assert shares == pytest.approx(np.array(exact, dtype=float), abs=0.02)


@pytest.mark.parametrize(
    ("distribution", "value"),
    [
        (Bernoulli(0), 0),
        (Bernoulli(1), 1),
        (Binomial(5, 0), 0),
        (Binomial(5, 1), 5),
        (Binomial(0, 0.5), 0),
        (BetaBinomial(0, 0.5, 0.5), 0),
        (BetaBinomial(0, 2, 2), 0),
        (Poisson(0), 0),
        (NegativeBinomial(2.5, 1), 0),
        (Categorical([0, 1, 0]), 1),
    ],
    ids=repr,
)
def test_a_certain_value(distribution, value):
    around = value + np.array([-1, 0, 1])
    assert distribution.pmf(around).tolist() == [0, 1, 0]
    assert distribution.cdf(around).tolist() == [0, 1, 1]
    assert distribution.var() == 0
    summaries = distribution.mean(), distribution.mode(), distribution.sample()
    assert {*summaries, *distribution.hdi(), *distribution.interval()} == {value}
    assert distribution.expect(lambda k: k) == value


@pytest.mark.parametrize(
    "batch",
    [
        Bernoulli.from_logit([[-np.inf, 0.3], [2, 9]]),
        Binomial([[0], [4000]], [0, 0.3, 1]),
        BetaBinomial([[3], [250]], [0.5, 1, 40], 1),
        Poisson([[0, 3], [0.1, 900]]),
        NegativeBinomial([[0.5], [30]], [0.2, 1]),
        Categorical.from_logits(np.arange(12).reshape(2, 2, 3) ** 1.5),
    ],
    ids=repr,
)
def test_a_batch_equals_a_loop(batch):
    def summary(d):
        return np.array(
            [d.mode(), d.logpmf(1), d.logsf(1), *d.interval(), *d.hdi(), d.expect(np.sqrt)]
        )

    together = summary(batch)
    for index in np.ndindex(batch.batch_shape):
        np.testing.assert_allclose(together[:, *index], summary(batch[index]), rtol=1e-12)
    assert batch.sample(5).shape == (5, *batch.batch_shape)
    assert [v.shape for v in batch[:0].hdi()] == [batch[:0].batch_shape] * 2


@pytest.mark.parametrize(
    "distribution",
    [
        Binomial(1e15, 0.3),
        Poisson(1e15),
        BetaBinomial(1e15, 1e15, 2e15),
        NegativeBinomial(1e15, 0.6),
    ],
    ids=repr,
)
def test_counts_of_1e15_are_nearly_normal(distribution):
    def score(k):
        return (np.asarray(k) - distribution.mean()) / distribution.std()

    limits = [-1.959963984540054, 1.959963984540054]
    assert score(distribution.interval()) == pytest.approx(limits, abs=1e-6)
    assert score(distribution.hdi()) == pytest.approx(limits, abs=1e-6)
    draws = score(distribution.sample(20_000))
    assert (draws.mean(), draws.std()) == pytest.approx((0, 1), abs=0.025)
