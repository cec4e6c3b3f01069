import math
import pickle

import mpmath as mp
import numpy as np
import pytest

from pseudocount.distributions.combined.mixture import Mixture
from pseudocount.distributions.families.beta import Beta
from pseudocount.distributions.families.binomial import Binomial
from pseudocount.distributions.families.dirichlet import Dirichlet
from pseudocount.distributions.families.exponential import Exponential
from pseudocount.distributions.families.finite import Finite
from pseudocount.distributions.families.gamma import Gamma
from pseudocount.distributions.families.multinomial import Multinomial
from pseudocount.distributions.families.normal import Normal
from pseudocount.distributions.families.normal_inverse_gamma import NormalInverseGamma
from pseudocount.distributions.families.poisson import Poisson
from pseudocount.distributions.families.student_t import StudentT
from pseudocount.distributions.families.uniform import Uniform
from pseudocount.errors import ParameterError, PseudocountWarning, UndefinedError


@pytest.fixture(autouse=True)
def fifty_digits():
    with mp.workdps(50):
        yield


def close(value, rel=1e-9):
    return pytest.approx(np.array(value, dtype=float), rel=rel, abs=0)


def normal(m, s):
    return Normal(m, s), lambda x: mp.npdf(x, m, s), lambda x: mp.ncdf(x, m, s)


def beta(a, b):
    return (
        Beta(a, b),
        lambda x: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
        lambda x: mp.betainc(a, b, 0, x, regularized=True),
    )


def gamma(a, r):
    return (
        Gamma(a, r),
        lambda x: r * (r * x) ** (a - 1) * mp.exp(-r * x) / mp.gamma(a),
        lambda x: mp.gammainc(a, 0, r * x, regularized=True),
    )


def cauchy(m):
    return (
        StudentT(1, m, 1),
        lambda x: 1 / mp.pi / (1 + (x - m) ** 2),
        lambda x: 0.5 + mp.atan(x - m) / mp.pi,
    )


def mix(weights, *parts):
    def total(i):
        return lambda x: mp.fdot(weights, [part[i](mp.mpf(x)) for part in parts]) / sum(weights)

    return Mixture([part[0] for part in parts], weights), total(1), total(2)


def root(function, x):
    return mp.findroot(function, (mp.mpf(x), x * (1 - mp.mpf(1e-11))), tol=1e-40, verify=False)


SMOOTH = {
    "one hump": mix([1, 2], beta(8, 4), beta(30, 20)),
    "two humps": mix([3, 2], beta(40, 10), beta(10, 40)),
    "twin peaks": mix([1001, 1000], normal(5, 1), normal(7.06, 1)),
    "needle": mix([1, 9999], normal(3, 1e-6), normal(1, 1)),
    "low needle": mix([1, 10**7], normal(2, 1e-6), normal(1, 1)),
    "skewed": mix([1, 1, 5], gamma(1.5, 2), gamma(3, 1), gamma(400, 10)),
    "heavy": mix([1, 3], cauchy(2), normal(4, 2)),
    "offset": mix([1, 2], normal(1e6, 1), normal(1e6 + 1, 2)),
}


@pytest.mark.parametrize("name", SMOOTH)
def test_tails_and_quantiles(name):
    d, pdf, cdf = SMOOTH[name]
    for p in (1e-12, 0.025, 0.45, 0.9):
        x, y = d.ppf(p), d.isf(p)
        assert x == close(root(lambda v, p=p: cdf(v) - p, x))
        assert y == close(root(lambda v, p=p: 1 - cdf(v) - p, y))
        for v in (x, y):
            assert d.pdf(v) == close(pdf(v))
            assert (d.logcdf(v), d.logsf(v)) == close([mp.log(cdf(v)), mp.log(1 - cdf(v))])


@pytest.mark.parametrize("name", SMOOTH)
def test_mode(name):
    d, pdf, _ = SMOOTH[name]
    mode = d.mode()
    assert mode == close(root(lambda x: mp.diff(pdf, x), mode))
    grid = np.concatenate([c.ppf(np.linspace(0.001, 0.999, 999)) for c in d.components])
    assert d.pdf(grid).max() <= d.pdf(mode) * (1 + 1e-12)


@pytest.mark.parametrize("mass", [0.2, 0.95, 0.9999])
@pytest.mark.parametrize("name", SMOOTH)
def test_region(name, mass):
    d, pdf, cdf = SMOOTH[name]
    limits = np.ravel(d.hdi_region(mass))

    def at(level):
        return [root(lambda x: mp.log(pdf(x) / level), x) for x in limits]

    def held(level):
        return mp.fdot([-1, 1] * (len(limits) // 2), map(cdf, at(level)))

    level = root(lambda v: held(v) - mass, pdf(limits[-1]))
    assert limits == close(at(level))
    grid = np.concatenate([c.ppf(np.linspace(1e-6, 1 - 1e-6, 998)) for c in d.components])
    np.testing.assert_array_equal(np.searchsorted(limits, grid) % 2, d.pdf(grid) > float(level))


def test_far_tails():
    d, _, cdf = mix([1, 3], normal(0, 1), normal(1, 2))
    assert d.logcdf(-500) == close(mp.log(cdf(-500)))
    assert d.ppf(1e-300) == close(root(lambda x: mp.log(cdf(x) / 1e-300), -73))
    assert (d.ppf(0), d.ppf(1)) == (-math.inf, math.inf)


def test_quantiles_between_components_that_lie_far_apart():
    # The spills balance where both components are equally many sd away.
    assert Mixture([Normal(0, 1), Normal(300, 2)]).median() == close(100)
    assert Mixture([Beta(1000, 10), Beta(10, 1000)]).median() == close(0.5)
    assert Mixture([Uniform(0, 1), Uniform(2, 3)]).median() == 1
    assert Mixture([Finite([-9, 900]), Normal(0, 1), Normal(300, 2)]).median() == close(100)
    assert Mixture([Normal(-1, 1), Normal(1, 1)]).median() == 0
    k = int(Mixture([Poisson(1), Poisson(200)]).median())
    below = [sum(mp.gammainc(j + 1, r, regularized=True) for r in (1, 200)) for j in (k - 1, k)]
    assert below[0] < 1 <= below[1]


def test_a_point_beside_a_density():
    d = Mixture([0.5, Beta(2, 2)], [1, 3])
    assert (d.pmf(0.5), d.pmf(0.4), d.pdf(0.5)) == close([0.25, 0, 1.125])
    assert (d.cdf(0.5), d.sf(0.5), d.mean(), d.var()) == close([0.625, 0.375, 0.5, 0.0375])
    assert d.ppf([0.375, 0.4, 0.625]).tolist() == [0.5] * 3
    assert d.ppf(0.75 * (3 * 0.2**2 - 2 * 0.2**3)) == close(0.2)
    assert d.mode() == 0.5
    assert d.hdi(0.2) == (0.5, 0.5)
    assert d.hdi(1 - 1.5 * (3 * 0.2**2 - 2 * 0.2**3)) == close([0.2, 0.8])


def test_a_point_outside_the_interval_is_a_piece():
    d = Mixture([9, Normal(0, 1)])
    z = mp.sqrt(2) * mp.erfinv(0.9)
    assert np.array(d.hdi_region()) == close([(-z, z), (9, 9)])
    with pytest.raises(UndefinedError, match="pieces"):
        d.hdi()
    assert Mixture([9, Normal(0, 1)], [0, 1]).hdi(0.9) == close([-z, z])
    assert Mixture([9, Normal(2, 1)], [0, 1]).mode() == close(2)


def test_flat_densities_and_ties():
    for parts in ([Beta(1, 1)], [Beta(2, 1), Beta(1, 2)], [Normal(-2, 1), Normal(2, 1)], [0, 1]):
        assert math.isnan(Mixture(parts).mode())
    assert math.isnan(Mixture([Normal(-1.02, 1), Normal(1.02, 1)]).mode())
    assert math.isnan(Mixture([Uniform(0, 1), Uniform(0.3, 0.300001)], [1, 1e-8]).mode())
    assert Mixture([Beta(1, 1)]).hdi(0.9) == close([0.05, 0.95])
    assert Mixture([1, Beta(1, 1)]).hdi(0.95) == close([0.1, 1])
    assert Mixture([Uniform(0, 10), Uniform(4, 6)]).hdi(0.8) == close([2, 8])
    assert Mixture([Uniform(0, 10), Normal(5, 0.01)]).hdi(0.9) == close([1, 9])


@pytest.mark.parametrize(("a", "b"), [(1.001, 5), (1.05, 300), (1e9, 3e9), (1e9, 2)])
def test_lopsided_and_narrow_peaks(a, b):
    assert Mixture([Beta(a, b), Beta(a, b)]).mode() == close((a - 1) / (a + b - 2))


def test_peaks_on_a_boundary():
    assert Mixture([Beta(1.001, 5)]).hdi()[0] == 0
    d, _, cdf = mix([1, 1], beta(1, 5), beta(0.5, 3))
    assert d.mode() == 0
    assert d.hdi() == close([0, root(lambda x: cdf(x) - 0.95, 0.5)])
    assert Mixture([Beta(5, 1), Beta(3, 1)]).mode() == 1
    assert Mixture([Exponential(1), Normal(1, 3)]).mode() == 0
    edge = math.sin(math.pi / 8) ** 2
    assert np.array(Mixture([Beta(0.5, 0.5)]).hdi_region(0.5)) == close([(0, edge), (1 - edge, 1)])


@pytest.mark.parametrize("seed", range(12))
def test_whole_numbers_against_a_list(seed):
    rng = np.random.default_rng(seed)
    n, p, rate = int(rng.integers(1, 150)), rng.random(), rng.uniform(0.1, 60)
    point, w = [0, 7, 2.5][seed % 3], rng.dirichlet([1, 3, 3])
    d = Mixture([point, Binomial(n, p), Poisson(rate)], w)
    masses = {
        k: w[1] * mp.binomial(n, k) * mp.mpf(p) ** k * (1 - mp.mpf(p)) ** (n - k)
        + w[2] * mp.exp(-rate) * mp.mpf(rate) ** k / mp.factorial(k)
        for k in range(250)
    }
    masses[point] = masses.get(point, 0) + w[0]
    x = np.array(sorted(masses))
    pmf = np.array([float(masses[k]) for k in x])
    assert d.pmf(x[:100]) == close(pmf[:100])
    assert d.mode() == x[pmf.argmax()]
    assert d.var() == close(pmf @ (x - pmf @ x) ** 2)
    levels = np.array([0.001, 0.1, 0.5, 0.8, 0.9999])
    assert d.ppf(levels).tolist() == x[np.searchsorted(pmf.cumsum(), levels)].tolist()
    order = np.argsort(-pmf)
    for mass in (0.3, 0.95):
        wanted = x[order[: np.searchsorted(pmf[order].cumsum(), mass) + 1]]
        assert [k for a, b in d.hdi_region(mass) for k in x if a <= k <= b] == sorted(wanted)


def test_exact_quantiles_and_large_counts():
    d = Mixture([Binomial(2, 0.5), Binomial(1, 0.5)])
    assert d.ppf([0.375, 0.375 + 1e-9, 0.875, 0.875 + 1e-9]).tolist() == [0, 1, 1, 2]
    assert d.isf([0.625, 0.125]).tolist() == [0, 1]
    assert math.isnan(Mixture([Poisson(3)]).mode())
    wide = Mixture([Poisson(1e9 + 0.5), Poisson(2e9)])
    assert wide.mode() == 1e9
    assert len(wide.hdi_region()) == 2


def test_moments_and_expectations():
    assert Mixture([Normal(1e15, 1), Normal(1e15 + 2, 1)], [1, 2]).var() == close(1 + 8 / 9)
    d = Mixture([2, Mixture([Normal(0, 1), Poisson(3)])], [1, 2])
    assert d.expect(lambda x: x**2) == close((4 + 1 + 12) / 3)
    assert d.pmf(2) == close((1 + 4.5 * math.exp(-3)) / 3)
    assert Mixture([1, 0], log_weights=[0, -2000]).expect(lambda x: 1 / x) == math.inf
    assert Mixture([1, StudentT(1.5, 0, 1)], log_weights=[0, -2000]).var() == math.inf
    unused = Mixture([Normal(1, 1), StudentT(1, 0, 1)], [1, 0])
    assert (unused.mean(), unused.var(), unused.expect(lambda x: x**2)) == close([1, 1, 2])


def test_improper_components():
    d = Mixture([Beta(0, 0), Beta(3, 2)], [[1, 1], [0, 1]])
    assert d.proper.tolist() == [False, True]
    assert (d[1].mean(), d[1].mode()) == close([0.6, 2 / 3])
    assert not Mixture([Dirichlet([0, 0]), Dirichlet([1, 1])]).proper
    with pytest.raises(UndefinedError, match="improper"):
        d.mean()


def summary(d):
    return np.array([d.mean(), d.var(), d.mode(), d.cdf(0.4), *d.interval(), d.expect(np.sin)])


def test_an_array_equals_a_loop():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(0.8, 30, (2, 2, 3))
    d = Mixture([Beta(a, 5), Beta(9, b), 0.5], rng.random((3, 3)) * (1 - np.eye(3)))
    together = summary(d)
    with pytest.warns(PseudocountWarning, match="pieces"):
        limits = np.array(d.hdi())
    for i, j in np.ndindex(2, 3):
        assert together[:, i, j] == close(summary(d[i, j]))
        region = d[i, j].hdi_region()
        np.testing.assert_allclose(limits[:, i, j], region[0] if len(region) == 1 else np.nan)
    assert d.ppf(np.full((4, 1, 1), 0.3)).shape == d.sample(4).shape == (4, 2, 3)
    assert d[:0].median().shape == d[:0].mode().shape == (0, 3)


def test_over_equals_a_list():
    rng = np.random.default_rng(1)
    stacked, logs = Beta(*rng.uniform(8, 12, (2, 12))), rng.normal(size=(2, 12))
    over, listed = Mixture.over(stacked, logs), Mixture(list(stacked), log_weights=logs)
    assert summary(over) == close(summary(listed))
    assert np.array(over.hdi()) == close(listed.hdi())
    assert over.components == listed.components
    nested = Mixture([over, 2])
    assert nested.cdf(0.4) == close(over.cdf(0.4) / 2)


def test_thousands_of_components():
    # An even grid of normal means with normal weights sums to a normal, to all digits.
    means = np.linspace(-7, 13, 4000)
    d = Mixture.over(Normal(means, 0.75), -((means - 3) ** 2) / 2)
    z = 1.25 * mp.sqrt(2) * mp.erfinv(0.95)
    assert (d.mean(), d.std(), d.mode(), d.median()) == close([3, 1.25, 3, 3])
    assert d.hdi() == close([3 - z, 3 + z])
    assert d.interval() == close([3 - z, 3 + z])
    # A uniform prior makes every count of successes equally likely.
    nodes, weights = np.polynomial.legendre.leggauss(200)
    counts = Mixture.over(Binomial(9, (1 + nodes) / 2), np.log(weights))
    assert counts.pmf(np.arange(10)) == close([0.1] * 10)
    assert counts.expect(lambda k: k**2) == close(28.5)


def test_one_needle_among_thousands():
    means, sds = np.linspace(-1, 1, 2000), np.ones(2000)
    sds[1500] = 1e-6
    assert Mixture.over(Normal(means, sds), np.zeros(2000)).mode() == close(means[1500])


def test_draws():
    weights = np.array([[1, 3], [1, 0]])
    with np.errstate(divide="ignore"):
        over = Mixture.over(Normal([0, 100], 1), np.log(weights))
    for d in (over, Mixture([0, Normal(100, 1)], weights)):
        assert (d.sample(20_000) > 50).mean(axis=0) == pytest.approx([0.75, 0], abs=0.012)
        assert d[0].sample(seed=3) == d[0].sample(seed=3)


@pytest.mark.parametrize("stack", [False, True])
def test_vectors(stack):
    def make(stacked):
        logs = np.log([[1, 3], [1, 1]])
        return Mixture.over(stacked, logs) if stack else Mixture(list(stacked), log_weights=logs)

    d = make(Dirichlet([[1, 1, 1], [2, 1, 1]]))
    assert d.pdf([0.5, 0.25, 0.25]) == close([2.75, 2.5])
    assert d.mean()[1] == close([5 / 12, 7 / 24, 7 / 24])
    assert d.var()[1, 0] == close((1 / 6 + 3 / 10) / 2 - 25 / 144)
    assert d.expect(lambda x: x[..., 0] ** 2)[1] == close((1 / 6 + 3 / 10) / 2)
    assert d.marginals().mean() == close(d.mean())
    assert d.sample(5).sum(axis=-1) == close(np.ones((5, 2)))
    counts = make(Multinomial(2, [[0.5, 0.5], [1, 0]]))
    assert counts.pmf([2, 0]) == close([13 / 16, 5 / 8])
    joint = make(NormalInverseGamma([0, 4], 1, 3, 2))
    assert joint.marginal("mu").mean() == close([3, 2])
    assert joint.mean() == close([[3, 1], [2, 1]])
    for method in (d.median, d.mode, d.hdi, d.support, lambda: d.cdf([0.5, 0.25, 0.25])):
        with pytest.raises(UndefinedError, match="marginals"):
            method()


def test_copies_are_equal():
    for d in (Mixture([1, Beta([1, 2], 1)], [1, 3]), Mixture.over(Beta([1, 2], 1), np.eye(2))):
        assert type(d)(**d.parameters) == d == pickle.loads(pickle.dumps(d))
        assert d[0] != d[1]
        assert d.broadcast_to((3, 2))[2] == d
    assert repr(Mixture([1, Beta(1, 1)])) == "Mixture(0.5: 1, 0.5: Beta(1, 1))"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "one or more"),
        ((Beta([1, 2], 1),), "list of components"),
        ((["a"],), "distribution or a number"),
        (([Finite(["a"])],), "over numbers"),
        (([1, 2], [1, 2, 3]), "2 weights"),
        (([1, 2], [0, 0]), "not all zero"),
        (([Beta([1, 2], 1), Beta([1, 2, 3], 1)],), "broadcast"),
        (([1, Dirichlet([1, 1])],), "same vectors"),
        (([Dirichlet([1, 1]), NormalInverseGamma(0, 1, 1, 1)],), "same vectors"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ParameterError, match=cause):
        Mixture(*arguments)
