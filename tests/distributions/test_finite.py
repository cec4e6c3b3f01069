import math
import pickle
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest

from pseudocount.distributions.families.finite import Finite
from pseudocount.errors import ParameterError, PseudocountWarning, UndefinedError


def close(value, rel=1e-12):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize("seed", range(20))
def test_against_exact_fractions(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(40, 7, replace=False) - 20
    counts = rng.integers(0, 5, 7) + (np.arange(7) == 3)
    d = Finite(labels, counts)
    exact = {
        int(x): Fraction(int(c), int(counts.sum())) for x, c in zip(labels, counts, strict=True)
    }
    values = sorted(x for x in exact if exact[x])
    mean = sum(x * p for x, p in exact.items())
    assert d.mean() == pytest.approx(float(mean), abs=1e-13)
    assert d.var() == close(float(sum((x - mean) ** 2 * p for x, p in exact.items())))
    assert d.support() == (values[0], values[-1]) == (d.ppf(0), d.isf(0)) == (d.isf(1), d.ppf(1))
    for x, below in zip(values, accumulate(exact[x] for x in values), strict=True):
        assert d.pmf(x) == close(float(exact[x]))
        assert d.cdf(x) == d.cdf(x + 0.5) == close(float(below))
        assert d.sf(x) == close(float(1 - below))
        assert d.ppf(float(below)) == d.ppf(float(below) - 1e-9) == d.isf(float(1 - below)) == x


def test_far_tails_keep_their_digits():
    d = Finite([0, 1, 2], log_weights=[0, math.log(1e-13), -2000])
    assert d.logcdf(0) == close(-1e-13, 1e-9)
    assert d.logsf(1) == close(-2000)
    assert (d.ppf(1 - 1e-14), d.ppf(1 - 1e-12), d.ppf(1)) == (1, 0, 2)
    assert d.hdi(1 - 1e-14) == (0, 1)
    assert d.log_odds(0, 2) == close(2000)
    assert d.odds(0, 2) == math.inf


def test_variance_at_a_large_offset():
    assert Finite([1e15, 1e15 + 1], [1, 2]).var() == close(2 / 9)


def test_expectations_of_extreme_values():
    d = Finite([0, 1, 2], log_weights=[0, -800, -np.inf])
    assert d.expect(lambda x: np.where(x == 1, np.inf, 1.0)) == math.inf
    assert d.expect(lambda x: np.where(x == 2, np.nan, 1.0)) == 1
    assert d.expect(lambda x: np.where(x == 1, 1e300, 0.0)) == close(
        math.exp(300 * math.log(10) - 800)
    )


def test_labels_of_any_kind():
    d = Finite({"a": 1, ("b", 2): 3})
    assert d.pmf(("b", 2)) == close(0.75)
    assert d.mode() == ("b", 2)
    assert d.total_probability({"a": 1.0, ("b", 2): 0.2}.get) == close(0.4)
    assert set(d.sample(50)) == {"a", ("b", 2)}
    with pytest.raises(UndefinedError, match="not numbers"):
        d.mean()
    with pytest.raises(ParameterError, match="not one of the labels"):
        d.pmf("c")


def test_mode_and_region():
    d = Finite([1, 2, 3], [[1, 8, 1], [9, 2, 9], [1, 4, 5]])
    np.testing.assert_array_equal(d.mode(), [2, np.nan, 3])
    with pytest.warns(PseudocountWarning, match="pieces"):
        np.testing.assert_array_equal(d.hdi(0.8), [[2, np.nan, 2], [2, np.nan, 3]])
    assert d[1].hdi_region(0.8) == [(1, 1), (3, 3)]
    assert d[2].hdi(0.5) == (3, 3)


def test_draws_follow_each_row():
    draws = Finite([1, 2, 3], [[1, 0, 3], [0, 1, 0]]).sample(20_000)
    assert set(draws[:, 0]) == {1, 3} and set(draws[:, 1]) == {2}
    assert (draws[:, 0] == 3).mean() == pytest.approx(0.75, abs=0.012)


def test_copies_are_equal():
    d = Finite({0.5: [1, 2], 0.9: 7})
    assert Finite(**d.parameters) == d == pickle.loads(pickle.dumps(d))
    assert d[0] != d[1]
    assert repr(d[0]) == "Finite({0.5: 0.125, 0.9: 0.875})"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "one or more"),
        (([1, 1],), "given once"),
        (("ab",), "takes labels"),
        (([[1], [2]],), "hashable"),
        (([1, math.nan],), "finite number"),
        (([1, 2], [1]), "2 weights"),
        (([1, 2], [0, 0]), "not all zero"),
        (({1: -1},), "0 or more"),
        (({1: [1, 2], 2: [1, 2, 3]},), "broadcast"),
        (({1: 1}, [1]), "one way"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(ParameterError, match=cause):
        Finite(*arguments)
