from fractions import Fraction
from itertools import pairwise, product
from math import factorial

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import pseudocount as pc
from pseudocount.distributions.abstract.numeric import Numeric


def close(got, expected):
    """The promise: 1e-9 absolute and 1e-6 relative, both."""
    expected = np.array(expected, dtype=float)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9)
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=0)


def beats(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) for a whole number a, as a finite sum."""
    with mp.workdps(80):
        b, c, d = map(mp.mpf, (b, c, d))
        terms = (mp.beta(c + i, b + d) / ((b + i) * mp.beta(1 + i, b)) for i in range(a))
        return mp.fsum(terms) / mp.beta(c, d)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((4, 8), (300001, 700001), 0.56956116476629577934),
        ((4, 8), (30000000000001, 70000000000001), 0.56956233879998825957),
        ((10.001, 0.001), (10.001, 0.001), 0.5),
    ],
)
def test_cases_that_defeat_sampling_and_plain_quadrature(a, b, expected):
    close(pc.prob_greater(pc.Beta(*a), pc.Beta(*b)), expected)
    close(pc.prob_best([pc.Beta(*a), pc.Beta(*b)]), [expected, 1 - expected])


@pytest.mark.parametrize("a", [(1, 0.001), (4, 8), (11, 0.5), (3, 1e9), (100, 900)])
@pytest.mark.parametrize(
    "b", [(0.001, 0.002), (0.5, 10.5), (10, 0.01), (3e8, 7e8), (1e9, 0.5), (0.5, 1e9), (300, 700)]
)
def test_two_betas_match_a_finite_sum(a, b):
    p, first, second = beats(*a, *b), pc.Beta(*a), pc.Beta(*b)
    if p < 1e-280:
        assert pc.prob_greater(first, second) < 1e-280
        return
    with mp.workdps(80):
        q = 1 - p
        # E[X; X > Y] is the mean times the chance of winning with one more success.
        gain = mp.mpf(a[0]) / mp.fsum(a) * beats(a[0] + 1, a[1], *b)
        gain -= mp.mpf(b[0]) / mp.fsum(b) * beats(*a, mp.mpf(b[0]) + 1, b[1])
    close(pc.prob_greater(first, second), p)
    close(pc.prob_best([first, second], "lowest")[1], p)
    close(pc.expected_loss([first, second])[1], gain)
    close(pc.expected_loss([first, second], "lowest")[0], gain)
    if q > 1e-50:
        close(pc.prob_greater(second, first), q)


@pytest.mark.parametrize(
    "a",
    [[0.001, 0.002, 0.5], [0.3, 10, 1e9], np.arange(1, 21), np.arange(300) % 70 + 0.5, [2.0]],
    ids=len,
)
def test_many_arms_whose_best_is_a_beta(a):
    a = np.array(a, dtype=float)
    total = a.sum()
    for arms, best in ((pc.Beta(a, 1), "highest"), (pc.Beta(1, a), "lowest")):
        close(pc.prob_best(arms, best), a / total)
        close(pc.expected_loss(arms, best), (total - a) / (total + 1) / (a + 1))


def test_other_families_match_their_formulas():
    shapes = np.array([0.01, 0.5, 3, 40])
    close(
        pc.prob_greater(pc.Gamma(shapes, 2), pc.Gamma(0.3, 5)),
        [mp.betainc(0.3, s, 0, mp.mpf(5) / 7, regularized=True) for s in shapes],
    )
    close(pc.prob_greater(pc.InverseGamma(1, 2), pc.InverseGamma(1, 5)), 2 / 7)
    close(pc.prob_best(pc.Gamma(1, [1, 2, 1e9]), "lowest"), np.array([1, 2, 1e9]) / (3 + 1e9))
    close(pc.prob_greater(pc.StudentT(1, 1, 2), pc.StudentT(1, 0, 3)), 0.5 + mp.atan(0.2) / mp.pi)
    for centre in (0, 1e6):
        a, b = pc.Normal(centre, 3), pc.Normal(centre + 100, 4)
        close(pc.prob_greater(a, b), mp.ncdf(-20))
        close(pc.expected_loss([a, b]), [100, 5 * (mp.npdf(20) - 20 * mp.ncdf(-20))])


def test_points_match_enumeration_and_share_ties():
    tables = [{0: 1, 0.5: 2, 1: 1}, {0.5: 1, 1: 1}, {0.25: 3, 1: 1}, {0.5: 1}]
    wins, losses = [Fraction(0)] * 4, [Fraction(0)] * 4
    for values in product(*tables):
        p = np.prod([Fraction(t[v], sum(t.values())) for t, v in zip(tables, values, strict=True)])
        for i, v in enumerate(values):
            wins[i] += p * (v == max(values)) / values.count(max(values))
            losses[i] += p * Fraction(max(values) - v)
    arms = [*map(pc.Finite, tables[:3]), 0.5]
    close(pc.prob_best(arms), wins)
    close(pc.expected_loss(arms), losses)
    close(pc.prob_greater(arms[0], arms[1]), 1 / 8)
    close(pc.prob_greater(0.5, arms[0]), 1 / 4)
    close(pc.prob_greater(arms[0], 0.5), 1 / 4)
    assert pc.prob_greater([1, 2], 1).tolist() == [0, 1]


def test_counts():
    terms = (mp.exp(-5) * 3**i * 2**j / factorial(i) / factorial(j) for i, j in _lower_pairs(40))
    close(pc.prob_greater(pc.Poisson(3), pc.Poisson(2)), mp.fsum(terms))
    close(pc.expected_loss([pc.Binomial(2, 0.5), pc.Uniform(0, 2)]), [3 / 8, 3 / 8])


def _lower_pairs(count):
    return ((i, j) for i in range(count) for j in range(i))


def test_mixtures_and_truncations():
    spiked, flat = pc.Mixture([0.5, pc.Beta(2, 1)]), pc.Beta(1, 1)
    close(pc.prob_greater(spiked, flat), (1 / 2 + 2 / 3) / 2)
    close(pc.prob_greater(spiked, spiked), 3 / 8)
    close(pc.prob_best([spiked, spiked]), [0.5, 0.5])
    close(pc.prob_greater(flat.truncated(0.3, 0.4), pc.Beta(2, 1)), 0.37 / 3)
    close(pc.expected_loss([flat.truncated(0.5), flat]), [1 / 24, 7 / 24])


@pytest.mark.parametrize("shape", [0.5, 0.1, 0.01])
def test_truncations_that_are_infinite_at_an_end(shape):
    # Within the cut, the distance to the end has the cdf (2 t)^shape.
    expected = 2**-shape / 3
    close(
        pc.prob_greater(pc.Beta(shape, 1).truncated(0, 0.5), pc.Beta(2 * shape, 1)),
        expected * 2**-shape,
    )
    close(
        pc.prob_greater(pc.Beta(1, 2 * shape), pc.Beta(1, shape).truncated(0.5)),
        expected * 2**-shape,
    )


class Steps(Numeric):
    """A density that is constant on equal pieces, whose landmarks are the jumps if there are 48."""

    _event_ndim = {"heights": 1}

    def __init__(self, low, width, heights):
        heights = heights / heights.sum(axis=-1, keepdims=True)
        self._store(low=np.array(low, float), width=np.array(width, float), heights=heights)

    def _support(self):
        return self.low, self.low + self.width

    def _at(self, x, table):
        """The table's entry for the piece that holds x, and the share of the piece below x."""
        count = self.heights.shape[-1]
        t = np.clip(np.nan_to_num((x - self.low) / self.width * count), 0, count)
        piece = np.minimum(t.astype(int), count - 1)
        member = np.arange(self.low.size).reshape(self.batch_shape)
        return table.reshape(-1, count)[member, piece], t - piece

    def _logpdf(self, x):
        inside = (x >= self.low) & (x <= self.low + self.width)
        return np.log(inside * self._at(x, self.heights)[0] * self.heights.shape[-1] / self.width)

    def _logcdf(self, x):
        height, share = self._at(x, self.heights)
        before = self._at(x, self.heights.cumsum(-1) - self.heights)[0]
        return np.log(np.minimum(before + height * share, 1))

    def _logsf(self, x):
        height, share = self._at(x, self.heights)
        after = self._at(x, self.heights[..., ::-1].cumsum(-1)[..., ::-1] - self.heights)[0]
        return np.log(np.minimum(after + height * (1 - share), 1))

    def _landmarks(self):
        return self.low + np.multiply.outer(
            np.linspace(0, 1, 49 if self.heights.shape[-1] == 48 else 12), self.width
        )

    def _mean(self):
        count = self.heights.shape[-1]
        return self.low + self.width * (self.heights @ (np.arange(count) + 0.5)) / count

    def _var(self):
        count = self.heights.shape[-1]
        square = (self.heights @ ((np.arange(count) + 0.5) ** 2 + 1 / 12)) / count**2
        return square * self.width**2 - (self._mean() - self.low) ** 2


def steps(arms, pieces):
    rng = np.random.default_rng(0)
    heights = stats.norm.pdf(np.linspace(-3, 3, pieces)) * rng.uniform(0.99, 1, (arms, pieces))
    low, width = rng.uniform(-1, 0, arms), rng.uniform(2, 3, arms)
    edges = low[:, None] + width[:, None] * np.linspace(0, 1, pieces + 1)
    peers = [stats.rv_histogram(pair, density=True) for pair in zip(heights, edges, strict=True)]
    return Steps(low, width, heights), peers, edges


@pytest.mark.parametrize(("arms", "pieces"), [(2, 5), (5, 24), (12, 48)])
def test_a_density_in_pieces(arms, pieces):
    beliefs, peers, edges = steps(arms, pieces)
    # Between the edges every integrand is a polynomial, for which this rule is exact.
    nodes, weights = np.polynomial.legendre.leggauss(arms)
    cuts = np.sort(edges.ravel())[:, None]
    half = np.diff(cuts, axis=0) / 2
    x, dx = (cuts[:-1] + half * (1 + nodes)).ravel(), (half * weights).ravel()
    cdf, pdf = np.array([p.cdf(x) for p in peers]), np.array([p.pdf(x) for p in peers])
    rivals = np.array([np.delete(cdf, i, axis=0).prod(axis=0) for i in range(arms)])
    close(pc.prob_best(beliefs), (pdf * rivals) @ dx)
    close(pc.expected_loss(beliefs), (cdf * (1 - rivals)) @ dx)
    close(pc.prob_greater(beliefs, beliefs[0]), (pdf * cdf[0]) @ dx)


def test_the_difference_of_densities_in_pieces():
    beliefs, (a, b), edges = steps(2, 48)
    gap = pc.difference(beliefs[0], beliefs[1])

    def below(z):
        pieces = pairwise(np.sort([*(edges[0] - z), *edges[1]]))
        return sum(integrate.fixed_quad(lambda y: a.cdf(z + y) * b.pdf(y), *p)[0] for p in pieces)

    close([below(z) for z in gap.interval(0.9)], [0.05, 0.95])
    low, high = gap.hdi(0.9)
    assert below(high) - below(low) == pytest.approx(0.9, abs=1e-7)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pc.prob_best([]), "one or more"),
        (lambda: pc.prob_best(pc.Beta(1, 1)), "one row"),
        (lambda: pc.prob_best({"a": 1}), "list of distributions"),
        (lambda: pc.prob_best([1, 2], best="max"), "highest"),
        (lambda: pc.prob_best([pc.Beta([1, 2], 1), 1]), "arm 0 is an array"),
        (lambda: pc.prob_best([1, np.nan]), "finite"),
        (lambda: pc.prob_greater(pc.Beta(0, 1), 0.5), "improper"),
        (lambda: pc.prob_greater(pc.Dirichlet([1, 1]), 0.5), "over numbers"),
        (lambda: pc.prob_greater(pc.Beta([1, 2], 1), [0, 1, 2]), "broadcast"),
        (lambda: pc.expected_loss([pc.StudentT(1, 0, 1), 0]), "finite mean"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(pc.PseudocountError, match=words):
        call()
