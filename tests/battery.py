"""Problems whose evidence is known, from closed forms or from SciPy's quadrature.

Each entry of PROBLEMS gives a function from a seed to a fit, and the true log evidence.
"""

from functools import cache, wraps

import numpy as np
from scipy import integrate, special, stats

import pseudocount as pc
from pseudocount.models import Categories, Duration, MagnitudeEstimation, Mean, Proportion, Rate

PROBLEMS = {}
#: The true values are themselves good to about this.
ROUNDING = 1e-10


def problem(function):
    PROBLEMS[function.__name__.replace("_", " ")] = cache(function)
    return function


def plain(log_likelihood, priors):
    """A function from a seed to a fit, whose `evaluations` counts the points tried in all fits."""

    @wraps(log_likelihood)
    def counted(**values):
        fit.evaluations += max(map(len, values.values()))
        return log_likelihood(**values)

    def fit(seed):
        return pc.integrate(counted, priors, seed=seed)

    fit.evaluations = 0
    return fit


def forced(model, data, **columns):
    def fit(seed):
        return model.fit(data, engine="integrate", seed=seed, **columns)

    return fit, model.fit(data, **columns).log_evidence


def normal(x, loc=0.0, scale=1.0):
    return -0.5 * ((x - loc) / scale) ** 2 - np.log(scale) - np.log(2 * np.pi) / 2


def gaussians(centres, covariances, weights=(1.0,)):
    """A mixture of Gaussians as the likelihood, under standard normal priors."""
    size = len(centres[0])
    parts = [
        (
            np.log(w) - np.linalg.slogdet(2 * np.pi * c)[1] / 2,
            m,
            np.linalg.inv(np.linalg.cholesky(c)),
        )
        for w, m, c in zip(weights, centres, covariances, strict=True)
    ]

    def log_likelihood(**values):
        x = np.column_stack([values[f"x{i}"] for i in range(size)])
        return np.logaddexp.reduce([k - (((x - m) @ w.T) ** 2).sum(1) / 2 for k, m, w in parts])

    each = [
        stats.multivariate_normal(m, c + np.eye(size)).logpdf(np.zeros(size))
        for m, c in zip(centres, covariances, strict=True)
    ]
    priors = {f"x{i}": pc.Normal(0, 1) for i in range(size)}
    return plain(log_likelihood, priors), special.logsumexp(each, b=weights)


def log_quad(function, low, high, points=None):
    return np.log(
        integrate.quad(function, low, high, points=points, epsabs=0, epsrel=1e-12, limit=500)[0]
    )


@problem
def proportion():
    return forced(Proportion(theta=pc.Beta(2, 3.5)), 178_078, trials=350_757)


@problem
def proportion_with_poles():
    return forced(Proportion(theta=pc.Beta(0.05, 0.05)), 12, trials=12)


@problem
def proportion_under_a_mixture():
    return forced(Proportion(theta=pc.Mixture([0.5, 1, pc.Beta(1, 1)], [5, 1, 2])), 4, trials=4)


@problem
def categories():
    counts = dict(zip("abcdef", [40, 0, 3, 1, 900, 12], strict=True))
    return forced(Categories(theta=pc.Dirichlet([0.5] * 6)), counts)


@problem
def mean_and_spread():
    return forced(Mean(joint=pc.NormalInverseGamma(1, 0.1, 1, 2)), [3.1, 4.9, 2.2])


@problem
def rate():
    return forced(Rate(rate=pc.Gamma(0.001, 0.001)), [0, 0, 0], exposure=[1, 2, 4])


@problem
def duration():
    return forced(Duration(theta=pc.InverseGamma(0.5, 5)), [2.5, 40.0], censored=[0, 1])


@problem
def far_in_the_tail():
    return plain(lambda a: normal(a, 400, 0.5), {"a": pc.Normal(0, 1)}), normal(400, 0, 1.25**0.5)


@problem
def far_in_the_tail_in_3():
    return gaussians([np.array([60.0, -25.0, 0.3])], [np.eye(3) / 100])


@problem
def narrow():
    return plain(lambda a: normal(a, 0.3137, 1e-6), {"a": pc.Uniform(0, 1)}), 0.0


@problem
def narrow_in_4():
    return gaussians([np.array([0.4, -1.3, 2.0, 0.1])], [np.eye(4) * 1e-10])


@problem
def narrow_in_12():
    return gaussians([np.linspace(-1.5, 1.5, 12)], [np.eye(12) * 1e-6])


@problem
def correlated_in_12():
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(12, 12)))[0]
    return gaussians([np.linspace(-1, 1, 12)], [turn * np.geomspace(1e-8, 1, 12) @ turn.T])


@problem
def two_modes():
    return gaussians(
        [np.array([-2.0]), np.array([1.5])], [np.eye(1) * 1e-6, np.eye(1) * 1e-4], [3, 1]
    )


@problem
def two_modes_in_3():
    return gaussians(
        [np.full(3, -1.0), np.full(3, 1.2)], [np.eye(3) / 1e3, np.eye(3) / 200], [1, 2]
    )


@problem
def a_narrow_mode_and_a_broad_one_in_3():
    return gaussians(
        [np.full(3, -1.0), np.full(3, 1.3)], [np.eye(3) / 100, np.eye(3) / 1e4], [1, 1]
    )


@problem
def unequal_modes_in_12():
    return gaussians(
        [np.full(12, -0.8), np.full(12, 0.8)], [np.eye(12) / 400, np.eye(12) / 100], [1, 1]
    )


@problem
def a_second_mode_far_out():
    return gaussians([np.zeros(2), np.full(2, 5.0)], [np.eye(2) / 100] * 2, [1, 1e11])


@problem
def two_modes_in_10():
    return gaussians([np.full(10, -0.7), np.full(10, 0.7)], [np.eye(10) / 400] * 2, [1, 1])


@problem
def eight_modes_in_3():
    corners = [np.array(c) * 2.0 - 1 for c in np.ndindex(2, 2, 2)]
    return gaussians(corners, [np.eye(3) / 400] * 8, np.arange(1.0, 9))


def ridge(width):
    fit = plain(
        lambda a, b: normal(b, a**2 - 1, width), {"a": pc.Normal(0, 1), "b": pc.Normal(0, 2)}
    )
    return fit, log_quad(
        lambda a: np.exp(normal(a) + normal(a**2 - 1, 0, np.hypot(2, width))), -9, 9
    )


@problem
def curved_ridge():
    return ridge(0.2)


@problem
def thin_curved_ridge():
    return ridge(0.02)


def hyperbola(width, spread):
    """Two ridges on which a times b is 1. Given a, the integral over b is a normal density."""
    priors = dict.fromkeys("ab", pc.Normal(0, spread))
    truth = log_quad(
        lambda a: 2 * np.exp(normal(a, 0, spread) + normal(1, 0, np.hypot(width, a * spread))),
        0,
        10 * spread,
        [0.05, 0.2, 1],
    )
    return plain(lambda a, b: normal(a * b, 1, width), priors), truth


@problem
def thin_hyperbola():
    return hyperbola(0.01, 5)


@problem
def wide_hyperbola():
    return hyperbola(0.2, 10)


@problem
def curved_ridge_in_5():
    def log_likelihood(a, b, **x):
        return normal(b, a**2 - 1, 0.1) + sum(normal(v, a, 0.5) for v in x.values())

    def given(a):
        return np.exp(normal(a) + normal(a**2 - 1, 0, 4.01**0.5) + 3 * normal(a, 0, 9.25**0.5))

    priors = {"a": pc.Normal(0, 1), "b": pc.Normal(0, 2)} | dict.fromkeys("xyz", pc.Normal(0, 3))
    return plain(log_likelihood, priors), log_quad(given, -9, 9)


@problem
def magnitude_estimation():
    """The truth has `prior_mean` in closed form, and the rest on a four-dimensional grid."""
    truth = MagnitudeEstimation(prior_mean=10, prior_sd=4, noise=2, response_noise=0.5)
    data, columns = truth.simulate(repeat=5), {"stimulus": "stimulus", "condition": "condition"}
    return lambda seed: MagnitudeEstimation().fit(data, seed=seed, **columns), -783.068


@problem
def a_narrow_mode_on_a_broad_one():
    return gaussians([np.zeros(1), np.array([0.83])], [np.eye(1), np.eye(1) * 1e-7], [1, 1])


@problem
def a_narrow_mode_on_a_broad_one_in_2():
    return gaussians([np.zeros(2), np.array([1.2, -0.7])], [np.eye(2), np.eye(2) / 1e4], [1, 1])


@problem
def a_narrow_mode_on_a_broad_one_in_4():
    return gaussians([np.zeros(4), np.full(4, 0.7)], [np.eye(4) / 2, np.eye(4) / 400], [1, 1])


@problem
def ring():
    def log_likelihood(a, b):
        return normal(np.hypot(a, b), 1.5, 0.05)

    truth = log_quad(lambda r: r * np.exp(normal(r, 1.5, 0.05) - r**2 / 2), 0, 4, [1.5])
    return plain(log_likelihood, {"a": pc.Normal(0, 1), "b": pc.Normal(0, 1)}), truth


@problem
def funnel_in_5():
    def log_likelihood(v, **x):
        return sum(normal(value, 0, np.exp(v / 2)) for value in x.values())

    priors = {"v": pc.Normal(0, 2), **{f"x{i}": pc.Normal(0, 5) for i in range(4)}}
    truth = log_quad(
        lambda v: np.exp(normal(v, 0, 2) + 4 * normal(0, 0, (25 + np.exp(v)) ** 0.5)), -30, 30
    )
    return plain(log_likelihood, priors), truth


@problem
def on_a_boundary_in_3():
    def log_likelihood(a, b, c):
        return 5000 * np.log1p(-a) + 300 * np.log(b) - 1e4 * c

    priors = {"a": pc.Uniform(0, 1), "b": pc.Beta(1, 1), "c": pc.Exponential(1)}
    return plain(log_likelihood, priors), -np.log(5001 * 301 * 10_001)


@problem
def a_cliff():
    return plain(
        lambda a: np.where(a > 0.7, -5 * np.log(a), -np.inf), {"a": pc.Uniform(0, 2)}
    ), np.log((0.7**-4 - 2**-4) / 8)


@problem
def ordered_in_3():
    def log_likelihood(a, b, c):
        return np.where((a < b) & (b < c), 0.0, -np.inf)

    return plain(log_likelihood, dict.fromkeys("abc", pc.Normal(0, 1))), -np.log(6)


@problem
def unidentified():
    def log_likelihood(a, b, unused):
        return normal(a + b, 1, 0.01)

    priors = {"a": pc.Normal(0, 1), "b": pc.Normal(0, 1), "unused": pc.HalfCauchy(3)}
    return plain(log_likelihood, priors), normal(1, 0, 2.0001**0.5)


@problem
def a_product():
    priors = {"a": pc.Uniform(0, 1), "b": pc.Uniform(0, 1)}
    truth = log_quad(lambda p: -np.log(p) * stats.binom.pmf(60, 200, p), 0, 1, [0.3])
    return plain(lambda a, b: stats.binom.logpmf(60, 200, a * b), priors), truth


@problem
def across_the_cut():
    priors = {"angle": pc.VonMises(0, 0.5), "x": pc.Normal(0, 1)}
    fit = plain(lambda angle, x: 30 * np.cos(angle - 3.1) + normal(x, 1), priors)
    length = abs(0.5 + 30 * np.exp(3.1j))
    return fit, np.log(special.i0(length) / special.i0(0.5)) + normal(1, 0, 2**0.5)


@problem
def finite_beside_continuous():
    priors = {"k": pc.Finite({1: 1, 2: 2, 5: 1}), "a": pc.Normal(0, 1), "b": pc.Normal(0, 1)}
    truth = sum(
        w / 4 * np.exp(normal(3, 0, (k**2 + 1.04) ** 0.5)) for k, w in [(1, 1), (2, 2), (5, 1)]
    )
    return plain(lambda k, a, b: normal(k * a + b, 3, 0.2), priors), np.log(truth)


@problem
def heavy_tails_in_4():
    priors = {f"x{i}": pc.Cauchy(0, 1) for i in range(4)}
    fit = plain(lambda **x: sum(stats.cauchy.logpdf(v, 3) for v in x.values()), priors)
    return fit, 4 * stats.cauchy.logpdf(3, 0, 2)


@problem
def skewed_in_12():
    counts = np.arange(12) // 2

    def log_likelihood(**rates):
        return sum(k * np.log(rates[f"x{i}"]) - 3 * rates[f"x{i}"] for i, k in enumerate(counts))

    truth = np.sum(special.gammaln(counts + 1) - (counts + 1) * np.log(4))
    return plain(log_likelihood, {f"x{i}": pc.Exponential(1) for i in range(12)}), truth


class Line(pc.Model):
    """A model that worker processes can import."""

    parameters = {"slope": pc.Parameter(pc.Normal(0, 2)), "noise": pc.Parameter(pc.HalfNormal(2))}
    columns = {"outcome": pc.Input("number"), "x": pc.Input("number")}

    def example(self):
        return {"x": np.linspace(0, 4, 30)}

    def response(self, parameters, stimulus):
        Line.largest = max(
            getattr(Line, "largest", 0), parameters["slope"].size * stimulus["x"].size
        )
        return pc.Normal(parameters["slope"] * np.sqrt(stimulus["x"]), parameters["noise"])
