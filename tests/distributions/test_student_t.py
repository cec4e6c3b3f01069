import numpy as np
import pytest
from gamma_reference import close, mp

from pseudocount.distributions.families.student_t import StudentT
from pseudocount.errors import LimitError, ParameterError


def test_extremes():
    assert StudentT(1e15).logpdf(2) == close(-2.9189385332046709918)
    assert StudentT(3).ppf(1e-300) == close(-1.0331108360446529096e100)


def test_one_degree_of_freedom_is_cauchy():
    d = StudentT(1, 5, 2)
    assert d.hdi(0.5) == (close(3), close(7))
    assert d.pdf(7) == close(1 / (4 * mp.pi))
    assert d.cdf(-1e100) == close(2e-100 / mp.pi)


def test_moments_that_diverge_or_do_not_exist():
    d = StudentT([1, 2, 4], 5, 3)
    np.testing.assert_array_equal(d.mean(), [np.nan, 5, 5])
    np.testing.assert_array_equal(d.var(), [np.nan, np.inf, 18])


def test_refusals():
    with pytest.raises(ParameterError, match="df"):
        StudentT(0)
    with pytest.raises(LimitError, match="df"):
        StudentT(1e16)
