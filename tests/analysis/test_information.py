from dataclasses import replace
from fractions import Fraction as F
from math import comb, factorial, prod

import mpmath as mp
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import owens_t

import pseudocount as pc
from pseudocount.core.record import record
from pseudocount.engines.solution import Points
from pseudocount.models import Categories, Duration, Mean, Proportion, Rate

value = pc.value_of_information


def sides(cut, miss=1, false=1):
    return {"low": {f"<={cut}": 0, f">{cut}": miss}, "high": {f"<={cut}": false, f">{cut}": 0}}


def area(heads, tails, low, high):
    """The integral of x^heads (1 - x)^tails, as a fraction."""
    powers = [(comb(tails, j) * (-1) ** j, heads + j + 1) for j in range(tails + 1)]
    return sum(c * F(high**p - low**p, p) for c, p in powers)


def gain(joint):
    """From each result's joint expected loss of each action."""
    return float(min(map(sum, zip(*joint, strict=True))) - sum(map(min, joint)))


@pytest.mark.parametrize(
    ("prior", "start", "point"),
    [
        (pc.Beta(1, 1), 0, 0),
        (pc.Beta(1, 1).truncated(0.25, 1), F(1, 4), 0),
        (pc.Mixture([0.5, pc.Beta(1, 1)]), 0, 1),
    ],
)
def test_proportions_in_groups(prior, start, point):
    frame = pl.DataFrame({"g": ["a", "b"], "k": [3, 1], "n": [4, 3]})
    fit = Proportion(theta=prior).fit(frame, outcome="k", trials="n", by="g")

    def exact(h, t, n=9):
        half = F(1, 2)
        above = [comb(n, k) * area(h + k, t + n - k, half, 1) for k in range(n + 1)]
        below = [
            comb(n, k) * (area(h + k, t + n - k, start, half) + point * half ** (h + t + n))
            for k in range(n + 1)
        ]
        total = sum(above) + sum(below)
        joint = [(a / total, 2 * b / total) for a, b in zip(above, below, strict=True)]
        return gain(joint), float(min(sum(above), 2 * sum(below)) / total)

    sample, perfect = zip(exact(3, 1), exact(1, 2), strict=True)
    assert value(fit, None, sides(0.5, 1, 2), n=9) == approx(sample, 1e-10)
    assert value(fit, None, sides(0.5, 1, 2)) == approx(perfect, 1e-12)
    assert value(fit, None, sides(0.5), n=0).tolist() == [0, 0]


def test_a_model_of_ones_own_is_reweighted():
    class Guessing(pc.Model):
        parameters = {"known": pc.Parameter(pc.Finite([0, 0.5]), low=0, high=1)}
        columns = {"outcome": pc.Input("binary"), "choices": pc.Input("count")}

        def response(self, parameters, stimulus):
            return pc.Bernoulli(
                parameters["known"] + (1 - parameters["known"]) / stimulus["choices"]
            )

    fit = Guessing().fit([1], choices=[2])
    states = [(F(2, 5), F(1, 4)), (F(3, 5), F(5, 8))]
    joint = [[w * comb(5, k) * p**k * (1 - p) ** (5 - k) for w, p in states] for k in range(6)]
    assert value(fit, None, sides(0.2), n=5, choices=4) == approx(gain(joint), 1e-12)


def test_categories():
    alpha, n = (3, 2, 2), 4

    def chance(k):
        rising = prod(
            factorial(a + c - 1) // factorial(a - 1) for a, c in zip(alpha, k, strict=True)
        )
        return F(factorial(n) * rising * factorial(6), prod(map(factorial, k)) * factorial(6 + n))

    results = [(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)]
    joint = [[-chance(k) * F(alpha[i] + k[i], 7 + n) for i in range(3)] for k in results]
    fit = Categories().fit(list("aabc"))
    assert value(fit, range(3), lambda i, x: -x[..., i], n=n) == approx(gain(joint), 1e-8)
    alone = value(Proportion(theta=pc.Beta(2, 5)).fit([]), None, sides(0.3), n=n)
    assert value(fit, None, sides(0.3), n=n, parameter="theta[b]") == approx(alone, 1e-10)


def test_rate():
    def result(k):  # Gamma(5, 2), then an exposure of 3
        c = mp.mpf(2) ** 5 / 24 * mp.mpf(3) ** k / mp.factorial(k) / mp.mpf(5) ** (5 + k)
        return c * mp.gammainc(5 + k, 10, mp.inf), c * mp.gammainc(5 + k, 0, 10)

    fit = Rate(rate=pc.Gamma(2, 1)).fit([3])
    exact = gain([result(k) for k in range(150)])
    assert value(fit, None, sides(2), n=2, exposure=1.5) == approx(exact, 1e-10)


@pytest.mark.parametrize(("n", "se"), [(1, 1), (10, 3), (10**8, 1)])
def test_normal_mean_under_linear_loss(n, se):
    fit = Mean(mu=pc.Normal(0.3, 1), sigma=2).fit([])
    sd = 1 / mp.sqrt(1 + mp.mpf(2 * se) ** 2 / n)
    exact = float(sd * mp.npdf(0.3 / sd) - 0.3 * mp.ncdf(-0.3 / sd))
    assert value(fit, [0, 1], lambda go, mu: -go * mu, n=n, se=se) == approx(exact, 1e-7)


@pytest.mark.parametrize("n", [1, 7, 10**6])
def test_two_normal_means(n):
    fit = Mean(mu=pc.Finite([-1, 1]), sigma=3).fit([])
    assert value(fit, None, sides(0), n=n) == approx(float(mp.ncdf(n**0.5 / 3)) - 0.5, 1e-7)


@pytest.mark.parametrize("squares", [False, True])
def test_scales(squares):
    # A gamma statistic of shape 2, whose scale is InverseGamma(3, 6).
    def joint(t):
        c = 6**3 / mp.gamma(3) * t / (6 + t) ** 5
        return c * mp.gammainc(5, 0, (6 + t) / 4), c * mp.gammainc(5, (6 + t) / 4, mp.inf)

    turn = mp.findroot(lambda t: joint(t)[0] - joint(t)[1], 12)
    exact = float(mp.quad(lambda t: joint(t)[0] - joint(t)[1], [turn, 100, mp.inf]))
    if squares:
        found = value(Mean(mu=5, sigma=pc.RootInverseGamma(3, 6)).fit([]), None, sides(2), n=4)
    else:
        found = value(Duration(theta=pc.InverseGamma(3, 6)).fit([]), None, sides(4), n=2)
    assert found == approx(exact, 1e-7)


@pytest.mark.parametrize("n", [1, 5])
def test_unknown_mean_and_spread(n):
    # With equal losses the choice goes by the sign of the next posterior mean, which given sigma
    # is jointly normal with mu. Owen's T gives the chance that the two signs differ.
    kappa, rho = 2, (n / (n + 2)) ** 0.5

    def wrong(variance):
        h = 0.5 / (variance / kappa) ** 0.5
        k, root = h / rho, (1 - rho**2) ** 0.5
        differ = 2 * owens_t(h, (k - rho * h) / (h * root)) + 2 * owens_t(
            k, (h - rho * k) / (k * root)
        )
        return stats.invgamma.pdf(variance, 3, scale=4) * (stats.norm.cdf(-h) - differ)

    fit = Mean(joint=pc.NormalInverseGamma(0.5, kappa, 3, 4)).fit([])
    exact = integrate.quad(wrong, 0, np.inf, epsabs=1e-12)[0]
    assert value(fit, None, sides(0), n=n, parameter="mu") == approx(exact, 1e-6)


def test_linear_loss_with_unknown_spread():
    # The next posterior mean is Student t, with the prior's scale times sqrt(n / (n + kappa)).
    later = stats.t(6, 0.5, (4 / 3 / 2 * 5 / 7) ** 0.5)
    exact = integrate.quad(lambda m: -m * later.pdf(m), -np.inf, 0, epsabs=1e-12)[0]
    fit = Mean(joint=pc.NormalInverseGamma(0.5, 2, 3, 4)).fit([])
    assert value(fit, [0, 1], lambda go, mu: -go * mu, n=5, parameter="mu") == approx(exact, 1e-7)


def test_many_points_that_differ_between_groups():
    nodes, weights = np.polynomial.legendre.leggauss(200)
    theta = np.stack([1 + nodes, 1 - nodes]) / 2
    mass = weights * theta ** np.array([[1], [2]])
    points = Points({"theta": theta}, np.log(mass / mass.sum(axis=-1, keepdims=True)))
    frame = pl.DataFrame({"g": [1, 2], "k": [1, 2]})
    fit = Proportion().fit(frame.with_columns(n="k"), outcome="k", trials="n", by="g")
    fit = pc.Fit(replace(record(fit), solution=replace(record(fit).solution, joint=points)))
    exact = [
        gain(
            [
                (
                    0,
                    (h + 1)
                    * comb(6, k)
                    * area(h + k, 6 - k, 0, 1)
                    * (F(3, 5) - F(h + k + 1, h + 8)),
                )
                for k in range(7)
            ]
        )
        for h in (1, 2)
    ]
    assert value(fit, [0, 1], lambda go, x: go * (0.6 - x), n=6) == approx(exact, 1e-10)


def test_a_point_beside_a_normal():
    def joint(y):
        return mp.npdf(y, 0, 0.1) / 2, mp.npdf(y, 0, mp.sqrt(1.01)) / 2

    turn = mp.findroot(lambda y: mp.log(joint(y)[0] / joint(y)[1]), 0.2)
    exact = float(mp.ncdf(turn, 0, 0.1) - mp.ncdf(turn, 0, mp.sqrt(1.01)))
    fit = Mean(mu=pc.Mixture([0, pc.Normal(0, 1)]), sigma=1).fit([])
    losses = {"null": {0: 0, "!=0": 1}, "effect": {0: 1, "!=0": 0}}
    assert value(fit, None, losses, n=100) == approx(exact, 1e-7)


@pytest.mark.parametrize(
    ("belief", "more", "message"),
    [
        (pc.Beta(1, 1), {"n": 3}, "needs a fit"),
        (None, {"n": 2.5}, "whole number"),
        (None, {"n": 10**9}, "too many results"),
        (None, {"n": 2, "trials": 3}, "n counts"),
        (None, {"exposure": 3}, "give their number"),
    ],
)
def test_refusals(belief, more, message):
    with pytest.raises(pc.PseudocountError, match=message):
        value(belief or Proportion().fit([1]), None, sides(0.5), **more)
