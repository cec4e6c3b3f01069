import json

import numpy as np
import pytest
from gamma_reference import close, mp
from scipy import stats

import pseudocount as pc
from pseudocount.core.format.encoding import Decoder, Encoder
from pseudocount.distributions.families.frozen import Scipy, ScipyDensity

CONVERTED = [
    *(stats.norm(1, 2), stats.t(3, 1, scale=2), stats.cauchy(1, 2), stats.uniform(1, 2)),
    *(stats.truncnorm(-1, np.inf, 1, 2), stats.expon(scale=2), stats.gamma(scale=2, a=3)),
    *(stats.chi2(3, 0, 2), stats.invgamma(3, 0, 2), stats.lognorm(0.5, 0, 2), stats.halfnorm(0, 2)),
    *(stats.halfcauchy(0, 2), stats.loguniform(1, 5, 0, 2), stats.lomax(3, 0, 2), stats.beta(2, 3)),
    *(stats.bernoulli(0.3), stats.binom(9, 0.3), stats.betabinom(9, 2, 3), stats.poisson(3)),
    *(stats.vonmises(2, 1), stats.rv_discrete(values=([0, 2], [0.3, 0.7]))(loc=1)),
]
WRAPPED = [
    *(stats.beta(2, 3, 1, 2), stats.gamma(3, loc=1), stats.weibull_min([2, 3]), stats.logistic()),
    *(stats.poisson(3, loc=1), stats.randint(0, 7), stats.skellam(2, 3), stats.vonmises(2, 1, 3)),
]


@pytest.mark.parametrize("frozen", CONVERTED + WRAPPED, ids=lambda f: f.dist.name)
def test_it_is_the_same_distribution_and_can_be_saved(frozen):
    d, encoder = pc.from_scipy(frozen), Encoder()
    assert isinstance(d, Scipy) == (frozen in WRAPPED)
    for p in (0.2, 0.9):
        x = frozen.ppf(p)
        np.testing.assert_allclose([d.ppf(p), d.cdf(x)], [x, frozen.cdf(x)], rtol=1e-9)
    text = json.dumps(encoder.encode(d, "a prior"))
    assert Decoder(encoder.arrays).decode(json.loads(text)) == d


def test_a_wrapped_density_has_every_method():
    d = pc.from_scipy(stats.weibull_min(2, scale=3))
    assert d.mode() == close(3 / mp.sqrt(2), rel=1e-7)
    low, high = d.hdi(0.9)
    assert mp.exp(-((low / 3) ** 2)) - mp.exp(-((high / 3) ** 2)) == close(0.9)
    assert d.pdf(low) == close(d.pdf(high), rel=1e-7)
    assert d.expect(np.square) == close(9)
    assert d.truncated(low=3).sf(6) == close(mp.exp(-3))
    assert (d.sample(4000) > 3).mean() == pytest.approx(np.exp(-1), abs=0.03)


def test_wrapped_counts_have_every_method():
    d = pc.from_scipy(stats.geom(0.5))
    assert (d.mode(), d.hdi(0.9), d.ppf(0)) == (1, (1, 4), 1)
    assert d.expect(np.square) == close(6)
    assert d.truncated(high=2).pmf(1) == close(2 / 3)
    assert (d.sample(4000) == 1).mean() == pytest.approx(0.5, abs=0.03)


def test_a_family_of_the_users_own_works_but_is_not_saved():
    d = pc.from_scipy(stats.rv_histogram(([1, 3], [0, 1, 2]))())
    assert d.cdf(1.5) == close(0.625)
    with pytest.raises(pc.ParameterError, match="cannot save"):
        Encoder().encode(d, "a prior")


@pytest.mark.parametrize(
    "bad",
    [stats.norm, stats.dirichlet([1, 1]), stats.weibull_min(-1), stats.poisson(2, loc=0.5), 3],
)
def test_refusals(bad):
    with pytest.raises(pc.ParameterError):
        pc.from_scipy(bad)


def test_a_saved_name_must_be_a_distribution():
    with pytest.raises(pc.ParameterError, match="rv_continuous"):
        ScipyDensity("describe", a=1)
