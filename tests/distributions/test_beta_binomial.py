from fractions import Fraction
from math import comb

import counts_reference as ref
import pytest

from pseudocount.distributions.families.beta_binomial import BetaBinomial
from pseudocount.errors import ParameterError


@pytest.mark.parametrize(
    ("a", "exact"),
    [(1e6, 0.26012255855386814155), (1e14, 0.26012294873748530204), (1e15, 0.26012294873748881370)],
)
def test_large_shapes(a, exact):
    assert BetaBinomial(10, a, 2 * a).pmf(3) == pytest.approx(exact, rel=1e-13)


def test_far_tail():
    assert ref.relative_error(BetaBinomial(100, 2, 200).sf(60), 1.0523283186722538087e-35) < 1e-12


def test_ten_more_heads():
    exact = [1 / 11, 0.0012081854947921382365]
    assert BetaBinomial(10, [1, 101], [1, 101]).pmf(10) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (0.5, 0.5),
        (1e-9, 1e-9),
        (1e-10, 3),
        (40, 1e-7),
        (2.5, 700),
        (30, 31),
        (1e9, 0.2),
        (1e9, 3e9),
    ],
)
@pytest.mark.parametrize("k", [0, 1, 13, 500, 1400, 2998, 2999])
def test_tails_against_the_whole_sum(a, b, k):
    n = 3000
    upper = k >= n * a / (a + b)
    ref.check_point(BetaBinomial(n, a, b), ref.beta_binomial, k, (n, a, b), upper)


@pytest.mark.parametrize(("a", "b"), [(1e9, 1e9), (3e7, 1e9), (40.5, 1e9), (1e15, 4e15)])
@pytest.mark.parametrize("z", [-50, -0.3, 0.1, 5, 200])
def test_narrow_tails_of_1e9_trials(a, b, z):
    distribution = BetaBinomial(10**9, a, b)
    k = int(max(0, distribution.mean() + z * distribution.std()))
    ref.check_point(distribution, ref.beta_binomial, k, (10**9, a, b), upper=z > 0)


def ranked_cdf(k, n, a, b):
    """With whole shapes, X <= k when a of the first k + a ranks go to a + b - 1 prior points."""
    ways = (comb(k + a, j) * comb(n - k + b - 1, a + b - 1 - j) for j in range(a, a + b))
    return Fraction(sum(ways), comb(n + a + b - 1, n))


@pytest.mark.parametrize("n", [10**9, 10**15])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (2, 5), (60, 3), (90, 110)])
def test_broad_tails_and_quantiles(n, a, b):
    distribution = BetaBinomial(n, a, b)
    for k in (3, n // 7, n // 2, n - n // 100, n - 20):
        below = ranked_cdf(k, n, a, b)
        for value, exact in ((distribution.logcdf(k), below), (distribution.logsf(k), 1 - below)):
            assert abs(value - ref.mp.log(ref.mp.mpf(exact.numerator) / exact.denominator)) < 1e-10
    k, slack = int(distribution.ppf(0.0251234567)), n // 10**12
    assert ranked_cdf(k - 1 - slack, n, a, b) < 0.0251234567 <= ranked_cdf(k + slack, n, a, b)


@pytest.mark.parametrize("a", [1e-8, 0.3, 1e6 + 0.5])
@pytest.mark.parametrize("k", [0, 40, 10**8, 10**9 - 500])
def test_fractional_shape_with_1e9_trials(a, k):
    n = 10**9
    # With beta = 1 the sum telescopes.
    exact = ref.log_multinomial([k, a]) - ref.log_multinomial([n, a])
    assert ref.relative_error(BetaBinomial(n, a, 1).logcdf(k), exact) < 1e-10
    assert ref.relative_error(BetaBinomial(n, 1, a).logsf(n - k - 1), exact) < 1e-10


def test_hdi_of_many_trials_approaches_that_of_the_chance():
    low, high = BetaBinomial(1e9, 11, 1).hdi(0.95)
    assert (low / 1e9, high) == (pytest.approx(0.05 ** (1 / 11), abs=1e-8), 1e9)


def test_flat_hdi_is_central():
    assert BetaBinomial(10, 1, 1).hdi(0.4) == (3, 7)


def test_bad_parameters():
    with pytest.raises(ParameterError, match="alpha"):
        BetaBinomial(3, 0, 1)
